import { rmSync } from 'node:fs';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { byKeyword } from '../search/candidates.ts';
import { capture, sourceOf } from '../sessions/capture.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { folderMark } from '../sessions/place.ts';
import { byId, isSession } from '../sessions/restore.ts';
import { eraseSaves, withEarlierVersions } from '../sessions/versions.ts';
import type { Db } from '../store/driver.ts';
import { turnAround } from '../store/events.ts';
import { type Memory, memories, memoriesById } from '../store/memories.ts';
import { markForgotten } from '../store/meta.ts';
import { backupFolder } from '../store/open.ts';
import type { Project } from '../store/projects.ts';
import { type Save, saveById, saveNamed, saves } from '../store/saves.ts';
import { changeSession, type Session, sessionById, sessions } from '../store/sessions.ts';
import { syncSoon } from '../sync/trigger.ts';
import { gist } from '../text/clip.ts';
import { FORGOTTEN, QUOTING, rederive, scrubber, scrubEvents, scrubSaves } from './scrub.ts';

export type Forgettable = { memory: Memory } | { save: Save } | { session: Session } | { project: Project };

/** The one thing with this id, or the save here with exactly this name. It never guesses. */
export function forgettable(db: Db, view: Viewpoint, idOrName: string, deed = 'erased'): Forgettable {
  const named = saveNamed(db, view, idOrName);
  const found: Forgettable[] = [
    ...(named ? [{ save: named }] : []),
    ...(idOrName.length < 8 ? [] : memoriesById(db, idOrName).map((memory) => ({ memory }))),
    ...(idOrName.length < 8
      ? []
      : byId(db, idOrName).map((target) => (isSession(target) ? { session: target } : { save: target }))),
  ];
  if (found.length === 1 && found[0]) return found[0];
  throw new Fault(
    `Nothing was ${deed}: ${found.length ? 'more than one thing has' : 'nothing has'} the id or exact name "${gist(idOrName, 60)}".`,
  );
}

/** A memory is also in the turn that made it, and wherever a later session repeated it. */
export function eraseMemory(db: Db, memory: Memory): void {
  const [echoes, closeEchoes] = [scrubber(memory.content, 0.8), scrubber(memory.content, 0)];
  const matches = byKeyword(db, memory.content, { project: memory.project ?? undefined, kinds: ['session'] }).matches;
  const clause = 'WHERE key IN (SELECT value FROM json_each(?)) OR id = ? OR ended_at IS NULL';
  for (const session of sessions.select(
    db,
    clause,
    JSON.stringify(matches.map(({ owner }) => owner)),
    memory.session,
  )) {
    // A save's decision was written on its own, in a turn that is about the work.
    const isOrigin = session.id === memory.session && !memory.save;
    if (!isOrigin && memory.project !== null && session.project !== memory.project) continue;
    const sql = "SELECT coalesce(max(seq), 0) FROM events WHERE session = ? AND body ->> 'at' <= ?";
    const turn = isOrigin && turnAround(db, session, db.column<number>(sql, session.key, memory.createdAt)[0] ?? 0);
    const inTurn = turn && scrubEvents(db, session, turn, closeEchoes, ['said', 'reply', 'title', 'recap']);
    const elsewhere = scrubEvents(db, session, { session: session.id, from: 0, to: session.cursor.next }, echoes);
    changeSession(db, session.id, ({ cursor }) => {
      if (cursor.reply) cursor.reply.text = (isOrigin ? closeEchoes : echoes)(cursor.reply.text);
    });
    if (inTurn || elsewhere || session.cursor.reply) rederive(db, session.id);
  }
  scrubSaves(db, memory.project, echoes);
  for (const column of ['id', 'save']) eraseRows(db, 'memories', `${column} = ?`, memory.id);
}

/** `condition` is constant SQL. Each row leaves its id behind, so that no import or sync brings it back. */
function eraseRows(db: Db, table: 'memories' | 'saves' | 'sessions', condition: string, value: string | number): void {
  db.run(`INSERT OR IGNORE INTO forgotten (id, at) SELECT id, ? FROM ${table} WHERE ${condition}`, Date.now(), value);
  db.run(`DELETE FROM ${table} WHERE ${condition}`, value);
}

/** A save goes with the decisions that it made into memories. */
function eraseSave(db: Db, versions: Save[]): void {
  for (const { id } of versions) eraseRows(db, 'memories', 'save = ?', id);
  eraseSaves(db, versions);
}

export function eraseSession(db: Db, { id, key }: Pick<Session, 'id' | 'key'>): void {
  // By these ids, a fork's copy of its turns is recognised.
  db.run('INSERT OR IGNORE INTO forgotten (id, at) SELECT id, ? FROM turns WHERE session = ?', Date.now(), key);
  eraseRows(db, 'memories', 'save IN (SELECT id FROM saves WHERE session = ?)', id);
  eraseSaves(db, saves.select(db, 'WHERE session = ?', id));
  eraseRows(db, 'sessions', 'id = ?', id);
}

function eraseProject(db: Db, { key }: Project): void {
  for (const session of db.all<Pick<Session, 'id' | 'key'>>('SELECT id, key FROM sessions WHERE project = ?', key))
    eraseSession(db, session);
  for (const table of ['memories', 'saves'] as const) eraseRows(db, table, 'project = ?', key);
  for (const path of db.column<string>('SELECT path FROM places WHERE project = ?', key))
    markForgotten(db, folderMark(path));
  db.run('DELETE FROM projects WHERE key = ?', key);
}

/** A fork has its origin's words in context, so its summaries, past and future, may repeat them. */
function silenceForks(db: Db, id: string): void {
  for (const fork of sessions.select(db, QUOTING, id)) {
    changeSession(db, fork.id, ({ cursor }) => Object.assign(cursor, { forgetful: true }));
    scrubEvents(db, fork, { session: fork.id, from: 0, to: fork.cursor.next }, () => FORGOTTEN, [
      'summary',
      'recap',
      'title',
    ]);
    db.run(
      "UPDATE saves SET notes = json_remove(notes, '$.clientSummary'), dirty = dirty + 1 WHERE session = ?",
      fork.id,
    );
  }
}

/** The request to forget names the thing, and the model still has it in context: neither may store it again. */
function silenceAsker(db: Db, id: string): void {
  const session = changeSession(db, id, (own) => {
    Object.assign(own.cursor, {
      muted: true,
      forgetful: true,
      reply: undefined,
      reading: { ...own.cursor.reading, calls: {}, delivered: undefined },
    });
    return own;
  });
  if (!session) return;
  const turn = { session: id, from: session.cursor.turn, to: session.cursor.next };
  scrubEvents(db, session, turn, () => FORGOTTEN, ['said', 'reply', 'title', 'recap', 'run', 'outcome']);
  rederive(db, id);
}

/** Deleted text lingers in the search index, in free pages, in the WAL and in backups. False if a reader kept the WAL from being emptied. */
export function purgeTraces({ db, folder }: Home): boolean {
  db.exec(
    "INSERT INTO terms (terms) VALUES ('optimize'); PRAGMA temp_store = file; VACUUM; PRAGMA temp_store = memory",
  );
  rmSync(backupFolder(folder), { recursive: true, force: true });
  return db.get<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')?.busy === 0;
}

function erase(db: Db, target: Forgettable): string {
  if ('memory' in target) eraseMemory(db, memories.select(db, 'WHERE key = ?', target.memory.key)[0] ?? target.memory);
  else if ('save' in target) eraseSave(db, withEarlierVersions(db, target.save));
  else if ('project' in target) eraseProject(db, target.project);
  else {
    eraseSession(db, target.session);
    silenceForks(db, target.session.id);
    rederive(db, target.session.id);
  }
  return Object.keys(target)[0] as string;
}

/** Erases what another machine forgot. Returns whether this one had it. */
export function eraseById(db: Db, id: string): boolean {
  const [[memory], save, session] = [memories.select(db, 'WHERE id = ?', id), saveById(db, id), sessionById(db, id)];
  if (memory) erase(db, { memory });
  if (session) erase(db, { session });
  // Its other versions, and the memories made of it, are forgotten by their own ids.
  if (save) eraseSaves(db, [save]);
  markForgotten(db, id);
  return !!(memory ?? save ?? session);
}

/** Erases for good, and says so without repeating what it was. */
export function forget(home: Home, view: Viewpoint, target: Forgettable): string {
  const { db } = home;
  // Whatever is still only in a transcript has to be stored before it can be erased.
  for (const id of [view.session, 'memory' in target ? target.memory.session : null]) {
    const session = sessionById(db, id);
    if (session) capture(home, sourceOf(session));
  }
  const what = db.transaction(() => {
    if (view.session) silenceAsker(db, view.session);
    return erase(db, target);
  });
  syncSoon(home);
  const rest = purgeTraces(home)
    ? ''
    : ' Another program is reading the store, so its log keeps a copy until `leftoff doctor --fix` is run.';
  return `The ${what} is erased from leftoff. Claude Code's own transcripts are not touched.${rest}`;
}
