import { basename } from 'node:path';
import { Fault } from '../fault.ts';
import type { Notes } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { MAX_CONTENT, remember } from '../memories/remember.ts';
import { within } from '../paths.ts';
import { indexSave } from '../search/passages.ts';
import type { Db } from '../store/driver.ts';
import { idRange, markForgotten, shortId } from '../store/meta.ts';
import { redactAll } from '../store/redact.ts';
import { latestSave, nameKey, type Save, saves } from '../store/saves.ts';
import { type Session, STANDING, sessionById, sessions } from '../store/sessions.ts';
import { clip, gist } from '../text/clip.ts';
import { ago, grouped } from '../text/time.ts';
import { currentBranch } from '../workspace/git.ts';
import { blankSession, capture, sourceOf } from './capture.ts';
import { pointIn } from './checkpoints.ts';
import type { Viewpoint } from './choose.ts';
import { assertRecorded, settle } from './place.ts';

const MAX_NAME = 120;
const MAX_NOTES = 200_000;

/** `earlier` is the save that held the name before. */
export type Saved = { save: Save; earlier?: Save };

/** `/ss` arguments: one word, or a first word with a hyphen, is a name and the rest a note. Anything else is all note. */
export function readSaveArguments(text: string): { name?: string; note?: string } {
  const trimmed = text.trim();
  const [first = ''] = trimmed.split(/\s/, 1);
  const rest = trimmed.slice(first.length).trim();
  const name = first.replace(/^(["'])(.+)\1$/, '$2').replace(/[:,]$/, '');
  const isName = name.length <= MAX_NAME && !name.includes('<private>') && (!rest || /[^"'-]-[^-]/.test(name));
  return isName ? { name: name || undefined, note: rest || undefined } : { note: trimmed };
}

/** Stores a save. It takes its name from any other in the project, which is kept as an earlier version. */
export function putSave(db: Db, draft: Omit<Save, 'key'>): Saved {
  const rival = draft.nameKey ? 'name_key = ? AND project IS ?' : 'name_key IS ? AND session = ?';
  const clause = `WHERE kind = 'save' AND NOT replaced AND ${rival}`;
  const [earlier] = draft.replaced
    ? []
    : saves.select(db, clause, draft.nameKey, draft.nameKey ? draft.project : draft.session);
  const isOlder = !!earlier && (earlier.at > draft.at || (earlier.at === draft.at && earlier.id > draft.id));
  if (earlier && !isOlder) {
    saves.update(db, earlier.key, { replaced: true });
    indexSave(db, { ...earlier, replaced: true });
  }
  const save = saves.insert(db, { ...draft, replaced: draft.replaced || isOlder });
  indexSave(db, save);
  return { save, earlier: draft.nameKey && !isOlder ? earlier : undefined };
}

/** The save that `/ss` made in this turn, which waits for the model's part. */
function awaitingNotes(db: Db, session: Session, name: string | undefined): Save | undefined {
  const save = latestSave(db, session.id);
  const isFresh =
    save && !save.replaced && !save.notes.summary && (save.spans.at(-1)?.to ?? 0) >= session.cursor.turn - 1;
  return isFresh && (!name || !save.nameKey || save.nameKey === nameKey(name)) ? save : undefined;
}

/** Each decision becomes a memory, about the files that it names, or else the save's. */
function keepDecisions(home: Home, view: Viewpoint, { id, notes }: Save): void {
  const all = notes.files ?? [];
  for (const content of notes.decisions?.filter((decision) => decision.trim()).slice(0, 50) ?? []) {
    const named = all.filter((path) => content.includes(basename(path)));
    remember(home, view, {
      content: clip(content, MAX_CONTENT),
      kind: 'decision',
      author: 'assistant',
      importance: 0.4,
      save: id,
      files: named.length ? named : all,
    });
  }
}

/** Saves the viewpoint's session as it stands, or the notes alone where there is no session. */
export function saveState(home: Home, view: Viewpoint, given: Notes & { name?: string }): Saved {
  const { db } = home;
  assertRecorded(home, view);
  if (JSON.stringify(given).length > MAX_NOTES)
    throw new Fault(`Nothing was saved: a save holds at most ${grouped(MAX_NOTES)} characters.`);
  const { name: rawName, ...notes } = redactAll(given);
  const name = rawName?.replace(/\s+/g, ' ').trim() || undefined;
  if (name && name.length > MAX_NAME) throw new Fault(`Nothing was saved: a name has at most ${MAX_NAME} characters.`);
  notes.files = notes.files?.map((path) => (/^(?:\/|\w:)/.test(path) && within(view.worktree, path)) || path);
  const open = sessionById(db, view.session);
  if (open) capture(home, sourceOf(open));
  const { project, worktree } = settle(db, view.worktree);

  return db.transaction(() => {
    const session = sessionById(db, view.session);
    if (!session?.spans.length && !session?.continues && !notes.note && !notes.summary)
      throw new Fault('There is nothing to save yet.');
    const begun = session && notes.summary ? awaitingNotes(db, session, name) : undefined;
    if (begun) db.run('DELETE FROM saves WHERE key = ?', begun.key);
    const point = pointIn(db, session ?? { ...blankSession('', project.key, worktree), key: 0 }, 'save', Date.now());
    const finalName = begun?.name ?? name ?? null;
    const saved = putSave(db, {
      ...point,
      id: begun?.id ?? point.id,
      at: Math.max(
        point.at,
        1 +
          (db.column<number>('SELECT max(at) FROM saves WHERE name_key = ?', finalName && nameKey(finalName))[0] ?? 0),
      ),
      session: session?.id ?? null,
      environment: view.environment ?? null,
      branch: point.branch ?? currentBranch(worktree) ?? null,
      name: finalName,
      nameKey: finalName && nameKey(finalName),
      title: point.title || gist(notes.note ?? notes.summary ?? '', 80),
      notes: { ...notes, note: notes.note ?? begun?.notes.note },
    });
    keepDecisions(home, view, saved.save);
    if (session)
      sessions.update(db, session.key, { standing: STANDING.work, gauge: { ...session.gauge, saveDue: undefined } });
    return saved;
  });
}

export function savedLine({ save, earlier }: Saved): string {
  const replaced = earlier
    ? ` It replaces the one from ${ago(earlier.at)}, which is kept as ${shortId(earlier.id)}.`
    : '';
  return `Saved "${save.name ?? gist(save.title, 60)}". /rs ${save.name ?? shortId(save.id)} restores it.${replaced}`;
}

/** Deletes the one save with exactly this name or id. A name takes its earlier versions with it. */
export function deleteSave(db: Db, view: Viewpoint, nameOrId: string): Save {
  return db.transaction(() => {
    const byName = saves.select(
      db,
      'WHERE name_key = ? AND (project IS ? OR project IS NULL) ORDER BY project IS NULL, replaced',
      nameKey(nameOrId),
      view.project?.key,
    );
    const byId = nameOrId.length >= 8 ? saves.select(db, 'WHERE id >= ? AND id < ?', ...idRange(nameOrId)) : [];
    const [target] = byName.length || byId.length > 1 ? byName : byId;
    if (!target)
      throw new Fault(`Nothing was deleted: no save here has exactly the name or id "${gist(nameOrId, 60)}".`);
    for (const { key, id } of byName.length ? byName.filter(({ project }) => project === target.project) : byId) {
      db.run('DELETE FROM saves WHERE key = ?', key);
      markForgotten(db, id);
    }
    return target;
  });
}
