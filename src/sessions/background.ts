import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../home.ts';
import { launcher } from '../paths.ts';

export const workLock = (folder: string): string => join(folder, 'background.lock');
/** The holder touches the lock more often than this. */
export const LOCK_STALE_MS = 20_000;

/** Starts the low-priority process that catches up and embeds, unless it is running. It exits when it is done. */
export function startBackground({ folder }: Home): void {
  const heldAt = statSync(workLock(folder), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - heldAt < LOCK_STALE_MS) return;
  const { spawn } = process.getBuiltinModule('node:child_process');
  const env = { ...process.env, LEFTOFF_HOME: folder };
  spawn(process.execPath, [launcher, 'background'], {
    detached: true,
    stdio: 'ignore',
    windowsHide: true,
    env,
    cwd: join(folder, '..'),
  })
    .on('error', () => undefined)
    .unref();
}
