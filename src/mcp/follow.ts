import { type FSWatcher, watch } from 'chokidar';

/** Waiting this long after a change lets a burst of lines be read together. */
const SETTLE_MS = 500;

export type Follower = { follow(path: string): void; close(): Promise<void> };

/** Calls `onChange` soon after the followed file appears or changes. One file is followed at a time. */
export function follower(onChange: () => void): Follower {
  let current: { path: string; watcher: FSWatcher } | undefined;
  let timer: NodeJS.Timeout | undefined;

  function changed(): void {
    timer ??= setTimeout(() => {
      timer = undefined;
      onChange();
    }, SETTLE_MS);
  }

  return {
    follow(path) {
      if (current?.path === path) return;
      void current?.watcher.close();
      // With no watches left to be had, hooks still catch up.
      current = {
        path,
        watcher: watch(path)
          .on('add', changed)
          .on('change', changed)
          .on('error', () => undefined),
      };
    },
    async close() {
      clearTimeout(timer);
      await current?.watcher.close();
    },
  };
}
