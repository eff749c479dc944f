import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fitting, listed } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { clientFolder } from '../paths.ts';
import { stemsOf } from '../search/terms.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { isCurrent, type Memory, memories } from '../store/memories.ts';
import { shortId } from '../store/meta.ts';
import { gist } from '../text/clip.ts';
import { ago } from '../text/time.ts';
import { gitFolder } from '../workspace/git.ts';
import { skillName } from './remember.ts';

export const MEMORY_BUDGET = 1_500;
/** The author of what was imported from the client's own memory files, which the client already loads. */
export const CLIENT_MEMORY = 'Claude Code memory';
/** A memory of this importance or less is only found by search. */
export const BACKGROUND = 0.2;
const MAX_FILE = 200_000;

/** Current memories that hold here. `rest` is constant SQL. */
export function memoriesHere(
  { db, config }: Home,
  view: Viewpoint,
  rest: string,
  ...values: (string | number)[]
): Memory[] {
  const here = '(project = ? OR project IS NULL) AND (environment IS ? OR environment IS NULL)';
  return memories.select(
    db,
    `WHERE ${here} AND ${isCurrent(config.decay_days)} ${rest}`,
    view.project?.key,
    view.environment,
    ...values,
  );
}

/** The client's name for a repository's folder under `projects/`. */
export const clientSlug = (path: string): string => path.replace(/[^A-Za-z0-9]/g, '-');

/** The lines that the client puts into every session by itself. */
function clientLines(worktree: string): string[] {
  const main = /^(.*)[\\/]\.git[\\/]worktrees[\\/]/.exec(gitFolder(worktree) ?? '')?.[1] ?? worktree;
  const read = (path: string): string[] =>
    existsSync(path) && statSync(path).isFile() && statSync(path).size < MAX_FILE
      ? readFileSync(path, 'utf8').split('\n')
      : [];
  const instructions = [
    join(worktree, 'CLAUDE.md'),
    join(worktree, 'CLAUDE.local.md'),
    join(worktree, '.claude', 'CLAUDE.md'),
    join(dirname(worktree), 'CLAUDE.md'),
    join(clientFolder(), 'CLAUDE.md'),
  ];
  return [
    ...instructions.flatMap(read),
    ...read(join(clientFolder(), 'projects', clientSlug(main), 'memory', 'MEMORY.md')).slice(0, 200),
  ];
}

/** Whether one of the lines, already in lower case, has nearly all of the memory's words. */
function isKnown(memory: Memory, lines: string[]): boolean {
  const stems = [...stemsOf(memory.content.slice(0, 300))];
  return (
    stems.length > 0 && lines.some((line) => stems.filter((stem) => line.includes(stem)).length >= 0.85 * stems.length)
  );
}

export function memoryLine(memory: Memory, length = 220): string {
  const { kind, doneAt, id, author, createdAt } = memory;
  const label = kind === 'todo' ? `[${doneAt ? 'x' : ' '}]` : `${kind[0]?.toUpperCase()}${kind.slice(1)}:`;
  return `- ${label} ${gist(memory.content.replace(/^Skill: /, ''), length)} (${shortId(id)}, ${author}, ${ago(createdAt)})`;
}

/** What a session should know of the project's memory, less what `known` or the client's files already say. */
export function memoryDigest(
  home: Home,
  view: Viewpoint,
  known: string,
  budget: number = MEMORY_BUDGET,
): { lines: string[]; ids: string[] } {
  if (!home.db.get('SELECT 1 FROM memories WHERE project = ? OR project IS NULL', view.project?.key))
    return { lines: [], ids: [] };
  const top = (condition: string): Memory[] =>
    memoriesHere(
      home,
      view,
      `AND ${condition} AND (pinned OR importance > ${BACKGROUND}) AND done_at IS NULL AND author <> ? ORDER BY importance DESC, created_at DESC LIMIT 8`,
      CLIENT_MEMORY,
    );
  const said = [...clientLines(view.worktree), ...known.split('\n')]
    .filter((line) => line.length > 8)
    .map((line) => line.toLowerCase());
  const fresh = (condition: string): Memory[] => top(condition).filter((memory) => !isKnown(memory, said));
  const kinds = ['todo', 'decision', 'gotcha'].map((kind) => fresh(`kind = '${kind}' AND NOT pinned`));
  // Taken in turns, so that many todos cannot crowd the decisions out.
  const inTurns = Array.from({ length: 8 }, (_, index) => kinds.flatMap((list) => list[index] ?? [])).flat();
  // An environment's pinned knowledge comes with its rules.
  const wanted = [...fresh("pinned AND kind <> 'skill' AND environment IS NULL"), ...inTurns];
  const heading = '## Project memory';
  const skills = listed('Skills (recall gives their steps)', top("kind = 'skill'").map(skillName), budget / 6);
  const chosen = new Set(
    fitting(
      wanted.map((memory) => memoryLine(memory)),
      budget - heading.length - skills.join('').length - 2,
    ),
  );
  const shown = wanted.filter((memory) => chosen.has(memoryLine(memory))).sort((a, b) => b.kind.localeCompare(a.kind));
  const lines = [...shown.map((memory) => memoryLine(memory)), ...skills];
  return { lines: lines.length ? [heading, ...lines] : [], ids: shown.map(({ id }) => id) };
}
