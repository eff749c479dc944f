import { availableParallelism, setPriority } from 'node:os';
import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { takeLock } from '../lock.ts';
import { loadModel, modelName } from '../search/model.ts';
import { adoptModel, embedWaiting, type Pace } from '../search/vectors.ts';
import { readMeta, writeMeta } from '../store/meta.ts';
import { countWaiting } from '../store/passages.ts';
import { redact } from '../store/redact.ts';
import { sessions } from '../store/sessions.ts';
import { syncSoon } from '../sync/trigger.ts';
import { HOUR } from '../text/time.ts';
import { LOCK_STALE_MS, workLock } from './background.ts';
import { recover } from './capture.ts';

export type ModelFailure = { model: string; at: number; message: string };

async function embedBacklog(home: Home, threads: number, pace: Pace): Promise<number> {
  const { db, folder, config } = home;
  try {
    const done = await embedWaiting(home, await loadModel(folder, config.embedding, { download: true, threads }), pace);
    writeMeta(db, 'model-failure', undefined);
    return done;
  } catch (error) {
    writeMeta(db, 'model-failure', {
      model: modelName(config.embedding),
      at: Date.now(),
      message: redact(messageOf(error)),
    });
    throw error;
  }
}

/** Fetches the model if need be and embeds everything that waits, after any other process that is at it. */
export async function indexNow(home: Home, pace: Pace = {}): Promise<number> {
  const release = await takeLock(
    workLock(home.folder),
    { forever: true, minTimeout: 100, maxTimeout: 500 },
    LOCK_STALE_MS,
  );
  try {
    return await embedBacklog(home, Math.min(4, availableParallelism()), pace);
  } finally {
    await release();
  }
}

/** The body of the background process. A model that failed is tried again after an hour. */
export async function workOffBacklog(home: Home): Promise<void> {
  const release = await takeLock(workLock(home.folder), 0, LOCK_STALE_MS).catch(() => undefined);
  if (!release) return;
  try {
    recover(home, sessions.select(home.db, 'WHERE ended_at IS NULL'));
    adoptModel(home);
    // Not before: on a busy machine, a long write at this priority would keep the hooks waiting for the lock.
    setPriority(19);
    const failure = readMeta<ModelFailure>(home.db, 'model-failure');
    const isResting = failure?.model === modelName(home.config.embedding) && Date.now() - failure.at < HOUR;
    // The server can search only what has been embedded.
    if (!isResting && countWaiting(home.db, 1) && (await embedBacklog(home, 1, {}))) syncSoon(home);
  } finally {
    await release();
  }
}
