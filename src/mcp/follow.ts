import { type FSWatcher, watch } from 'chokidar';
import { onceSettled } from '../transcript/settle.ts';

export type Follower = { follow(path: string): void; close(): Promise<void> };

/** Calls `onChange` soon after the followed file appears or changes. One file is followed at a time. */
export function follower(onChange: () => void): Follower {
  let current: { path: string; watcher: FSWatcher } | undefined;
  const { changed, cancel } = onceSettled(onChange);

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
      cancel();
      await current?.watcher.close();
    },
  };
}
