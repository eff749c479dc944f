import { readFileSync } from 'node:fs';
import { HOUR } from '../text/time.ts';
import type { Db } from './driver.ts';

/** A running client. It outlives `/clear`, so it is what ties a session to the one before it. */
export type Terminal = { pid: number; born: string; session: string; environment: string | null; seenAt: number };

const IDLE_AFTER = 2 * HOUR;
const COLUMNS = 'pid, born, session, environment, seen_at AS seenAt';

/** When a process started, which tells it from a later one with the same pid. Undefined if there is none. */
export function birthOf(pid: number): string | undefined {
  try {
    if (process.platform === 'linux') {
      const status = readFileSync(`/proc/${pid}/stat`, 'latin1');
      const [state, ...rest] = status.slice(status.lastIndexOf(')') + 2).split(' ');
      return state === 'Z' ? undefined : rest[18];
    }
    process.kill(pid, 0);
    // Windows has no cheap way to ask, so there a reused pid counts as live until the session has been idle.
    if (process.platform === 'win32') return 'unknown';
    const { execFileSync } = process.getBuiltinModule('node:child_process');
    return execFileSync('ps', ['-o', 'lstart=', '-p', String(pid)], {
      encoding: 'utf8',
      env: { ...process.env, LC_ALL: 'C', TZ: 'UTC' },
    }).trim();
  } catch {
    return undefined;
  }
}

export const isRunning = (terminal: Terminal): boolean => birthOf(terminal.pid) === terminal.born;

export function terminalByPid(db: Db, pid: number): Terminal | undefined {
  const terminal = db.get<Terminal>(`SELECT ${COLUMNS} FROM terminals WHERE pid = ?`, pid);
  return terminal && isRunning(terminal) ? terminal : undefined;
}

export const terminalOf = (db: Db, session: string): Terminal | undefined =>
  db.all<Terminal>(`SELECT ${COLUMNS} FROM terminals WHERE session = ?`, session).find(isRunning);

export function putTerminal(db: Db, terminal: Omit<Terminal, 'born' | 'seenAt'>): void {
  const { pid, session, environment } = terminal;
  for (const old of db.all<Terminal>(
    `SELECT ${COLUMNS} FROM terminals WHERE seen_at < ? LIMIT 20`,
    Date.now() - 24 * HOUR,
  )) {
    if (!isRunning(old)) db.run('DELETE FROM terminals WHERE pid = ?', old.pid);
  }
  db.run(
    `INSERT INTO terminals (pid, born, session, environment, seen_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET born = excluded.born, session = excluded.session, environment = excluded.environment, seen_at = excluded.seen_at`,
    pid,
    birthOf(pid) ?? '',
    session,
    environment,
    Date.now(),
  );
}

/** Open in a terminal that is running and was used lately. */
export function isLive(db: Db, session: { id: string; activeAt: number; endedAt: number | null }): boolean {
  const terminal = session.endedAt === null ? terminalOf(db, session.id) : undefined;
  return !!terminal && Date.now() - Math.max(session.activeAt, terminal.seenAt) < IDLE_AFTER;
}
