import { existsSync, lstatSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { Fault, messageOf } from '../fault.ts';
import { dataFolder, SAVE_FOLDERS, within } from '../paths.ts';
import { redactAll } from '../store/redact.ts';
import { nameKey, type Save } from '../store/saves.ts';
import { gist } from '../text/clip.ts';
import { realPath } from '../workspace/git.ts';
import { parseJson, readText } from './formats/format.ts';
import { readStateJson, readStateMarkdown, writeState } from './formats/state-file.ts';

const MAX_BYTES = 512 * 1024;

const fileKey = (name: string): string => nameKey(name).replace(/[^\p{L}\p{N}\p{M}+#-]+/gu, '-');

/** A link could make us read or write outside the repository. */
const isInside = (worktree: string, path: string): boolean =>
  within(worktree, realPath(path)) !== undefined && !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();

/** Writes a named save into the repository, and returns the path. The same save always gives the same bytes. */
export function writeToRepository(worktree: string, save: Save, format: 'json' | 'md'): string {
  const folder = join(worktree, SAVE_FOLDERS[0]);
  const path = join(folder, `${fileKey(save.name ?? save.id)}.${format}`);
  if (!isInside(worktree, folder) || !isInside(worktree, path)) throw new Fault(`${path} is behind a symbolic link.`);
  if (realPath(folder) === realPath(dataFolder())) throw new Fault('This folder is not a repository of its own.');
  mkdirSync(folder, { recursive: true });
  writeFileSync(path, writeState(save, format));
  return path;
}

function saveIn(worktree: string, file: string, project: number | null): Save {
  const path = join(worktree, file);
  try {
    const text = readText(path, MAX_BYTES);
    const { at, notes } = redactAll(/\.json$/i.test(file) ? readStateJson(parseJson(text)) : readStateMarkdown(text));
    const { name } = parse(file);
    const unset = {
      key: 0,
      session: null,
      environment: null,
      branch: null,
      reason: null,
      replaced: false,
      shared: false,
      task: '',
      context: '',
      blockers: [],
      nextSteps: [],
      spans: [],
    };
    const author = `whoever committed ${gist(file, 120)} to the repository`;
    return {
      ...unset,
      id: file,
      project,
      kind: 'save',
      name,
      nameKey: nameKey(name),
      at: at ?? statSync(path).mtimeMs,
      title: gist(notes.summary ?? '', 60),
      author,
      notes,
    };
  } catch (error) {
    throw new Fault(`${file} cannot be read: ${messageOf(error)}`);
  }
}

/** The repository's save files whose names hold `words`. One that says what `own` says, or is older, is left out. */
export function repositorySaves(worktree: string, project: number | null, words: string, own?: Save): Save[] {
  const folders = SAVE_FOLDERS.filter(
    (folder) =>
      existsSync(join(worktree, folder)) &&
      isInside(worktree, join(worktree, folder)) &&
      statSync(join(worktree, folder)).isDirectory(),
  );
  const files = folders.flatMap((folder) =>
    readdirSync(join(worktree, folder), { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => `${folder}/${name}`),
  );
  const named = files.filter(
    (file) =>
      /\.(?:md|json)$/i.test(file) &&
      !/\/(?:config\.cache|sync|statusline)\.json$/.test(file) &&
      fileKey(parse(file).name).includes(fileKey(words)),
  );
  const whole = named.filter((file) => fileKey(parse(file).name) === fileKey(words));
  const isNews = (file: string): boolean => {
    const path = join(worktree, file);
    return (
      !own ||
      (whole.includes(file) &&
        statSync(path).mtimeMs > own.at &&
        readText(path, MAX_BYTES) !== writeState(own, /\.json$/i.test(file) ? 'json' : 'md'))
    );
  };
  const found = (whole.length ? whole : /[\p{L}\p{N}]/u.test(words) ? named : [])
    .filter(isNews)
    .slice(0, 10)
    .map((file) => saveIn(worktree, file, project));
  return whole.length
    ? found
        .sort((a, b) => b.at - a.at)
        .slice(0, 1)
        .map((save) => ({ ...save, nameKey: nameKey(words) }))
    : found;
}
