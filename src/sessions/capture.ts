import { existsSync, fstatSync, statSync } from 'node:fs';
import { newGauge } from '../gauge/gauge.ts';
import { isWork, newState, outline } from '../handoff/state.ts';
import type { Home } from '../home.ts';
import { indexOutline, indexSession } from '../search/passages.ts';
import type { Db } from '../store/driver.ts';
import { type Session, STANDING, sessionById, sessions } from '../store/sessions.ts';
import { terminalOf } from '../store/terminals.ts';
import { gist } from '../text/clip.ts';
import { count } from '../text/time.ts';
import { newReading } from '../transcript/events.ts';
import { kept } from '../transcript/fields.ts';
import { agentEdits, agentsSince, withFile } from '../transcript/files.ts';
import { fingerprint } from '../transcript/lines.ts';
import { type Piece, readPiece } from '../transcript/piece.ts';
import { worktreeOf } from '../workspace/git.ts';
import type { Viewpoint } from './choose.ts';
import { folderMark, isExcluded, mayRecord, settle } from './place.ts';
import { adoptHistory, recordEntry, recordHappenings } from './record.ts';

export type Source = { id: string; cwd: string; transcript: string | null; environment?: string | null };

export type CatchUp = {
  /** The turn is over, and this was its last reply, which may not be on disk yet. */
  reply?: string;
  /** The session is over. */
  close?: boolean;
  /** The time after which no new batch is begun. */
  deadline?: number;
  /** The piece that starts at an offset, if it has been read already. */
  ahead?: (start: number) => Piece | undefined;
};

/** `behind`: the deadline came first. `skipped`: lines over the size limit. `broken`: lines that are not JSON. */
export type Captured = { session: Session; behind: boolean; skipped: number; broken: number };

/** A turn that never ends is indexed as it goes, this many events at a time. */
const INDEX_EVERY = 300;

export function blankSession(
  id: string,
  project: number,
  worktree: string,
  at: number = Date.now(),
): Omit<Session, 'key'> {
  const cursor = { offset: 0, reading: newReading(), next: 0, turn: 0, indexed: 0 };
  const unset = { environment: null, branch: null, endedAt: null, continues: null, transcript: null };
  const state = newState();
  return {
    id,
    project,
    worktree,
    ...unset,
    standing: STANDING.empty,
    startedAt: at,
    activeAt: at,
    ...outline(state),
    spans: [],
    gauge: newGauge(),
    cursor,
    state,
  };
}

/** The stored session, created if it is new. Undefined if it must not be recorded. */
export function openSession(home: Home, { id, cwd, transcript, environment = null }: Source): Session | undefined {
  const { db } = home;
  const known = sessionById(db, id);
  if (!mayRecord(home, id, known?.worktree ?? cwd)) return undefined;
  if (known) return known;
  // A project that was forgotten stays so, also where its old transcripts had never been read.
  const [forgottenAt] = db.column<number>('SELECT at FROM forgotten WHERE id = ?', folderMark(worktreeOf(cwd)));
  const born = forgottenAt && transcript ? statSync(transcript, { throwIfNoEntry: false }) : undefined;
  if (born && Math.min(born.birthtimeMs || born.mtimeMs, born.mtimeMs) < (forgottenAt as number)) return undefined;
  const { project, worktree } = settle(db, cwd);
  return db.transaction(
    () =>
      sessionById(db, id) ??
      sessions.insert(db, { ...blankSession(id, project.key, worktree), transcript, environment }),
  );
}

function standingOf(db: Db, { id, state, cursor, standing }: Session): number {
  if (standing === STANDING.work && db.get("SELECT 1 FROM saves WHERE session = ? AND kind = 'save'", id))
    return STANDING.work;
  // A fork that has added nothing is not work of its own.
  if (!cursor.next || state.phase === 'new') return STANDING.empty;
  if (!isWork(state)) return STANDING.aside;
  return cursor.scripted ? STANDING.scripted : STANDING.work;
}

/** Writes a session that was changed in memory, with the fields that derive from its state. */
export function commitSession(db: Db, session: Session, reindex = false): void {
  const openItems = (): string => `${session.blockers} ${session.nextSteps}`;
  const before = openItems();
  Object.assign(session, outline(session.state), {
    branch: session.state.branch ?? null,
    standing: standingOf(db, session),
  });
  if (session.cursor.reply) session.context = gist(session.cursor.reply.text, 400);
  if (reindex || openItems() !== before) indexOutline(db, session);
  const { key, id, project, worktree, ...changes } = session;
  sessions.update(db, key, changes);
}

function expectReply({ cursor, state }: Session, raw: string): void {
  const text = cursor.reading.ours || cursor.muted || cursor.disabled ? '' : kept(raw);
  const isOnDisk =
    state.phase === 'replied' && (gist(text, 400) === state.reply || gist(text, 1e6).endsWith(state.reply ?? ''));
  cursor.reply = text && !isOnDisk ? { text, at: Date.now() } : undefined;
}

/** A subagent that was cut off never reports back, so its edits are collected here. */
function closeSession(home: Home, session: Session): void {
  const { cursor, transcript } = session;
  const started = Object.values(cursor.reading.calls).find((call) => call.name === 'Agent' || call.name === 'Task')?.at;
  if (started && transcript && !cursor.muted && !cursor.disabled) {
    recordHappenings(
      home,
      session,
      agentsSince(transcript, started).flatMap((agent) => agentEdits(transcript, agent)),
    );
  }
  session.endedAt = Date.now();
}

function readOn(home: Home, session: Session, fd: number, ahead: CatchUp['ahead']): Piece & { more: boolean } {
  const { cursor } = session;
  // Taken under the lock: another process may have read further than the size was a moment ago.
  const { size } = fstatSync(fd);
  if (cursor.offset && (size < cursor.offset || fingerprint(fd, cursor.offset) !== cursor.fingerprint)) {
    // The file was replaced. What is stored stays, and its turns are recognised as they come by again.
    Object.assign(cursor, { offset: 0, reading: newReading(), copy: { of: session.id, until: cursor.at ?? 0 } });
  }
  const piece = ahead?.(cursor.offset) ?? readPiece(fd, cursor.offset, size, cursor.reading);
  for (const entry of piece.entries) recordEntry(home, session, entry);
  Object.assign(cursor, { offset: piece.end, fingerprint: piece.fingerprint, reading: piece.reading });
  return { ...piece, more: piece.end > piece.start && piece.end < size };
}

/**
 * Reads a transcript on from its cursor, committing state and cursor together a batch at a time.
 * Any number of processes may call it at any time: whoever gets the lock reads what is new.
 */
export function capture(
  home: Home,
  source: Source,
  { reply, close, ahead, deadline = Number.POSITIVE_INFINITY }: CatchUp = {},
): Captured | undefined {
  const { db } = home;
  const opened = openSession(home, source);
  if (!opened) return undefined;
  const path = source.transcript ?? opened.transcript;
  const stats = path ? statSync(path, { throwIfNoEntry: false }) : undefined;
  const isUnchanged =
    !stats?.isFile() || (stats.size === opened.cursor.offset && stats.ctimeMs === opened.cursor.changedAt);
  if (isUnchanged && reply === undefined && (!close || opened.endedAt))
    return { session: opened, behind: false, skipped: 0, broken: 0 };

  let [skipped, broken] = [0, 0];
  const step = (fd?: number): Captured | undefined => {
    const session = sessionById(db, source.id);
    if (!session) return undefined;
    const { cursor } = session;
    const awaitedReply = !!cursor.reply;

    const read = fd === undefined ? undefined : readOn(home, session, fd, ahead);
    const behind = !!read?.more;
    skipped += Number(read?.skipped ?? 0);
    broken += read?.broken ?? 0;
    adoptHistory(db, session);
    if (reply !== undefined && !behind) expectReply(session, isExcluded(home, source.cwd) ? '' : reply);
    if (close && !behind) closeSession(home, session);
    const isSettled = !behind && (close || ((reply !== undefined || awaitedReply) && !cursor.reply));
    indexSession(db, session, isSettled || cursor.next - cursor.indexed > INDEX_EVERY ? cursor.next : cursor.turn);
    cursor.changedAt = stats?.ctimeMs;
    if (read) session.transcript = path;
    commitSession(db, session);
    return { session, behind, skipped, broken };
  };
  if (!path || !stats?.isFile()) return db.transaction(() => step());
  return withFile(path, (fd) => {
    for (;;) {
      const captured = db.transaction(() => step(fd));
      if (!captured?.behind || Date.now() > deadline) return captured;
    }
  });
}

export const sourceOf = (session: Session): Source => ({
  id: session.id,
  cwd: session.worktree,
  transcript: session.transcript,
});

/** Ends a session. One in which nothing happened leaves no trace. */
export function endSession(home: Home, source: Source, catchUp?: CatchUp): Captured | undefined {
  const captured = capture(home, source, { ...catchUp, close: true });
  const { session, behind } = captured ?? {};
  if (session && !behind && !session.cursor.next && session.standing === STANDING.empty) {
    home.db.run(
      "DELETE FROM sessions WHERE key = ? AND NOT version AND cursor ->> 'next' = 0 AND cursor -> 'reply' IS NULL",
      session.key,
    );
  }
  return captured;
}

/** A session is stored a moment before its terminal is, and must not be taken for abandoned in between. */
const isStarting = ({ cursor, startedAt, transcript }: Session): boolean =>
  !cursor.next && Date.now() - startedAt < 10_000 && !existsSync(transcript ?? '');

/** Catches up on open sessions, and ends those whose client is gone. Returns whether any is still behind. */
export function recover(home: Home, open: Session[], deadline?: number): boolean {
  const results = open.map((session) =>
    terminalOf(home.db, session.id) || isStarting(session)
      ? capture(home, sourceOf(session), { deadline })
      : endSession(home, sourceOf(session), { deadline }),
  );
  return results.some((captured) => captured?.behind);
}

/** `recover` for the other sessions of a project. */
export function recoverProject(home: Home, { project, session }: Viewpoint, deadline?: number): boolean {
  const clause = 'WHERE project = ? AND ended_at IS NULL AND id IS NOT ? ORDER BY active_at DESC LIMIT 12';
  return recover(home, sessions.select(home.db, clause, project?.key, session), deadline);
}

/** What a catch-up had to leave out. */
export const omissions = ({ skipped, broken }: Captured): string[] => [
  ...(skipped ? [`skipped ${count(skipped, 'line')} over 32 MB`] : []),
  ...(broken ? [`skipped ${count(broken, 'line')} of invalid JSON`] : []),
];
