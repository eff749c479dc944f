import { foldAll, outline } from '../handoff/state.ts';
import { indexSave, indexSession } from '../search/passages.ts';
import { stemOf, stemsOf, wordsOf } from '../search/terms.ts';
import { commitSession } from '../sessions/capture.ts';
import type { Db } from '../store/driver.ts';
import { eventsOf, type Span } from '../store/events.ts';
import { mapStrings } from '../store/redact.ts';
import { saves } from '../store/saves.ts';
import { type Session, sessions } from '../store/sessions.ts';

export const FORGOTTEN = '[forgotten]';

/** The sessions or saves whose history includes a given session's events. */
export const QUOTING = `WHERE instr(spans, '"' || ? || '"')`;

export type Scrub = (text: string) => string;

/** Blanks each sentence that holds `content`, or at least `share` of its words. */
export function scrubber(content: string, share: number): Scrub {
  const stems = [...stemsOf(content)];
  const needed = share < 0.5 ? 1 : Math.max(3, Math.ceil(share * stems.length));
  const isMention = (sentence: string): boolean => {
    const lower = sentence.toLowerCase();
    const candidates = stems.filter((stem) => lower.includes(stem));
    const words = candidates.length >= needed ? new Set(wordsOf(sentence, sentence.length).map(stemOf)) : undefined;
    return !!words && candidates.filter((stem) => words.has(stem)).length >= needed;
  };
  // A word or two, such as "use pnpm", is ordinary language elsewhere.
  const verbatim: Scrub = (text) => (content.length >= 12 ? text.replaceAll(content, FORGOTTEN) : text);
  return (text) =>
    verbatim(text)
      .split(/(?<=[.!?] |[。！？\n])/)
      .map((sentence) => (isMention(sentence) ? `${FORGOTTEN} ` : sentence))
      .join('');
}

/** Rewrites the text of a span's events in place. Returns whether any changed. */
export function scrubEvents(db: Db, session: Session, span: Span, scrub: Scrub, kinds?: string[]): boolean {
  let changed = false;
  for (const { seq, kind, ...body } of eventsOf(db, [span])) {
    if (kinds && !kinds.includes(kind)) continue;
    const scrubbed = JSON.stringify(
      mapStrings(body, (text, field) => (['how', 'status', 'id'].includes(field) ? text : scrub(text))),
    );
    if (scrubbed === JSON.stringify(body)) continue;
    db.run('UPDATE events SET body = ? WHERE session = ? AND seq = ?', scrubbed, session.key, seq);
    changed = true;
  }
  return changed;
}

/** Derives afresh everything that quotes a session's events: its state, its forks', their saves and their passages. */
export function rederive(db: Db, id: string): void {
  for (const session of sessions.select(db, QUOTING, id)) {
    const events = eventsOf(db, session.spans);
    session.state = foldAll(events);
    db.run('DELETE FROM passages WHERE session = ?', session.key);
    const edited = JSON.stringify(events.flatMap((event) => (event.kind === 'edit' ? event.path : [])));
    db.run('DELETE FROM files WHERE session = ? AND path NOT IN (SELECT value FROM json_each(?))', session.key, edited);
    session.cursor.indexed = 0;
    indexSession(db, session, session.cursor.next);
    commitSession(db, session, true);
  }
  for (const save of saves.select(db, QUOTING, id)) {
    const state = foldAll(eventsOf(db, save.spans));
    const changes = {
      ...outline(state),
      reason: save.kind === 'checkpoint' ? (state.breakPoint?.reason ?? null) : save.reason,
    };
    saves.update(db, save.key, changes);
    indexSave(db, { ...save, ...changes });
  }
}

export function scrubSaves(db: Db, project: number | null, scrub: Scrub): void {
  for (const save of saves.select(db, "WHERE (project = ? OR ? IS NULL) AND notes <> '{}'", project, project)) {
    const before = { notes: save.notes, title: save.title };
    const after = mapStrings(before, scrub);
    if (JSON.stringify(after) === JSON.stringify(before)) continue;
    saves.update(db, save.key, after);
    indexSave(db, { ...save, ...after });
  }
}
