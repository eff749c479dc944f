import type { Db } from '../store/driver.ts';
import { eventsOf } from '../store/events.ts';
import { addPassages, type Draft, type Passage } from '../store/passages.ts';
import { type Save, saves } from '../store/saves.ts';
import { type Session, sessions } from '../store/sessions.ts';
import type { Numbered } from '../transcript/events.ts';

// Stored passages are offsets into the text that these functions give: changing that text needs a migration.

/** About as much as the embedding model reads. */
const TALK_LENGTH = 900;
const WORK_LENGTH = 1_500;

type Line = { seq: number; at: number; text: string; opens?: boolean };

function talkOf(event: Numbered): string {
  if (event.kind === 'said') return event.question ? `${event.question} ${event.text}` : event.text;
  if (event.kind === 'commit') return `Committed: ${event.subject}`;
  return 'text' in event ? event.text : '';
}

function workOf(event: Numbered): string {
  switch (event.kind) {
    case 'run':
      return `$ ${event.command}`;
    case 'outcome':
      return event.failure ?? '';
    case 'edit':
      return `Edited ${event.path}`;
    case 'tool':
      return event.target ?? '';
    case 'pull-request':
      return event.url;
    case 'todo':
      return event.title ?? '';
    case 'branch':
      return event.name;
    default:
      return '';
  }
}

function linesOf(events: Numbered[], kind: 'talk' | 'work'): Line[] {
  const lines: Line[] = [];
  let opens = false;
  for (const event of events) {
    opens ||= event.kind === 'said' && event.how === 'typed';
    const text = kind === 'talk' ? talkOf(event) : workOf(event);
    if (!text) continue;
    lines.push({ seq: event.seq, at: event.at, text, opens });
    opens = false;
  }
  return lines;
}

/** Where to end a passage that may run to `limit`: at a line, else a sentence, else a word. */
function cutOf(text: string, start: number, limit: number): number {
  if (text.length <= limit) return text.length;
  const window = text.slice(start, limit);
  const ends = ['\n', '. ', '。', ' '].map((mark) => window.lastIndexOf(mark) + mark.length);
  return start + (ends.find((end) => end > window.length / 2) ?? window.length);
}

/** Packs consecutive lines into passages. None spans two turns. */
function pack(lines: Line[], kind: Passage['kind']): Draft[] {
  const size = kind === 'work' ? WORK_LENGTH : TALK_LENGTH;
  const drafts: Draft[] = [];
  for (const { seq, at, text, opens } of lines) {
    let start = 0;
    const open = opens ? undefined : drafts.at(-1);
    const room = open ? size - open.text.length - 1 : 0;
    if (open && (text.length <= room || room > size / 3)) {
      start = cutOf(text, 0, room);
      Object.assign(open, { last: seq, text: `${open.text}\n${text.slice(0, start)}` });
    }
    while (start < text.length) {
      const end = cutOf(text, start, start + size);
      drafts.push({ kind, first: seq, last: seq, start, at, text: text.slice(start, end) });
      start = end;
    }
  }
  return drafts;
}

/** Makes a session's events searchable, from where that was last done up to event `to`. */
export function indexSession(db: Db, session: Session, to: number): void {
  const { indexed } = session.cursor;
  for (const span of session.spans.filter((own) => own.session === session.id && own.to > indexed && own.from < to)) {
    const events = eventsOf(db, [{ ...span, from: Math.max(span.from, indexed), to: Math.min(span.to, to) }]);
    addPassages(db, { session: session.key }, [
      ...pack(linesOf(events, 'talk'), 'talk'),
      ...pack(linesOf(events, 'work'), 'work'),
    ]);
  }
  session.cursor.indexed = Math.max(indexed, to);
}

const openItems = ({ blockers, nextSteps }: Session): Partial<Record<Passage['kind'], string>> => ({
  blockers: blockers.join('\n'),
  next_steps: nextSteps.join('\n'),
});

/** Indexes a session's blockers and next steps as they are now. */
export function indexOutline(db: Db, session: Session): void {
  db.run("DELETE FROM passages WHERE session = ? AND last = 0 AND kind NOT IN ('talk', 'work')", session.key);
  const drafts = Object.entries(openItems(session)).flatMap(([kind, text]) =>
    draftsOf(kind as Passage['kind'], text, session.activeAt),
  );
  addPassages(db, { session: session.key }, drafts);
}

function fieldsOf(save: Save): Partial<Record<Passage['kind'], string>> {
  const { note, summary, decisions = [], pending = [], files = [], tags = [] } = save.notes;
  const joined = (...parts: (string | null | undefined)[]): string => [...new Set(parts.filter(Boolean))].join('\n');
  return {
    task: joined(save.name, note, save.title, save.task),
    context: joined(summary ?? save.context),
    decisions: joined(...decisions),
    blockers: joined(...save.blockers),
    next_steps: joined(...pending, ...save.nextSteps),
    work: joined(...files, ...tags),
  };
}

export const draftsOf = (kind: Passage['kind'], text: string, at: number): Draft[] =>
  pack([{ seq: 0, at, text }], kind);

/** A session's checkpoints and snapshots only repeat it, and a replaced save its successor, so search leaves those out. */
export function indexSave(db: Db, save: Save): void {
  db.run('DELETE FROM passages WHERE save = ?', save.key);
  if ((save.kind !== 'save' && save.session) || save.replaced) return;
  const drafts = Object.entries(fieldsOf(save)).flatMap(([kind, text]) =>
    draftsOf(kind as Passage['kind'], text, save.at),
  );
  addPassages(db, { save: save.key }, drafts);
}

function sourceOf(db: Db, passage: Passage): string {
  if (passage.memory)
    return db.column<string>('SELECT content || char(10) || tags FROM memories WHERE key = ?', passage.memory)[0] ?? '';
  const [save] = passage.save ? saves.select(db, 'WHERE key = ?', passage.save) : [];
  if (save) return fieldsOf(save)[passage.kind] ?? '';
  if (passage.kind !== 'talk' && passage.kind !== 'work')
    return sessions.select(db, 'WHERE key = ?', passage.session).map(openItems)[0]?.[passage.kind] ?? '';
  const [session = ''] = db.column<string>('SELECT id FROM sessions WHERE key = ?', passage.session);
  const events = eventsOf(db, [{ session, from: passage.first, to: passage.last + 1 }]);
  return linesOf(events, passage.kind as 'talk' | 'work')
    .map((line) => line.text)
    .join('\n');
}

export const textOfPassage = (db: Db, passage: Passage): string =>
  sourceOf(db, passage).slice(passage.start, passage.start + passage.length);
