import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Fault } from '../fault.ts';
import { clientFolder, expandHome } from '../paths.ts';
import { fields, string } from '../transcript/fields.ts';
import { parseJson, readText } from './formats/format.ts';

/** `isNamed`: the user gave this very path, so not recognising it is an error. */
export type Source = { path: string; bytes: number; isNamed?: boolean };

const READABLE = /\.(?:jsonl|json|db|sqlite3?|md)$/i;
const NEVER_ENTERED = /^(?:node_modules|\.git|tool-results)$/;

const folderFrom = (variable: string | undefined, ...fallback: string[]): string =>
  variable ? expandHome(variable) : join(homedir(), ...fallback);

export const transcriptFolders = (): string[] => [
  join(clientFolder(), 'projects'),
  join(folderFrom(process.env.CODEX_HOME, '.codex'), 'sessions'),
];

function settingIn(path: string, name: string): string | undefined {
  try {
    return string(fields(parseJson(readText(path)))[name]) || undefined;
  } catch {
    return undefined;
  }
}

/** Where each tool keeps its history. */
function usualPlaces(): string[] {
  const { CLAUDE_STATES_DIR, CONTEXTOS_HOME, CLAUDE_MEM_DATA_DIR, CODEX_HOME } = process.env;
  const claudeMem =
    CLAUDE_MEM_DATA_DIR ?? settingIn(join(homedir(), '.claude-mem', 'settings.json'), 'CLAUDE_MEM_DATA_DIR');
  const memory = settingIn(join(clientFolder(), 'settings.json'), 'autoMemoryDirectory');
  return [
    ...transcriptFolders(),
    ...(memory ? [expandHome(memory)] : []),
    join(folderFrom(CODEX_HOME, '.codex'), 'archived_sessions'),
    join(homedir(), '.claude-states'),
    folderFrom(CLAUDE_STATES_DIR, '.claude-states'),
    folderFrom(CONTEXTOS_HOME, '.contextos'),
    join(folderFrom(claudeMem, '.claude-mem'), 'claude-mem.db'),
  ];
}

function filesIn(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true }).flatMap((entry) => {
    if (entry.isDirectory()) return NEVER_ENTERED.test(entry.name) ? [] : filesIn(join(path, entry.name));
    return READABLE.test(entry.name) ? join(path, entry.name) : [];
  });
}

export const isUrl = (path: string): boolean => /^https?:\/\//i.test(path);

/**
 * With no paths, what is on this machine. Transcripts come first, since other formats find their projects by them,
 * and oldest first, so that a fork comes after its origin.
 */
export function findSources(paths: string[]): Source[] {
  const roots = paths.length
    ? paths.filter((path) => !isUrl(path)).map((path) => resolve(path))
    : usualPlaces().filter(existsSync);
  const absent = roots.find((path) => !existsSync(path));
  if (absent) throw new Fault(`${absent} does not exist.`);
  const files = [...new Set(roots.flatMap(filesIn))].map((path) => ({
    path,
    stats: statSync(path, { throwIfNoEntry: false }),
  }));
  files.sort(
    (a, b) =>
      Number(/\.jsonl$/i.test(b.path)) - Number(/\.jsonl$/i.test(a.path)) ||
      (a.stats?.birthtimeMs ?? 0) - (b.stats?.birthtimeMs ?? 0),
  );
  const named = new Set(paths.length ? roots : []);
  return [
    ...files.map(({ path, stats }) => ({ path, bytes: stats?.size ?? 0, isNamed: named.has(path) })),
    ...paths.filter(isUrl).map((path) => ({ path, bytes: 1, isNamed: true })),
  ];
}
