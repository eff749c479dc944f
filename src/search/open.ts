import { Fault } from '../fault.ts';
import { frame } from '../handoff/render.ts';
import { memoryLine } from '../memories/digest.ts';
import { markRecalled } from '../memories/remember.ts';
import { byId, isSession } from '../sessions/restore.ts';
import type { Db } from '../store/driver.ts';
import { eventsOf, turnAround } from '../store/events.ts';
import { memoriesById } from '../store/memories.ts';
import { shortId } from '../store/meta.ts';
import type { Session } from '../store/sessions.ts';
import { clip, gist } from '../text/clip.ts';
import { isoDay } from '../text/time.ts';
import type { Numbered } from '../transcript/events.ts';

const AROUND = 60;
const BUDGET = 8_000;

/** An event as a line of a conversation, or nothing for one that is only bookkeeping. */
export function eventLine(event: Numbered, length: number): string {
  const quote = (text: string): string => clip(text, length).replaceAll('\n', '\n  ');
  switch (event.kind) {
    case 'said':
      return `User${event.question ? `, asked "${gist(event.question, 200)}"` : ''}: ${quote(event.text)}`;
    case 'reply':
      return `Assistant: ${quote(event.text)}`;
    case 'plan':
      return `Approved plan: ${quote(event.text)}`;
    case 'summary':
      return `The client's summary: ${quote(event.text)}`;
    case 'run':
      return `Ran: ${gist(event.command, 200)}`;
    case 'outcome':
      return event.failure ? `Failed: ${event.failure}` : '';
    case 'edit':
      return `Edited: ${event.path}`;
    case 'commit':
      return `Committed: ${event.subject}`;
    case 'pull-request':
      return `Pull request: ${event.url}`;
    default:
      return '';
  }
}

/** The events nearest to `seq` that fit, and the request that opened their turn. */
function turnsAround(db: Db, session: Session, seq: number): string {
  const within = (from: number, to: number): Numbered[] =>
    eventsOf(
      db,
      session.spans
        .filter((span) => span.session === session.id)
        .map((span) => ({ ...span, from: Math.max(span.from, from), to: Math.min(span.to, to) })),
    );
  const { from } = turnAround(db, session, seq);
  const opening = within(from, from + 4).filter(({ kind }) => kind === 'said' || kind === 'plan');
  const nearest = within(seq - AROUND, seq + AROUND).sort(
    (a, b) => Math.abs(a.seq - seq - 0.4) - Math.abs(b.seq - seq - 0.4),
  );
  const lines = new Map<number, string>();
  let left = BUDGET;
  for (const event of [...opening, ...nearest]) {
    const line = lines.has(event.seq) ? '' : eventLine(event, event.seq === seq ? BUDGET / 2 : BUDGET / 6);
    if (line.length > left) break;
    if (line) lines.set(event.seq, line);
    left -= line.length;
  }
  if (!lines.size) throw new Fault(`Session ${shortId(session.id)} has nothing at ${seq}.`);
  const ordered = [...lines].sort(([a], [b]) => a - b).map(([, line]) => line);
  return frame(
    [
      `## ${session.title} · ${isoDay(nearest[0]?.at ?? session.activeAt)} · /rs ${shortId(session.id)} restores it`,
      ...ordered,
    ].join('\n'),
  );
}

/** Opens a result: `ID@N` as the turns around that point, a memory in full. Undefined for anything else. */
export function openResult(db: Db, handle: string): string | undefined {
  const [, id = '', seq] = /^([\w-]{6,80})(?:@(\d{1,9}))?$/.exec(handle.trim()) ?? [];
  const [memory, another] = memoriesById(db, id);
  if (memory && !another) {
    markRecalled(db, [memory.id]);
    const details = [
      memory.tags.length && `Tags: ${memory.tags.join(', ')}`,
      memory.files.length && `Files: ${memory.files.join(', ')}`,
    ];
    return frame([memoryLine(memory, 60), memory.content, ...details].filter(Boolean).join('\n'));
  }
  const [target] = seq ? byId(db, id) : [];
  return target && isSession(target) ? turnsAround(db, target, Number(seq)) : undefined;
}
