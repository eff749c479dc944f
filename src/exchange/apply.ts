import { newGauge } from '../gauge/gauge.ts';
import { foldAll } from '../handoff/state.ts';
import { contentKey, indexMemory } from '../memories/remember.ts';
import { indexSession } from '../search/passages.ts';
import { blankSession, commitSession } from '../sessions/capture.ts';
import { projectByIdentity } from '../sessions/place.ts';
import { putSave } from '../sessions/save.ts';
import type { Db } from '../store/driver.ts';
import { addFile, addTurn, appendEvent, eventsOf } from '../store/events.ts';
import { memories } from '../store/memories.ts';
import { isForgotten, markForgotten } from '../store/meta.ts';
import { projects } from '../store/projects.ts';
import { redactAll } from '../store/redact.ts';
import { nameKey, saveById } from '../store/saves.ts';
import { type Session, sessionById, sessions } from '../store/sessions.ts';
import type { MemoryRecord, ProjectRef, SaveRecord, SessionRecord, StoreRecord } from './records.ts';

/** The same project has another id in each store, so its identity in git decides. */
function projectFor(db: Db, ref: ProjectRef, path?: string): number {
  const known = db.column<number>('SELECT key FROM projects WHERE id = ?', ref.id)[0];
  const same = (): number | undefined =>
    projectByIdentity(db, { remote: ref.remote ?? undefined, root: ref.root ?? undefined })?.key ??
    (ref.remote || ref.root ? undefined : db.column<number>('SELECT project FROM places WHERE path = ?', path)[0]);
  return known ?? same() ?? projects.insert(db, { id: ref.id, name: ref.name, remote: ref.remote, root: ref.root }).key;
}

/** A session with no worktree was captured on another machine. */
function putSession(
  db: Db,
  { type, project, events, turns, local, ...fields }: SessionRecord,
  old: Session | undefined,
): void {
  const blank = blankSession(fields.id, projectFor(db, project, local?.worktree), local?.worktree ?? '');
  const cursor = { ...blank.cursor, ...local?.cursor, next: events.length, indexed: 0 };
  const place = { transcript: local?.transcript ?? null, endedAt: local ? local.endedAt : fields.activeAt };
  if (old) db.run('DELETE FROM sessions WHERE key = ?', old.key);
  const session = sessions.insert(db, {
    ...blank,
    ...fields,
    ...place,
    cursor,
    gauge: { ...newGauge(), ...local?.gauge },
  });
  for (const [seq, event] of events.entries()) appendEvent(db, session.key, seq, event);
  for (const turn of turns) addTurn(db, session.key, turn.seq, { id: turn.id, parent: turn.parent ?? undefined });
  for (const span of session.spans.filter((own) => own.session === session.id)) {
    events.slice(span.from, span.to).forEach((event, index) => {
      if (event.kind === 'edit') addFile(db, session.key, event.path, span.from + index);
    });
  }
  session.state = foldAll(eventsOf(db, session.spans));
  indexSession(db, session, events.length);
  commitSession(db, session, true);
  sessions.update(db, session.key, { standing: fields.standing });
}

function putSaveRecord(db: Db, { type, project, ...save }: SaveRecord): void {
  const shared = saveById(db, save.id)?.shared ?? false;
  db.run('DELETE FROM saves WHERE id = ?', save.id);
  putSave(db, {
    ...save,
    project: project && projectFor(db, project, undefined),
    nameKey: save.name && nameKey(save.name),
    replaced: false,
    shared,
  });
}

function putMemory(db: Db, { type, project, ...memory }: MemoryRecord, key: number | undefined): void {
  const row = { ...memory, project: project && projectFor(db, project), contentKey: contentKey(memory.content) };
  if (key) memories.update(db, key, row);
  indexMemory(db, key ? { ...row, key } : memories.insert(db, { ...row, shared: false }), !key);
}

/**
 * Stores a record, redacted, unless it was forgotten or the store has it as new. `force` overwrites regardless, except
 * a session that this machine has the transcript of. Returns whether anything was written. Must run in a transaction.
 */
export function applyRecord(db: Db, raw: StoreRecord, force = false): boolean {
  if (isForgotten(db, raw.id)) return false;
  switch (raw.type) {
    case 'forgotten':
      // An import erases nothing. What is still here goes when it is forgotten here, or by sync.
      if (!['sessions', 'saves', 'memories'].some((table) => db.get(`SELECT 1 FROM ${table} WHERE id = ?`, raw.id)))
        markForgotten(db, raw.id, raw.at);
      return false;
    case 'project': {
      const key = projectFor(db, redactAll(raw), raw.places[0]?.path);
      for (const { path, stamp } of raw.places)
        db.run('INSERT OR IGNORE INTO places VALUES (?, ?, ?)', path, stamp, key);
      return false;
    }
    case 'session': {
      const old = sessionById(db, raw.id);
      if (old && (old.transcript || (!force && old.cursor.next >= raw.events.length))) return false;
      putSession(db, redactAll(raw), old);
      return true;
    }
    case 'save':
      if (!force && db.get('SELECT 1 FROM saves WHERE id = ? AND at >= ?', raw.id, raw.at)) return false;
      putSaveRecord(db, redactAll(raw));
      return true;
    case 'memory': {
      const old = db.get<{ key: number; at: number }>(
        'SELECT key, updated_at AS at FROM memories WHERE id = ?',
        raw.id,
      );
      if (old && !force && old.at >= raw.updatedAt) return false;
      putMemory(db, redactAll(raw), old?.key);
      return true;
    }
  }
}
