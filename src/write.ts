import { renameSync, writeFileSync } from 'node:fs';

/** Replaces a file in one step, so that no reader sees half of it. It is private unless `mode` says otherwise. */
export function writeWhole(path: string, text: string, mode = 0o600): void {
  const partial = `${path}.${process.pid}`;
  writeFileSync(partial, text, { mode });
  renameSync(partial, path);
}
