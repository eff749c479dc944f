/** Waiting this long after a change lets a burst of lines be read together. */
const SETTLE_MS = 500;

/** Calls `read` once for each burst of changes to a transcript. */
export function onceSettled(read: () => void): { changed(): void; cancel(): void } {
  let timer: NodeJS.Timeout | undefined;
  return {
    changed() {
      timer ??= setTimeout(() => {
        timer = undefined;
        read();
      }, SETTLE_MS);
    },
    cancel: () => clearTimeout(timer),
  };
}
