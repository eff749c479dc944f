import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { CLIENT_MEMORY, clientSlug } from '../../memories/digest.ts';
import { MAX_CONTENT } from '../../memories/remember.ts';
import { clip } from '../../text/clip.ts';
import { fields } from '../../transcript/fields.ts';
import { identify } from '../../transcript/files.ts';
import type { Draft } from '../records.ts';
import { idFor, madeAt, optional, projectAt, type Reading, readText } from './format.ts';
import { frontMatter } from './state-file.ts';

const POINTER = /^\s*[-*]\s+\[[^\]]*\]\([^)]*\.md\)/;

/** The folder's name is a lossy form of a path, so it is compared with paths that we know, never decoded. */
function folderOf({ home, path }: Reading): string | undefined {
  const beside = dirname(dirname(path));
  const known = home.db
    .column<string>('SELECT path FROM places')
    .find((place) => clientSlug(place) === basename(beside));
  const transcripts =
    known || !existsSync(beside)
      ? []
      : readdirSync(beside)
          .filter((name) => name.endsWith('.jsonl'))
          .slice(0, 5);
  return (
    known ?? transcripts.map((name) => identify(join(beside, name))).find((header) => typeof header === 'object')?.cwd
  );
}

/** One of Claude Code's own memory files. Of its index, only what is not a pointer to another. */
export function* readClaudeMemory(reading: Reading): Generator<Draft> {
  const { home, path } = reading;
  const { head, body } = frontMatter(readText(path, 1024 * 1024));
  const lines = body.split('\n').filter((line) => basename(path) !== 'MEMORY.md' || !POINTER.test(line));
  const said = lines.some((line) => line.trim() && !line.startsWith('#')) ? lines.join('\n').trim() : '';
  const content = [optional(head, 'description'), said].filter(Boolean).join('\n\n');
  const [folder, slug] = [folderOf(reading), basename(dirname(dirname(path)))];
  const project = folder ? projectAt(home, folder) : { id: idFor('folder', slug), name: slug };
  const isExcluded = home.config.exclude.some((excluded) => `${slug}-`.startsWith(`${clientSlug(excluded)}-`));
  if (!content || !project || isExcluded) return;
  const tags = [optional(head, 'type') ?? optional(fields(head.metadata), 'type') ?? []].flat();
  const times = madeAt(Math.round(statSync(path).mtimeMs));
  yield {
    type: 'memory',
    id: idFor(CLIENT_MEMORY, slug, basename(path)),
    project,
    kind: 'note',
    content: clip(content, MAX_CONTENT),
    tags,
    author: CLIENT_MEMORY,
    ...times,
  };
}
