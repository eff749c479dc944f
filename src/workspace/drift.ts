import { existsSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { listed } from '../handoff/render.ts';
import { redact } from '../store/redact.ts';
import { gist } from '../text/clip.ts';
import { count } from '../text/time.ts';
import { currentBranch, git, gitFolder, withoutFilters } from './git.ts';

/** The work as it was left. */
export type Past = { at: number; branch?: string; files: string[]; worktree?: string };

/** `changes` is empty when the worktree is as it was left; `standing` describes it either way. */
export type Drift = { changes: string[]; standing: string[] };

/** Git gets this long in all. What it cannot answer in time is left out. */
const PATIENCE_MS = 300;
const MAX_COMMITS = 50;

type Ask = (...args: string[]) => string | undefined;

function commitsSince(ask: Ask, past: Past, isSameWorktree: boolean): { count: number; files: Set<string> } {
  const after = Math.ceil(past.at / 1000);
  // The reflog also knows of commits that were made earlier and pulled since.
  const range = isSameWorktree ? `HEAD@{${new Date(after * 1000).toISOString()}}..HEAD` : `--since=${after}`;
  const lines =
    ask('log', `-${MAX_COMMITS}`, '--format=%x00', '--name-only', '--no-renames', range, '--')?.split('\n') ?? [];
  return { count: lines.filter((line) => line === '\0').length, files: new Set(lines) };
}

function branchChange(ask: Ask, was: string, now: string | undefined): string {
  const [ahead, behind] =
    ask('rev-list', '--left-right', '--count', `refs/heads/${was}...HEAD`, '--')?.split('\t').map(Number) ?? [];
  const exists = ahead !== undefined || ask('for-each-ref', `refs/heads/${was}`) !== '';
  const fate = !exists
    ? `, and ${was} no longer exists`
    : ahead === 0 && behind !== undefined
      ? `, which contains all of ${was}`
      : '';
  return `${now ? `the branch is now ${now}` : 'HEAD is now detached'}${fate}`;
}

/** Compares the worktree as it is now with the work as it was left. */
export function driftOf(worktree: string, past: Past): Drift {
  if (!existsSync(worktree)) return { changes: [], standing: [] };
  const deadline = Date.now() + PATIENCE_MS;
  const isRepository = !!gitFolder(worktree);
  const ask: Ask = (...args) =>
    isRepository && Date.now() < deadline ? git(worktree, args, deadline - Date.now()) : undefined;
  const branch = currentBranch(worktree);
  const isSameWorktree = (past.worktree ?? worktree) === worktree;

  const recent = ask('log', '-3', '--format=%h %s')?.trim().split('\n') ?? [];
  const reflog = statSync(join(gitFolder(worktree) ?? worktree, 'logs', 'HEAD'), { throwIfNoEntry: false });
  const hasMoved = recent.length > 0 && (!reflog || !isSameWorktree || reflog.mtimeMs > past.at);
  const since = hasMoved ? commitsSince(ask, past, isSameWorktree) : { count: 0, files: new Set() };
  const switched =
    recent.length && past.branch && past.branch !== branch ? [branchChange(ask, past.branch, branch)] : [];
  const status = isRepository
    ? ask(...withoutFilters(worktree), 'status', '--porcelain', '-z', '--no-renames', '--ignore-submodules')
    : undefined;
  const dirty = status
    ?.split('\0')
    .filter(Boolean)
    .map((entry) => entry.slice(3));

  const gone: string[] = [];
  const changed: string[] = [];
  for (const file of past.files.filter((path) => !isAbsolute(path)).reverse()) {
    const modified = existsSync(join(worktree, file)) ? statSync(join(worktree, file)).mtimeMs : undefined;
    const isDirty = dirty?.some((entry) => file.startsWith(entry)) ?? !isRepository;
    if (modified === undefined) gone.push(file);
    else if (since.files.has(file) || (isDirty && modified > past.at + 2_000)) changed.push(file);
  }
  const commits = since.count === MAX_COMMITS ? `${MAX_COMMITS} or more commits` : count(since.count, 'new commit');
  const changes = [
    ...switched,
    ...(since.count ? [commits] : []),
    ...listed('changed', changed, 160),
    ...listed('gone', gone, 140),
  ];
  const standing = [
    ...(branch && !past.branch ? [`On branch ${branch}`] : []),
    ...listed(
      'Latest commits',
      recent.map((line) => gist(line, 64)),
      240,
      '; ',
    ),
    ...listed('Uncommitted', dirty?.map((path) => gist(path, 120)) ?? [], 180),
  ];
  return {
    changes: changes.length ? [redact(`Since then: ${changes.join('; ')}.`)] : [],
    standing: standing.map(redact),
  };
}
