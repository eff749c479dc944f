import type { Db } from '../store/driver.ts';
import { eventsOf } from '../store/events.ts';
import { type Memory, memories } from '../store/memories.ts';
import { type Project, projects } from '../store/projects.ts';
import { type Save, saves } from '../store/saves.ts';
import { type Session, sessions } from '../store/sessions.ts';
import type { Table } from '../store/table.ts';
import type { MemoryRecord, ProjectRef, SaveRecord, SessionRecord, StoreRecord } from './records.ts';

export type Refs = Map<number | null, ProjectRef>;

export const refOf = ({ key, ...ref }: Project): ProjectRef => ref;
export const projectRefs = (db: Db): Refs =>
  new Map(projects.select(db, '').map((project) => [project.key, refOf(project)]));

export function sessionRecord(db: Db, refs: Refs, session: Session): SessionRecord {
  const {
    id,
    key,
    environment,
    continues,
    standing,
    startedAt,
    activeAt,
    spans,
    worktree,
    transcript,
    endedAt,
    cursor,
    gauge,
  } = session;
  const events = eventsOf(db, [{ session: id, from: 0, to: cursor.next }]).map(({ seq, ...event }) => event);
  const turns = db.all<SessionRecord['turns'][number]>(
    'SELECT id, parent, seq FROM turns WHERE session = ? ORDER BY seq, id',
    key,
  );
  const local = { worktree, transcript, endedAt, cursor: { ...cursor, indexed: 0 }, gauge };
  return {
    type: 'session',
    id,
    project: refs.get(session.project) as ProjectRef,
    environment,
    continues,
    standing,
    startedAt,
    activeAt,
    spans,
    events,
    turns,
    local,
  };
}

export function saveRecord(refs: Refs, { key, nameKey, replaced, shared, project, ...save }: Save): SaveRecord {
  return { type: 'save', ...save, project: refs.get(project) ?? null };
}

export function memoryRecord(refs: Refs, { key, contentKey, shared, project, ...memory }: Memory): MemoryRecord {
  return { type: 'memory', ...memory, project: refs.get(project) ?? null };
}

const PAGE = 200;

function* rowsOf<Row extends { key: number }>(db: Db, table: Table<Row>, project: number | undefined): Generator<Row> {
  for (let after = 0; ; ) {
    const page = table.select(
      db,
      `WHERE key > ? AND (+project = ? OR ? IS NULL) ORDER BY key LIMIT ${PAGE}`,
      after,
      project,
      project,
    );
    yield* page;
    if (page.length < PAGE) return;
    after = (page.at(-1) as Row).key;
  }
}

/** Everything in the store, or in one project, as of one moment. */
export function* allRecords(db: Db, project?: number): Generator<StoreRecord> {
  db.exec('BEGIN');
  try {
    const refs = projectRefs(db);
    for (const [key, ref] of refs) {
      if (project !== undefined && key !== project) continue;
      yield {
        type: 'project',
        ...ref,
        places: db.all('SELECT path, stamp FROM places WHERE project = ? ORDER BY path', key),
      };
    }
    for (const row of project === undefined
      ? db.all<{ id: string; at: number }>('SELECT id, at FROM forgotten ORDER BY id')
      : [])
      yield { type: 'forgotten', ...row };
    for (const session of rowsOf(db, sessions, project)) yield sessionRecord(db, refs, session);
    for (const save of rowsOf(db, saves, project)) yield saveRecord(refs, save);
    for (const memory of rowsOf(db, memories, project)) yield memoryRecord(refs, memory);
  } finally {
    db.exec('COMMIT');
  }
}
