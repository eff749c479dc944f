import { join } from 'node:path';
import type { Client } from 'pg';
import { memoryRecord, projectRefs, saveRecord, sessionRecord } from '../exchange/extract.ts';
import type { StoreRecord } from '../exchange/records.ts';
import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { takeLock } from '../lock.ts';
import { purgeTraces } from '../memories/forget.ts';
import { rederive } from '../memories/scrub.ts';
import type { Db } from '../store/driver.ts';
import { memories } from '../store/memories.ts';
import { readMeta, writeMeta } from '../store/meta.ts';
import { saves } from '../store/saves.ts';
import { STANDING, sessions } from '../store/sessions.ts';
import { withServer } from './connection.ts';
import { type Row, TABLES, takeRow } from './merge.ts';
import { pushPassages } from './passages.ts';
import { type ServerInfo, serverInfo, TEAM, VISIBLE } from './schema.ts';
import { readSyncSettings, type SyncState } from './settings.ts';

export type Synced = { pulled: number; pushed: number };

type Position = { server: string; version: number };
type Link = { db: Db; server: Client; me: string };
type Waiting = { key: number; dirty: number; version: number; shared: number };
type Outgoing = Waiting & { id: string; body: string };

const BATCH = { session: 20, save: 1_000, memory: 2_000 };
const PULL_BYTES = 8_000_000;
const COLUMNS = 'space, id, owner, writer, version, body';
/** claude-mem marks some observations as not to leave the machine. */
const SENDABLE = {
  session: `(standing > ${STANDING.empty} OR version)`,
  save: '1',
  memory: `(shared OR NOT instr(tags, '"sensitive"'))`,
};

export const countUnsent = (db: Db): number =>
  db.column<number>(
    `SELECT ${Object.entries(TABLES)
      .map(
        ([type, table]) => `(SELECT count(*) FROM ${table} WHERE dirty AND ${SENDABLE[type as keyof typeof TABLES]})`,
      )
      .join(' + ')}`,
  )[0] ?? 0;

function takeRows({ db, me }: Link, rows: Row[]): number {
  const results = rows.map((row) => takeRow(db, row, me));
  // Remembered in the store, so that a kill between the erasing and the purging does not leave traces for good.
  if (results.includes('erased')) writeMeta(db, 'purge-due', true);
  return results.filter(Boolean).length;
}

/** Another server, or one restored from an older dump, is sent everything again. */
function positionAt(db: Db, info: ServerInfo, copy: boolean): Position {
  const [known, server] = [readMeta<Position>(db, 'sync-position'), `${info.id} ${info.me} ${copy}`];
  if (known?.server === server && known.version <= info.latest) return known;
  db.transaction(() => {
    for (const table of Object.values(TABLES))
      db.exec(`UPDATE ${table} SET dirty = 1, version = 0 WHERE NOT dirty OR version`);
    db.exec('UPDATE forgotten SET dirty = 1');
    writeMeta(db, 'sync-position', { server, version: 0 });
  });
  return { server, version: 0 };
}

async function pull(link: Link, position: Position, copy: boolean): Promise<number> {
  const { db, server } = link;
  const sql = `SELECT ${COLUMNS} FROM (
    SELECT *, sum(octet_length(body)) OVER (ORDER BY version ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
    FROM leftoff.records WHERE ${VISIBLE} AND version > $1 AND ($2 OR owner = current_user) ORDER BY version LIMIT 2000
  ) AS page WHERE coalesce(before, 0) < ${PULL_BYTES} ORDER BY version`;
  const pageAfter = async (version: number): Promise<Row[]> => (await server.query<Row>(sql, [version, copy])).rows;
  const store = async (rows: Row[]): Promise<number> =>
    db.transaction(() => {
      writeMeta(db, 'sync-position', position);
      return takeRows(link, rows);
    });
  let pulled = 0;
  for (let rows = await pageAfter(position.version); rows.length; ) {
    position.version = Number(rows.at(-1)?.version);
    // The server prepares the next page while this one is stored.
    const [next, stored] = await Promise.all([pageAfter(position.version), store(rows)]);
    [rows, pulled] = [next, pulled + stored];
  }
  return pulled;
}

function recordsOf(db: Db, type: keyof typeof TABLES, keys: number[]): StoreRecord[] {
  const [refs, clause] = [projectRefs(db), 'WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key'];
  const list = JSON.stringify(keys);
  if (type === 'memory') return memories.select(db, clause, list).map((memory) => memoryRecord(refs, memory));
  if (type === 'save') return saves.select(db, clause, list).map((save) => saveRecord(refs, save));
  return sessions
    .select(db, clause, list)
    .map((session) => ({ ...sessionRecord(db, refs, session), local: undefined }));
}

function batchAfter(db: Db, type: keyof typeof TABLES, after: number): Outgoing[] {
  const select = `SELECT key, dirty, version, ${type === 'session' ? 0 : 'shared'} AS shared FROM ${TABLES[type]} WHERE key > ? AND dirty AND ${SENDABLE[type]} ORDER BY key LIMIT ${BATCH[type]}`;
  return db.transaction(() => {
    const waiting = db.all<Waiting>(select, after);
    return recordsOf(
      db,
      type,
      waiting.map(({ key }) => key),
    ).map((record, index) => ({ ...(waiting[index] as Waiting), id: record.id, body: JSON.stringify(record) }));
  });
}

/**
 * Each record is written only if the server's is still the version that ours began from. Those that were not are
 * merged, to go in the next round. Returns how many were written.
 */
async function pushBatch(link: Link, table: string, batch: Outgoing[]): Promise<number> {
  const { db, server, me } = link;
  const spaceOf = ({ shared }: Waiting): string => (shared ? TEAM : me);
  const { rows } = await server.query<Pick<Row, 'id' | 'version'>>(
    `INSERT INTO leftoff.records AS r (space, id, base, body)
     SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], string_to_array($4, chr(10)))
     ON CONFLICT (space, id) DO UPDATE SET body = excluded.body WHERE r.version = excluded.base RETURNING id, version`,
    [
      batch.map(spaceOf),
      batch.map(({ id }) => id),
      batch.map(({ version }) => version),
      batch.map(({ body }) => body).join('\n'),
    ],
  );
  const versions = new Map(rows.map(({ id, version }) => [id, Number(version)]));
  const refused = batch.filter(({ id }) => !versions.has(id));
  const theirs = refused.length
    ? await server.query<Row>(
        `SELECT ${COLUMNS} FROM leftoff.records WHERE (space, id) IN (SELECT * FROM unnest($1::text[], $2::text[]))`,
        [refused.map(spaceOf), refused.map(({ id }) => id)],
      )
    : { rows: [] };
  db.transaction(() => {
    // A record that changed while it was on its way stays dirty.
    const acknowledge = `UPDATE ${table} SET dirty = iif(dirty = ?, 0, dirty), version = ? WHERE key = ? AND id = ? AND version = ?`;
    for (const { key, dirty, version, id } of batch)
      if (versions.has(id)) db.run(acknowledge, dirty, versions.get(id), key, id, version);
    takeRows(link, theirs.rows);
  });
  return rows.length;
}

async function pushForgotten({ db, server }: Link): Promise<void> {
  const ids = db.column<string>('SELECT id FROM forgotten WHERE dirty');
  if (!ids.length) return;
  await server.query("UPDATE leftoff.records SET body = NULL WHERE space = '' AND id = ANY($1)", [ids]);
  await server.query(
    'INSERT INTO leftoff.records (space, id) SELECT current_user, unnest($1::text[]) ON CONFLICT (space, id) DO UPDATE SET body = NULL',
    [ids],
  );
  db.run('UPDATE forgotten SET dirty = 0 WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
}

async function push(link: Link): Promise<number> {
  let pushed = 0;
  for (let [round, conflicts] = [0, 1]; conflicts && round < 10; round++) {
    conflicts = 0;
    await pushForgotten(link);
    for (const type of ['session', 'save', 'memory'] as const) {
      for (let batch = batchAfter(link.db, type, 0); batch.length; ) {
        const readNext = async (): Promise<Outgoing[]> => batchAfter(link.db, type, batch.at(-1)?.key ?? 0);
        // The next batch is read while the server writes this one.
        const [written, next] = await Promise.all([pushBatch(link, TABLES[type], batch), readNext()]);
        [pushed, conflicts, batch] = [pushed + written, conflicts + batch.length - written, next];
      }
    }
  }
  return pushed;
}

/** A fork can arrive before the session that it shares its start with. */
function completeForks(db: Db): void {
  const sql = `SELECT DISTINCT sessions.id FROM sessions, json_each(spans) AS span WHERE worktree = '' AND NOT dirty AND span.value ->> 'session' <> sessions.id`;
  for (const id of db.column<string>(sql)) {
    db.transaction(() => {
      rederive(db, id);
      db.run('UPDATE sessions SET dirty = 0 WHERE id = ?', id);
    });
  }
}

/** Pulls, then pushes. Every step can be repeated, so being killed at any point loses nothing. */
export async function syncNow(home: Home): Promise<Synced> {
  const { db, folder } = home;
  const { url, copy } = readSyncSettings(folder);
  // A first sync writes all over the indexes.
  db.exec('PRAGMA cache_size = -32000');
  const release = await takeLock(join(folder, 'sync.lock'), { retries: 400, minTimeout: 50, maxTimeout: 300 }, 5_000);
  try {
    return await withServer(url, async (server) => {
      const info = await serverInfo(server);
      const link = { db, server, me: info.me };
      const pulled = await pull(link, positionAt(db, info, copy), copy);
      if (pulled) completeForks(db);
      writeMeta(db, 'sync', { ...readMeta<SyncState>(db, 'sync'), triedAt: Date.now(), problem: undefined });
      const pushed = await push(link);
      if (info.searches) await pushPassages(home, server);
      writeMeta(db, 'sync', { triedAt: Date.now(), syncedAt: Date.now() });
      return { pulled, pushed };
    });
  } catch (error) {
    writeMeta(db, 'sync', { ...readMeta<SyncState>(db, 'sync'), triedAt: Date.now(), problem: messageOf(error) });
    throw error;
  } finally {
    if (readMeta(db, 'purge-due') && purgeTraces(home)) writeMeta(db, 'purge-due', undefined);
    await release();
  }
}
