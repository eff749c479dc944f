import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../home.ts';
import { launcher } from '../paths.ts';
import { countWaiting } from '../store/passages.ts';

export const workLock = (folder: string): string => join(folder, 'background.lock');
/** The holder touches the lock more often than this. */
export const LOCK_STALE_MS = 20_000;

/** Runs one of our commands in a process that outlives this one. */
export function startDetached(folder: string, args: string[]): void {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const env = { ...process.env, LEFTOFF_HOME: folder };
  spawn(process.execPath, [launcher, ...args], {
    detached: true,
    stdio: 'ignore',
    windowsHide: true,
    env,
    cwd: join(folder, '..'),
  })
    .on('error', () => undefined)
    .unref();
}

/** Starts the low-priority process that catches up and embeds, unless it is running. It exits when it is done. */
export function startBackground({ folder }: Home): void {
  const heldAt = statSync(workLock(folder), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - heldAt > LOCK_STALE_MS) startDetached(folder, ['background']);
}

export function embedInBackground(home: Home): void {
  if (countWaiting(home.db, 1)) startBackground(home);
}
