import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../fault.ts';
import { writeWhole } from '../write.ts';

/** `copy: false` leaves the team's records on the server, to be searched there. */
export type SyncSettings = { url: string; copy: boolean };

/** How the last attempt went. */
export type SyncState = { triedAt: number; syncedAt?: number; problem?: string };

/** Apart from config.yaml, because it may hold a password. */
export const syncFile = (folder: string): string => join(folder, 'sync.json');
export const isSyncing = (folder: string): boolean => existsSync(syncFile(folder));

export function readSyncSettings(folder: string): SyncSettings {
  if (!isSyncing(folder)) throw new Fault('Sync is not set up. Run `leftoff sync init postgres://…`.');
  try {
    return JSON.parse(readFileSync(syncFile(folder), 'utf8').trim());
  } catch {
    throw new Fault(`${syncFile(folder)} cannot be read. Run \`leftoff sync init\` again.`);
  }
}

export function writeSyncSettings(folder: string, settings: SyncSettings): void {
  writeWhole(syncFile(folder), JSON.stringify(settings));
}

export function publicUrl(url: string): string {
  const { protocol, username, host, pathname } = new URL(url);
  return `${protocol}//${username && `${username}@`}${host}${pathname}`;
}
