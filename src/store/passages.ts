import { indexedWords } from '../search/terms.ts';
import type { Db } from './driver.ts';

/**
 * A stretch of text that search can find. It holds no text of its own: `start` and `length` cut it
 * from its save, its memory, or events `first` to `last` of its session.
 */
export type Passage = {
  key: number;
  /** `talk` is dialogue; `work` is commands, paths and errors, which are found by keyword only. The rest are fields. */
  kind: 'talk' | 'work' | 'task' | 'context' | 'decisions' | 'blockers' | 'next_steps' | 'memory';
  session: number | null;
  save: number | null;
  memory: number | null;
  first: number;
  last: number;
  start: number;
  length: number;
  at: number;
};

export type Owner = Partial<Pick<Passage, 'session' | 'save' | 'memory'>>;
export type Draft = Pick<Passage, 'kind' | 'first' | 'last' | 'start' | 'at'> & { text: string };

/** The order in which passages are embedded, highest first: what was saved on purpose, then dialogue. */
export const WAITING = "CASE WHEN kind = 'work' THEN 0 WHEN session IS NULL THEN 2 ELSE 1 END";

/** FTS5 writes a segment whenever another statement runs, so the words of a whole transaction go in together at its end. */
const unindexed = new WeakMap<Db, [key: number, words: string][]>();

function indexAtCommit(db: Db): [number, string][] {
  const queue: [number, string][] = [];
  unindexed.set(db, queue);
  db.atEnd((isCommitting) => {
    unindexed.delete(db);
    const kept = new Set(
      isCommitting ? db.column<number>('SELECT key FROM passages WHERE key >= ?', queue[0]?.[0]) : [],
    );
    for (const [key, words] of queue)
      if (kept.has(key)) db.run('INSERT INTO terms (rowid, words) VALUES (?, ?)', BigInt(key), words);
  });
  return queue;
}

export function addPassages(db: Db, { session, save, memory }: Owner, drafts: Draft[]): void {
  if (!drafts.length) return;
  db.transaction(() => {
    const queue = unindexed.get(db) ?? indexAtCommit(db);
    for (const { kind, first, last, start, at, text } of drafts) {
      const waiting = kind === 'work' ? 0 : session ? 1 : 2;
      const { lastInsertRowid } = db.run(
        'INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
        kind,
        session,
        save,
        memory,
        first,
        last,
        start,
        text.length,
        at,
        waiting,
      );
      queue.push([lastInsertRowid, indexedWords(text)]);
    }
  });
}

/** How many passages wait for a vector, counted no further than `limit`. */
export const countWaiting = (db: Db, limit = -1): number =>
  db.column<number>('SELECT count(*) FROM (SELECT 1 FROM passages WHERE waiting > 0 LIMIT ?)', limit)[0] ?? 0;
