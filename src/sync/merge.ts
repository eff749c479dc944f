import { applyRecord } from '../exchange/apply.ts';
import { memoryRecord, projectRefs } from '../exchange/extract.ts';
import { idFor } from '../exchange/formats/format.ts';
import { type MemoryRecord, record, type SaveRecord, type SessionRecord } from '../exchange/records.ts';
import { eraseById } from '../memories/forget.ts';
import type { Db } from '../store/driver.ts';
import { type Memory, memories } from '../store/memories.ts';
import { isForgotten } from '../store/meta.ts';
import { parseLine } from '../transcript/lines.ts';
import { TEAM } from './schema.ts';

/** A row of the server's. With no body, it was forgotten. */
export type Row = { space: string; id: string; owner: string; writer: string; version: string; body: string | null };

export const TABLES = { session: 'sessions', save: 'saves', memory: 'memories' } as const;

type Local = { dirty: number; version: number; shared: number };

/** The later edit wins. If the other said something else, it is kept as a superseded memory, with the same id on every machine. */
function mergeMemory(db: Db, theirs: MemoryRecord, isTeams: boolean): boolean {
  const own = memories.select(db, 'WHERE id = ?', theirs.id)[0] as Memory;
  const ours = memoryRecord(projectRefs(db), own);
  const isOursLater =
    ours.updatedAt > theirs.updatedAt || (ours.updatedAt === theirs.updatedAt && ours.content > theirs.content);
  const [winner, loser] = isOursLater ? [ours, theirs] : [theirs, ours];
  // A machine that only recalled it has nothing of its own to lose.
  if (loser.content !== winner.content && loser.updatedAt !== loser.createdAt) {
    const id = idFor(loser.id, loser.content);
    if (applyRecord(db, { ...loser, id, save: winner.id, supersededBy: winner.id }))
      db.run('UPDATE memories SET shared = ? WHERE id = ?', Number(own.shared && isTeams), id);
  }
  applyRecord(db, { ...winner, recalledAt: Math.max(ours.recalledAt, theirs.recalledAt) }, true);
  return isOursLater || ours.recalledAt > theirs.recalledAt;
}

/** Settles a record that changed on both sides. Returns whether ours still has to be sent. */
function merge(db: Db, theirs: SessionRecord | SaveRecord | MemoryRecord, isTeams: boolean): boolean {
  if (theirs.type === 'memory') return mergeMemory(db, theirs, isTeams);
  return !applyRecord(db, theirs);
}

/** Takes in one row. Returns what it did. Must run in a transaction. */
export function takeRow(db: Db, row: Row, me: string): 'stored' | 'erased' | undefined {
  const isTeams = row.space === TEAM;
  const isTheirs = row.owner !== me;
  // A teammate's record that came back through an export or a repair is known by its author.
  const localIn = (table: string): Local | undefined =>
    table === 'sessions'
      ? db.get('SELECT dirty, version, 0 AS shared FROM sessions WHERE id = ?', row.id)
      : db.get(
          `SELECT dirty, version, shared OR (? AND author IN (?, ?)) AS shared FROM ${table} WHERE id = ?`,
          Number(isTeams && isTheirs),
          row.owner,
          row.writer,
          row.id,
        );
  if (row.body === null) {
    // A teammate can take back only what they shared.
    if (isForgotten(db, row.id) || (isTheirs && !['saves', 'memories'].some((table) => localIn(table)?.shared)))
      return undefined;
    const wasHere = eraseById(db, row.id);
    db.run('UPDATE forgotten SET dirty = 0 WHERE id = ?', row.id);
    return wasHere ? 'erased' : undefined;
  }
  // What another member or a newer leftoff wrote is not trusted to be well formed.
  const { data } = record.safeParse(parseLine(row.body));
  if (
    !data ||
    data.id !== row.id ||
    data.type === 'project' ||
    data.type === 'forgotten' ||
    (isTeams && data.type === 'session')
  )
    return undefined;
  const table = TABLES[data.type];
  const local = localIn(table);
  const isItsSpace = !local?.shared || isTeams;
  if ((local && isTheirs && !local.shared) || local?.version === Number(row.version)) return undefined;

  const signed =
    data.type === 'session'
      ? { ...data, local: undefined }
      : isTeams && row.writer !== me
        ? { ...data, author: row.writer }
        : data;
  const isClean = !local || (!local.dirty && isItsSpace);
  if (isClean) applyRecord(db, signed, true);
  const isDirty = !isClean && (merge(db, signed, isTeams) || !isItsSpace);
  const sharing = isTeams ? ', shared = 1' : '';
  db.run(
    `UPDATE ${table} SET dirty = ?, version = ?${sharing} WHERE id = ?`,
    Number(isDirty),
    isItsSpace ? Number(row.version) : local?.version,
    row.id,
  );
  return 'stored';
}
