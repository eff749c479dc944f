import type { Home } from '../home.ts';
import { readMeta } from '../store/meta.ts';
import { ago, count } from '../text/time.ts';
import { countUnsent } from './replicate.ts';
import { isSyncing, publicUrl, readSyncSettings, type SyncState } from './settings.ts';

export type SyncStatus = Partial<SyncState> & { server: string; waiting: number };

/** Undefined if sync is not set up. It does not reach the server. */
export function syncStatus({ db, folder }: Home): SyncStatus | undefined {
  return isSyncing(folder)
    ? { server: publicUrl(readSyncSettings(folder).url), waiting: countUnsent(db), ...readMeta<SyncState>(db, 'sync') }
    : undefined;
}

export const syncLine = ({ syncedAt, waiting }: SyncStatus): string =>
  `${syncedAt ? `synced ${ago(syncedAt)}` : 'never synced'}, ${count(waiting, 'record')} waiting`;
