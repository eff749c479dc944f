import { basename } from 'node:path';
import { Fault } from '../fault.ts';
import type { Notes } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { MAX_CONTENT, remember } from '../memories/remember.ts';
import { within } from '../paths.ts';
import { indexSave } from '../search/passages.ts';
import type { Db } from '../store/driver.ts';
import { idRange, newId, shortId } from '../store/meta.ts';
import { redactAll } from '../store/redact.ts';
import { latestSave, nameKey, type Save, saveNamed, saves } from '../store/saves.ts';
import { type Session, STANDING, sessionById, sessions } from '../store/sessions.ts';
import { syncSoon } from '../sync/trigger.ts';
import { clip, gist } from '../text/clip.ts';
import { ago, grouped } from '../text/time.ts';
import { currentBranch } from '../workspace/git.ts';
import { blankSession, capture, sourceOf } from './capture.ts';
import { pointIn } from './checkpoints.ts';
import type { Viewpoint } from './choose.ts';
import { assertRecorded, settle } from './place.ts';
import { eraseSaves, setReplaced, versionsOf, withEarlierVersions } from './versions.ts';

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

/** Stores a save. The newest under a name is the current one, and the others are kept as its earlier versions. */
export function putSave(db: Db, draft: Omit<Save, 'key'>): Saved {
  const [earlier] = versionsOf(db, draft);
  const isOlder = !!earlier && (earlier.at > draft.at || (earlier.at === draft.at && earlier.id > draft.id));
  const save = saves.insert(db, { ...draft, replaced: isOlder });
  indexSave(db, save);
  if (earlier && !isOlder) setReplaced(db, earlier, true);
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

/** A new version of a shared save is shared if the user shared one before, or restored it. A teammate's choice of name never publishes anything. */
const staysShared = (db: Db, draft: Omit<Save, 'key'>, session: Session | undefined): boolean =>
  versionsOf(db, draft, 50).some(
    ({ id, shared, author }) => shared && (!author || session?.cursor.shown?.includes(id)),
  );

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

  const result = db.transaction(() => {
    const session = sessionById(db, view.session);
    if (!session?.spans.length && !session?.continues && !notes.note && !notes.summary)
      throw new Fault('There is nothing to save yet.');
    const begun = session && notes.summary ? awaitingNotes(db, session, name) : undefined;
    const sent =
      begun &&
      db.get<{ dirty: number; version: number }>('DELETE FROM saves WHERE key = ? RETURNING dirty, version', begun.key);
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
      shared:
        begun?.shared ??
        (!!finalName &&
          staysShared(db, { ...point, environment: view.environment ?? null, nameKey: nameKey(finalName) }, session)),
      environment: view.environment ?? null,
      branch: point.branch ?? currentBranch(worktree) ?? null,
      name: finalName,
      nameKey: finalName && nameKey(finalName),
      title: point.title || gist(notes.note ?? notes.summary ?? '', 80),
      notes: { ...notes, note: notes.note ?? begun?.notes.note },
    });
    if (sent)
      db.run('UPDATE saves SET dirty = ?, version = ? WHERE key = ?', sent.dirty + 1, sent.version, saved.save.key);
    keepDecisions(home, view, saved.save);
    if (session)
      sessions.update(db, session.key, { standing: STANDING.work, gauge: { ...session.gauge, saveDue: undefined } });
    return saved;
  });
  syncSoon(home);
  return result;
}

/** Stores changed notes as the save's newest version. */
export function editSave(home: Home, { key, ...save }: Save, changes: Notes): Save {
  const { db } = home;
  const notes = { ...save.notes, ...redactAll(changes) };
  const edited = db.transaction(() => {
    const at = Math.max(Date.now(), 1 + (versionsOf(db, save)[0]?.at ?? 0));
    // With neither a name nor a session it has no versions, so the edit takes its place.
    if (!save.nameKey && !save.session) eraseSaves(db, [{ ...save, key }]);
    return putSave(db, { ...save, id: newId(db), at, notes, author: null }).save;
  });
  syncSoon(home);
  return edited;
}

export function savedLine({ save, earlier }: Saved): string {
  const replaced = earlier
    ? ` It replaces the one from ${ago(earlier.at)}, which is kept as ${shortId(earlier.id)}.`
    : '';
  return `Saved "${save.name ?? gist(save.title, 60)}". /rs ${save.name ?? shortId(save.id)} restores it.${replaced}${save.shared ? ' It is shared with the team.' : ''}`;
}

/** Deletes the one save with exactly this name or id. A name takes its earlier versions with it. */
export function deleteSave(home: Home, view: Viewpoint, nameOrId: string): Save {
  const { db } = home;
  const byId = nameOrId.length >= 8 ? saves.select(db, 'WHERE id >= ? AND id < ?', ...idRange(nameOrId)) : [];
  const target = saveNamed(db, view, nameOrId) ?? (byId.length === 1 ? byId[0] : undefined);
  if (!target) throw new Fault(`Nothing was deleted: no save here has exactly the name or id "${gist(nameOrId, 60)}".`);
  db.transaction(() => eraseSaves(db, withEarlierVersions(db, target)));
  syncSoon(home);
  return target;
}
