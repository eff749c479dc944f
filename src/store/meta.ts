import type { Db } from './driver.ts';

export function readMeta<Value>(db: Db, key: string): Value | undefined {
  const [json] = db.column<string>('SELECT value FROM meta WHERE key = ?', key);
  return json === undefined ? undefined : JSON.parse(json);
}

export function writeMeta(db: Db, key: string, value: unknown): void {
  if (value === undefined) db.run('DELETE FROM meta WHERE key = ?', key);
  else db.run('INSERT OR REPLACE INTO meta VALUES (?, ?)', key, JSON.stringify(value));
}

/** From SQLite's generator, which a hook has loaded anyway. */
export const newId = (db: Db): string => db.column<string>('SELECT lower(hex(randomblob(8)))')[0] as string;

/** Codex's ids are version 7 UUIDs, whose first eight digits are the same for a whole minute. */
export const shortId = (id: string): string => /^\w{8}-\w{4}(?=-7)/.exec(id)?.[0] ?? id.slice(0, 8);

/** The bounds of the ids that start with `prefix`, for `id >= ? AND id < ?`. */
export const idRange = (prefix: string): [string, string] => [prefix, `${prefix}\uffff`];

export const isForgotten = (db: Db, id: string): boolean => !!db.get('SELECT 1 FROM forgotten WHERE id = ?', id);

export function markForgotten(db: Db, id: string, at: number = Date.now()): void {
  db.run('INSERT OR REPLACE INTO forgotten (id, at) VALUES (?, ?)', id, at);
}
