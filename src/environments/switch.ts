import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../home.ts';
import { indexSession } from '../search/passages.ts';
import { blankSession } from '../sessions/capture.ts';
import type { Db } from '../store/driver.ts';
import { newId } from '../store/meta.ts';
import { type Session, sessionById, sessions } from '../store/sessions.ts';
import { birthOf, putTerminal, terminalByPid } from '../store/terminals.ts';

/** Touched whenever a terminal's environment changes. Every server watches it, and reads its own terminal's. */
export const switchSignal = (folder: string): string => join(folder, 'switched');
/** Longer than a server takes to give up on its upstreams and the client, and shorter than the hook's time limit. */
const SERVER_PATIENCE_MS = 13_000;

/** Work done so far stays in the environment that it was done in, as a session of its own. The client's id goes on afresh. */
function split(db: Db, session: Session): Session {
  const id = `${newId(db)}-part`;
  indexSession(db, session, session.cursor.next);
  sessions.update(db, session.key, { id, cursor: session.cursor, transcript: null, endedAt: Date.now() });
  for (const table of ['sessions', 'saves'])
    db.run(
      `UPDATE ${table} SET spans = replace(spans, ?, ?), dirty = dirty + 1 WHERE instr(spans, ?)`,
      `"${session.id}"`,
      `"${id}"`,
      `"${session.id}"`,
    );
  for (const [table, column] of [
    ['saves', 'session'],
    ['memories', 'session'],
    ['sessions', 'continues'],
  ])
    db.run(`UPDATE ${table} SET ${column} = ?, dirty = dirty + 1 WHERE ${column} = ?`, id, session.id);
  const cursor = { ...session.cursor, next: 0, turn: 0, indexed: 0, reply: undefined };
  const fresh = sessions.insert(db, {
    ...blankSession(session.id, session.project, session.worktree),
    transcript: session.transcript,
    gauge: session.gauge,
    cursor,
  });
  // The sync server's copy under the client's id is the fresh session's to overwrite.
  db.run(
    'UPDATE sessions SET version = (SELECT version FROM sessions WHERE key = ?) WHERE key = ?',
    session.key,
    fresh.key,
  );
  db.run('UPDATE sessions SET version = 0 WHERE key = ?', session.key);
  return fresh;
}

/** Puts a terminal, and the session in it, into an environment. `chosen` marks one that was asked for by name. */
export function setEnvironment(
  { db, folder }: Home,
  pid: number,
  sessionId: string,
  environment: string | null,
  chosen?: boolean,
): void {
  const before = terminalByPid(db, pid)?.environment ?? null;
  db.transaction(() => {
    putTerminal(db, { pid, session: sessionId, environment });
    const known = sessionById(db, sessionId);
    const isLeaving = known?.environment && known.environment !== environment;
    const session = known && isLeaving && known.spans.length ? split(db, known) : known;
    if (session && (environment || isLeaving) && (session.environment !== environment || chosen)) {
      sessions.update(db, session.key, { environment, cursor: { ...session.cursor, chosen } });
    }
  });
  if (before !== environment) writeFileSync(switchSignal(folder), String(Date.now()), { mode: 0o600 });
}

/** Waits until the terminal's server has told the client of the new tools, so that they are there in this same turn. */
export async function untilServed({ db }: Home, pid: number): Promise<void> {
  const sql = 'SELECT server, served IS environment AS isDone FROM terminals WHERE pid = ?';
  for (const deadline = Date.now() + SERVER_PATIENCE_MS; Date.now() < deadline; ) {
    const row = db.get<{ server: number | null; isDone: number }>(sql, pid);
    if (!row?.server || row.isDone || !birthOf(row.server)) return;
    await new Promise((resume) => setTimeout(resume, 25));
  }
}

export function markServed(db: Db, pid: number, environment: string | null): void {
  db.run('UPDATE terminals SET server = ?, served = ? WHERE pid = ?', process.pid, environment, pid);
}
