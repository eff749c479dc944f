import { isAbsolute, resolve } from 'node:path';
import { noteCompaction, noteTurn, noteUsage } from '../gauge/gauge.ts';
import { fold, foldAll, isRepeat } from '../handoff/state.ts';
import type { Home } from '../home.ts';
import { within } from '../paths.ts';
import type { Db } from '../store/driver.ts';
import {
  addFile,
  addTurn,
  appendEvent,
  before,
  eventsOf,
  extended,
  type Span,
  turnAround,
  turnById,
  turnsByParent,
} from '../store/events.ts';
import { isForgotten } from '../store/meta.ts';
import { redact } from '../store/redact.ts';
import { type Session, sessionById } from '../store/sessions.ts';
import type { Entry, Event, Happening } from '../transcript/events.ts';
import { agentEdits } from '../transcript/files.ts';
import { realPath } from '../workspace/git.ts';
import { checkpoint } from './checkpoints.ts';
import { isExcluded } from './place.ts';

/** Inside a turn, context use is noted each time it has moved this many tokens. */
const CHART_STEP = 10_000;

/** Everything is refolded from `spans`. Only a rewind or a fork pays for this. */
function setHistory(db: Db, session: Session, spans: Span[]): void {
  session.spans = spans;
  session.state = foldAll(eventsOf(db, spans));
}

function rewind(db: Db, session: Session, parent: string): void {
  for (const turn of turnsByParent(db, parent)) {
    const spans = before(session.spans, turn);
    if (!spans) continue;
    const from = turn.session === session.id ? turn.seq : 0;
    db.run('DELETE FROM passages WHERE session = ? AND last >= ?', session.key, from);
    db.run('DELETE FROM files WHERE session = ? AND seq >= ?', session.key, from);
    db.run(
      "DELETE FROM saves WHERE session = ? AND kind = 'checkpoint' AND spans ->> '$[#-1].to' > ?",
      session.id,
      from,
    );
    session.cursor.reply = undefined;
    setHistory(db, session, spans);
    return;
  }
}

/** A turn that is stored already is a fork's copy of it, or this session's own after its file was replaced. */
function openTurn(db: Db, session: Session, turn: NonNullable<Entry['turn']>): void {
  const { cursor } = session;
  const stored = turnById(db, turn.id);
  const origin = stored && (stored.session === session.id ? session : sessionById(db, stored.session));
  cursor.muted = (turn.goesOn && cursor.muted) || (!stored && isForgotten(db, turn.id)) || undefined;
  cursor.copy = origin && { of: origin.id, until: origin.cursor.at ?? origin.activeAt };
  if (stored && origin && origin !== session) {
    const span = turnAround(db, origin, stored.seq);
    const shared = before(origin.spans, { session: origin.id, seq: Math.min(span.to, origin.cursor.next) });
    if (shared && !cursor.next) session.spans = shared;
  }
  if (stored || cursor.muted) return;
  if (turn.parent) rewind(db, session, turn.parent);
  addTurn(db, session.key, cursor.next, turn);
  if (turn.goesOn) return;
  cursor.turn = cursor.next;
  noteTurn(session.gauge);
}

/** Paths inside the worktree are stored relative to it, so that they hold in another clone. */
function relativeTo(session: Session, path: string, cwd: string = session.worktree): string {
  if (!isAbsolute(session.worktree)) return path.replace(`${session.worktree}\\`, '').replaceAll('\\', '/');
  const full = resolve(cwd, path);
  return within(session.worktree, full) ?? within(session.worktree, realPath(full)) ?? path;
}

function localised(home: Home, session: Session, happening: Happening, cwd?: string): Happening | undefined {
  if (happening.kind === 'edit') {
    const isPlan = /[\\/]\.claude[\\/](?:plans|projects)[\\/]/.test(happening.path);
    if (!happening.path || isPlan || isExcluded(home, resolve(cwd ?? session.worktree, happening.path)))
      return undefined;
    return { kind: 'edit', path: relativeTo(session, happening.path, cwd) };
  }
  if (happening.kind !== 'tool' || !happening.target || !isAbsolute(happening.target)) return happening;
  return {
    ...happening,
    target: isExcluded(home, happening.target)
      ? undefined
      : (within(session.worktree, happening.target) ?? happening.target),
  };
}

function append(db: Db, session: Session, event: Event): void {
  if (
    isRepeat(session.state, event) ||
    (session.cursor.forgetful && ['summary', 'recap', 'title'].includes(event.kind))
  )
    return;
  const { cursor } = session;
  const seq = cursor.next++;
  appendEvent(db, session.key, seq, event);
  session.spans = extended(session.spans, session.id, seq);
  if (event.kind === 'edit' && !session.state.files.includes(event.path)) addFile(db, session.key, event.path, seq);
  if (event.kind === 'compaction') noteCompaction(session.gauge, event);
  if (event.kind === 'reply' && cursor.reply?.text.endsWith(event.text)) cursor.reply = undefined;
  if (event.kind === 'said' && cursor.reply && event.at > cursor.reply.at) cursor.reply = undefined;
  if (seq === 0) [session.startedAt, session.activeAt] = [event.at, event.at];
  session.activeAt = Math.max(session.activeAt, event.at);
  const breakReason = fold(session.state, event);
  if (breakReason) checkpoint(db, session, breakReason, event.at);
}

export function recordHappenings(home: Home, session: Session, happenings: Happening[], cwd?: string): void {
  for (const raw of happenings) {
    const happening = localised(home, session, raw, cwd);
    if (happening) append(home.db, session, { at: session.cursor.at ?? session.activeAt, ...happening });
  }
}

/** A fork has taken over its origin's spans, and has yet to fold them. */
export function adoptHistory(db: Db, session: Session): void {
  if (!session.cursor.next && session.spans.length) setHistory(db, session, session.spans);
}

/** Applies one line of the transcript to the session, in place. Must run inside a transaction. */
export function recordEntry(home: Home, session: Session, entry: Entry): void {
  const { db } = home;
  const { cursor, gauge } = session;
  if (entry.disabled) Object.assign(cursor, { disabled: true, forgetful: true });
  if (cursor.disabled) return;
  if (entry.turn) openTurn(db, session, entry.turn);
  session.continues ??= entry.continues ?? null;
  if (entry.usage) noteUsage(gauge, entry.usage);
  cursor.scripted = (entry.scripted ?? cursor.scripted) || undefined;
  if (cursor.copy && (entry.at ?? 0) <= cursor.copy.until) return;
  if (entry.at) cursor.at = Math.max(entry.at, cursor.at ?? 0);
  const isHidden = cursor.muted || (entry.cwd && isExcluded(home, entry.cwd));
  if (isHidden) {
    cursor.forgetful = true;
    return;
  }

  const edits = entry.agent && session.transcript ? agentEdits(session.transcript, entry.agent) : [];
  const happenings = [...entry.happenings, ...edits];
  if (!happenings.length) return;
  adoptHistory(db, session);
  if (entry.branch && entry.branch !== 'HEAD' && entry.branch !== session.state.branch) {
    happenings.unshift({ kind: 'branch', name: redact(entry.branch).slice(0, 200) });
  }
  if (gauge.tokens && (entry.turn || Math.abs(gauge.tokens - (cursor.charted ?? 0)) > CHART_STEP)) {
    happenings.unshift({ kind: 'usage', tokens: gauge.tokens });
    cursor.charted = gauge.tokens;
  }
  recordHappenings(home, session, happenings, entry.cwd);
}
