import { fold, newState } from '../handoff/state.ts';
import { eventLine } from '../search/open.ts';
import type { Db } from '../store/driver.ts';
import { eventsOf } from '../store/events.ts';
import type { Session } from '../store/sessions.ts';

export type Mark = { at: number; kind: 'break point' | 'warning' | 'compaction'; label: string };
export type Line = { seq: number; at: number; who: 'User' | 'Assistant' | 'action'; text: string };

const PAGE = 300;

/** Context use over a session's time, and what happened along the way. */
export function chartOf(
  db: Db,
  { spans, gauge, activeAt }: Session,
): { points: [at: number, tokens: number][]; marks: Mark[] } {
  const points: [number, number][] = [];
  const marks: Mark[] = gauge.warnings.map(({ at }) => ({ at, kind: 'warning', label: 'you were warned' }));
  const state = newState();
  for (const event of eventsOf(db, spans)) {
    const reason = fold(state, event);
    if (reason) marks.push({ at: event.at, kind: 'break point', label: reason });
    if (event.kind === 'usage') points.push([event.at, event.tokens]);
    if (event.kind !== 'compaction') continue;
    marks.push({ at: event.at, kind: 'compaction', label: event.automatic ? 'automatic' : '/compact' });
    if (event.before) points.push([event.at, event.before]);
  }
  if (gauge.tokens) points.push([activeAt, gauge.tokens]);
  return { points, marks };
}

/** A page of a session's history, from event `from`. `next` is where the following page starts. */
export function linesOf(db: Db, { id, spans, cursor }: Session, from: number): { lines: Line[]; next?: number } {
  const own = spans
    .filter((span) => span.session === id)
    .map((span) => ({ ...span, from: Math.max(span.from, from), to: Math.min(span.to, from + PAGE) }));
  const lines = eventsOf(db, own).flatMap((event): Line[] => {
    const { seq, at } = event;
    if (event.kind === 'said')
      return [{ seq, at, who: 'User', text: event.question ? `${event.question}\n→ ${event.text}` : event.text }];
    if (event.kind === 'reply') return [{ seq, at, who: 'Assistant', text: event.text }];
    const text = eventLine(event, 300);
    return text ? [{ seq, at, who: 'action', text }] : [];
  });
  return { lines, next: from + PAGE < cursor.next ? from + PAGE : undefined };
}
