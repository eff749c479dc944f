import type { Event, Numbered } from '../transcript/events.ts';
import type { Db } from './driver.ts';

/**
 * Events `from` up to but excluding `to` of one session. A history is a list of spans, so a rewind,
 * a fork and a save each refer to events without copying or deleting any.
 */
export type Span = { session: string; from: number; to: number };

export type Turn = { session: string; seq: number };

const OF_SPAN = 'session = (SELECT key FROM sessions WHERE id = ?) AND seq >= ? AND seq < ?';
const AS_JSON = `'{"seq":' || seq || ',"kind":"' || kind || '",' || substr(body, 2)`;

export function appendEvent(db: Db, session: number, seq: number, { kind, ...body }: Event): void {
  db.run('INSERT INTO events VALUES (?, ?, ?, ?)', session, seq, kind, JSON.stringify(body));
}

/** `rest` is constant SQL. One row and one parse for a whole span is several times faster than one per event. */
function select(db: Db, span: Span, rest: string): Numbered[] {
  const sql = `SELECT group_concat(${AS_JSON}) FROM (SELECT seq, kind, body FROM events WHERE ${OF_SPAN} ${rest})`;
  const events: Numbered[] = JSON.parse(
    `[${db.column<string | null>(sql, span.session, span.from, span.to)[0] ?? ''}]`,
  );
  return events.sort((a, b) => a.seq - b.seq);
}

export const eventsOf = (db: Db, spans: Span[]): Numbered[] => spans.flatMap((span) => select(db, span, ''));

const RECENT_EVENTS = 500;

/** The user's first and latest messages and plans, however long the history. */
export function requestsOf(db: Db, spans: Span[]): Numbered[] {
  return spans.slice(-20).flatMap((span) => {
    const latest = select(db, span, "AND kind IN ('said', 'plan') ORDER BY seq DESC LIMIT 40");
    const before = { ...span, to: latest[0]?.seq ?? 0 };
    return latest.length < 40
      ? latest
      : [...select(db, before, "AND kind IN ('said', 'plan') ORDER BY seq LIMIT 3"), ...latest];
  });
}

/** What a handoff draws on: the end of the history in full, and the requests before that. */
export function recentEvents(db: Db, spans: Span[]): Numbered[] {
  let room = RECENT_EVENTS;
  const [older, recent]: [Span[], Span[]] = [[], []];
  for (const span of spans.toReversed()) {
    const cut = Math.max(span.from, span.to - room);
    room -= span.to - cut;
    if (cut < span.to) recent.unshift({ ...span, from: cut });
    if (cut > span.from) older.unshift({ ...span, to: cut });
  }
  return [...requestsOf(db, older), ...eventsOf(db, recent)];
}

/** The history with event `seq` of `session` added at its end. */
export function extended(spans: Span[], session: string, seq: number): Span[] {
  const last = spans.at(-1);
  const isNext = last?.session === session && last.to === seq;
  return isNext ? [...spans.slice(0, -1), { ...last, to: seq + 1 }] : [...spans, { session, from: seq, to: seq + 1 }];
}

/** The history before a turn, or undefined if the turn is not in it. */
export function before(spans: Span[], { session, seq }: Turn): Span[] | undefined {
  const index = spans.findIndex((span) => span.session === session && span.from <= seq && seq <= span.to);
  const span = spans[index];
  return span && [...spans.slice(0, index), { ...span, to: seq }].filter(({ from, to }) => from < to);
}

const TURN = 'SELECT sessions.id AS session, seq FROM turns JOIN sessions ON sessions.key = turns.session';

export const turnById = (db: Db, id: string): Turn | undefined => db.get(`${TURN} WHERE turns.id = ?`, id);
export const turnsByParent = (db: Db, parent: string): Turn[] =>
  db.all(`${TURN} WHERE parent = ? ORDER BY seq DESC`, parent);

export function addTurn(db: Db, session: number, seq: number, turn: { id: string; parent?: string }): void {
  db.run('INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?)', session, turn.id, turn.parent, seq);
}

/** The events of the turn that holds event `seq`. */
export function turnAround(db: Db, session: { key: number; id: string }, seq: number): Span {
  const sql = `SELECT (SELECT coalesce(max(seq), 0) FROM turns WHERE session = ? AND seq <= ?) AS "from",
    (SELECT coalesce(min(seq), 1e15) FROM turns WHERE session = ? AND seq > ?) AS "to"`;
  return { session: session.id, ...(db.get(sql, session.key, seq, session.key, seq) as { from: number; to: number }) };
}

export function addFile(db: Db, session: number, path: string, seq: number): void {
  db.run('INSERT OR IGNORE INTO files VALUES (?, ?, ?)', session, path, seq);
}

export const isStartOf = (start: Span[], whole: Span[]): boolean =>
  start.every(
    ({ session, from, to }, index) =>
      whole[index]?.session === session && whole[index].from === from && whole[index].to >= to,
  );
