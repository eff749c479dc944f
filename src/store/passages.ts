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

export function addPassages(db: Db, { session, save, memory }: Owner, drafts: Draft[]): void {
  const sql = `INSERT INTO passages SELECT NULL, *, ${WAITING} FROM (SELECT ? AS kind, ? AS session, ?, ?, ?, ?, ?, ?, ?)`;
  for (const { kind, first, last, start, at, text } of drafts) {
    const { lastInsertRowid } = db.run(sql, kind, session, save, memory, first, last, start, text.length, at);
    db.run('INSERT INTO terms (rowid, words) VALUES (?, ?)', BigInt(lastInsertRowid), indexedWords(text));
  }
}

/** How many passages wait for a vector, counted no further than `limit`. */
export const countWaiting = (db: Db, limit = -1): number =>
  db.column<number>('SELECT count(*) FROM (SELECT 1 FROM passages WHERE waiting > 0 LIMIT ?)', limit)[0] ?? 0;
