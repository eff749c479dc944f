import type { Home } from '../home.ts';
import { startDetached } from '../sessions/background.ts';
import { readMeta } from '../store/meta.ts';
import { MINUTE } from '../text/time.ts';
import { isSyncing, type SyncState } from './settings.ts';

const PATIENCE_MS = 2_000;

/** Starts a sync in the background, if sync is set up. The caller never touches the network. */
export function syncSoon({ folder }: Home): void {
  if (isSyncing(folder)) startDetached(folder, ['sync', '--background']);
}

/** Gives the background sync a moment, so that work from another machine is in this session's handoff. Not while the server is down. */
export async function syncBeforeHydrating(home: Home): Promise<void> {
  if (!isSyncing(home.folder)) return;
  const [started, last] = [Date.now(), readMeta<SyncState>(home.db, 'sync')];
  syncSoon(home);
  if (last?.problem && started - last.triedAt < 5 * MINUTE) return;
  while (Date.now() - started < PATIENCE_MS && (readMeta<SyncState>(home.db, 'sync')?.triedAt ?? 0) < started) {
    await new Promise((resume) => setTimeout(resume, 20));
  }
}
