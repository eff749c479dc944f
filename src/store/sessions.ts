import type { Gauge } from '../gauge/gauge.ts';
import type { Outline, State } from '../handoff/state.ts';
import type { Reading } from '../transcript/events.ts';
import type { Db } from './driver.ts';
import type { Span } from './events.ts';
import { table } from './table.ts';

/** How far a session's transcript has been read. It is committed together with what was read. */
export type Cursor = {
  offset: number;
  fingerprint?: number;
  /** The file's change time when it was last read. */
  changedAt?: number;
  reading: Reading;
  /** The numbers of the next event, of the open turn's first, and of the first that search does not have. */
  next: number;
  turn: number;
  indexed: number;
  /** A reply that the Stop hook was given before it reached the transcript. */
  reply?: { text: string; at: number };
  /** While reading history that is stored already: its session, and the time up to which it is. */
  copy?: { of: string; until: number };
  /** The time of the last line read. */
  at?: number;
  scripted?: boolean;
  /** Its environment was asked for by name, so it outlasts LEFTOFF_ENV on resume. */
  chosen?: boolean;
  /** Nothing is stored until the next turn. */
  muted?: boolean;
  /** Its context holds something forgotten or excluded, which a summary could repeat. */
  forgetful?: boolean;
  /** The sessions and memories that the model has been given since the last compaction. */
  shown?: string[];
  /** The transcript says that leftoff was switched off, so nothing more is stored. */
  disabled?: boolean;
  /** The context use last written as an event. */
  charted?: number;
};

/** How much claim a session has to be the work that is handed back. */
export const STANDING = { empty: 0, aside: 1, scripted: 2, work: 3 } as const;

export type Session = Outline & {
  key: number;
  /** The client's id. */
  id: string;
  project: number;
  worktree: string;
  environment: string | null;
  branch: string | null;
  standing: number;
  startedAt: number;
  activeAt: number;
  endedAt: number | null;
  /** The session that this one was started to carry on. */
  continues: string | null;
  transcript: string | null;
  spans: Span[];
  gauge: Gauge;
  cursor: Cursor;
  state: State;
};

export const sessions = table<Session>('sessions', {
  json: ['blockers', 'nextSteps', 'spans', 'gauge', 'cursor', 'state'],
  synced: true,
});

export const sessionById = (db: Db, id: string | null | undefined): Session | undefined =>
  sessions.select(db, 'WHERE id = ?', id)[0];

/** Changes a session's gauge or cursor without losing what another process wrote meanwhile. */
export function changeSession<Result>(db: Db, id: string, change: (session: Session) => Result): Result | undefined {
  return db.transaction(() => {
    const session = sessionById(db, id);
    if (!session) return undefined;
    const result = change(session);
    sessions.update(db, session.key, { gauge: session.gauge, cursor: session.cursor });
    return result;
  });
}

export function noteShown(db: Db, id: string, ids: string[]): void {
  changeSession(db, id, ({ cursor }) =>
    Object.assign(cursor, { shown: [...(cursor.shown ?? []), ...ids].slice(-200) }),
  );
}
