import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { draftsOf } from '../search/passages.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { assertRecorded, settle } from '../sessions/place.ts';
import type { Db } from '../store/driver.ts';
import { type Memory, memories, memoriesById } from '../store/memories.ts';
import { newId } from '../store/meta.ts';
import { addPassages } from '../store/passages.ts';
import { redact } from '../store/redact.ts';
import { gist } from '../text/clip.ts';
import { grouped } from '../text/time.ts';
import { currentBranch } from '../workspace/git.ts';

export const MAX_CONTENT = 20_000;
const MAX_TAGS = 30;

export type Scope = 'project' | 'environment' | 'everywhere';
export type NewMemory = Pick<Memory, 'content' | 'kind' | 'author'> &
  Partial<Pick<Memory, 'tags' | 'files' | 'importance' | 'decayDays' | 'save' | 'pinned'>> & { scope?: Scope };
export type Remembered = { memory: Memory; isNew: boolean };

export function contentKey(content: string): string {
  const plain = content
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[.!。]$/, '');
  return process.getBuiltinModule('node:crypto').hash('sha1', plain).slice(0, 20);
}

function cleanContent(raw: string): string {
  if (raw.length > MAX_CONTENT)
    throw new Fault(`Nothing was stored: a memory holds at most ${grouped(MAX_CONTENT)} characters.`);
  const content = redact(raw).trim();
  if (!content) throw new Fault('Nothing was stored: the memory is empty, or all private.');
  return content;
}

export const cleanTags = (tags: string[]): string[] =>
  [...new Set(tags.flatMap((tag) => redact(tag).split(',')).map((tag) => gist(tag, 60).toLowerCase()))]
    .filter(Boolean)
    .slice(0, MAX_TAGS);

export function indexMemory(
  db: Db,
  { key, content, tags, createdAt }: Pick<Memory, 'key' | 'content' | 'tags' | 'createdAt'>,
  isNew = false,
): void {
  if (!isNew) db.run('DELETE FROM passages WHERE memory = ?', key);
  addPassages(
    db,
    { memory: key },
    draftsOf('memory', tags.length ? `${content}\n${JSON.stringify(tags)}` : content, createdAt),
  );
}

export function blankMemory(
  id: string,
  kind: Memory['kind'],
  content: string,
  author: string,
  at: number,
): Omit<Memory, 'key'> {
  const unset = {
    project: null,
    environment: null,
    decayDays: null,
    session: null,
    save: null,
    branch: null,
    doneAt: null,
    archivedAt: null,
    supersededBy: null,
  };
  const importance = kind === 'skill' ? 0.8 : 0.5;
  return {
    id,
    kind,
    content,
    contentKey: contentKey(content),
    author,
    tags: [],
    files: [],
    importance,
    pinned: false,
    shared: false,
    createdAt: at,
    updatedAt: at,
    recalledAt: at,
    ...unset,
  };
}

function change(db: Db, memory: Memory, changes: Partial<Memory>): Memory {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  const applied = { ...Object.fromEntries(given), updatedAt: Math.max(Date.now(), memory.updatedAt + 1) };
  memories.update(db, memory.key, applied);
  const changed = { ...memory, ...applied };
  if (changed.content !== memory.content || `${changed.tags}` !== `${memory.tags}`) indexMemory(db, changed);
  return changed;
}

/** Saying the same thing again makes no second memory: it refreshes the first. */
export function remember(home: Home, view: Viewpoint, { scope = 'project', ...given }: NewMemory): Remembered {
  const { db } = home;
  assertRecorded(home, view);
  if (scope === 'environment' && !view.environment) throw new Fault('Nothing was stored: no environment is loaded.');
  const blank = blankMemory(newId(db), given.kind, cleanContent(given.content), given.author, Date.now());
  const project = scope === 'project' ? settle(db, view.worktree).project.key : null;
  const environment = scope === 'everywhere' ? null : (view.environment ?? null);
  const [tags, files] = [
    cleanTags(given.tags ?? []),
    (given.files ?? []).slice(0, 50).map((path) => gist(redact(path), 400)),
  ];

  return db.transaction(() => {
    const [same] = memories.select(
      db,
      'WHERE content_key = ? AND project IS ? AND environment IS ?',
      blank.contentKey,
      project,
      environment,
    );
    // A save repeats the decisions of the one before, and must not bring back one that was since overruled.
    if (same && given.save) return { memory: same, isNew: false };
    const chosen = { importance: given.importance, decayDays: given.decayDays, pinned: given.pinned };
    const place = {
      project,
      environment,
      session: view.session ?? null,
      save: given.save ?? null,
      branch: currentBranch(view.worktree) ?? null,
    };
    const memory = same ?? memories.insert(db, { ...blank, ...place, tags, files });
    if (!same) indexMemory(db, memory);
    const revived = {
      recalledAt: Date.now(),
      archivedAt: null,
      supersededBy: null,
      doneAt: null,
      kind: given.kind === 'note' ? undefined : given.kind,
    };
    return {
      memory: change(db, memory, { ...chosen, ...revived, tags: cleanTags([...memory.tags, ...tags]) }),
      isNew: !same,
    };
  });
}

export const skillText = (name: string, steps: string, outcome: string): string =>
  `Skill: ${name.trim()}\n\nSteps:\n${steps.trim()}\n\nOutcome: ${outcome.trim()}`;
export const skillName = ({ content }: Pick<Memory, 'content'>): string =>
  gist(content.split('\n', 1)[0]?.replace('Skill: ', '') ?? '', 60);

export function memoryById(db: Db, id: string): Memory {
  const [memory, another] = memoriesById(db, id);
  if (!memory || another)
    throw new Fault(`${another ? 'More than one' : 'No'} memory has an id that starts with "${gist(id, 40)}".`);
  return memory;
}

export type MemoryEdit = Partial<
  Pick<Memory, 'content' | 'kind' | 'tags' | 'importance' | 'pinned' | 'decayDays' | 'supersededBy'>
> & { done?: boolean; archived?: boolean };

export function updateMemory(db: Db, id: string, { done, archived, ...edit }: MemoryEdit): Memory {
  if ([done, archived, ...Object.values(edit)].every((value) => value === undefined))
    throw new Fault('Nothing to change was given.');
  return db.transaction(() => {
    const memory = memoryById(db, id);
    const content = edit.content === undefined ? undefined : cleanContent(edit.content);
    const successor = edit.supersededBy ? memoryById(db, edit.supersededBy).id : undefined;
    if (successor === memory.id) throw new Fault('A memory cannot supersede itself.');
    const stamp = (flag?: boolean): number | null | undefined =>
      flag === undefined ? undefined : flag ? Date.now() : null;
    return change(db, memory, {
      ...edit,
      content,
      contentKey: content && contentKey(content),
      tags: edit.tags && cleanTags(edit.tags),
      supersededBy: archived === false ? null : successor,
      doneAt: stamp(done),
      archivedAt: stamp(archived),
      recalledAt: Date.now(),
    });
  });
}

/** Restarts the decay clock. Being listed does not count. For a shared memory it stays local: sending it would make the reader its writer. */
export function markRecalled(db: Db, ids: string[]): void {
  if (ids.length)
    db.run(
      'UPDATE memories SET recalled_at = ?, dirty = dirty + (NOT shared) WHERE id IN (SELECT value FROM json_each(?))',
      Date.now(),
      JSON.stringify(ids),
    );
}
