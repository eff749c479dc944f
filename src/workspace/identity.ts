import { statSync } from 'node:fs';
import { join } from 'node:path';
import { git, gitFolder } from './git.ts';

/** What makes two folders the same repository. */
export type Identity = { remote?: string; root?: string };

/** `github.com/owner/name` for every way of writing a network remote, credentials left out. */
export function normalRemote(url: string): string | undefined {
  const match =
    /^(?:(?:https?|ssh|git):\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/|(?:[^/@]+@)?([^/:\\]{2,}):(?!\/\/)\/?)([^?#]+)/.exec(
      url.trim(),
    );
  return match ? `${match[1] ?? match[2]}/${match[3]?.replace(/(?:\.git)?\/?$/, '')}`.toLowerCase() : undefined;
}

export function identityOf(worktree: string): Identity {
  if (!gitFolder(worktree)) return {};
  const remotes = git(worktree, ['config', '--get-regexp', '^remote\\..*\\.url$'], 500)?.trim().split('\n') ?? [];
  const url = (remotes.find((line) => line.startsWith('remote.origin.')) ?? remotes[0])?.replace(/^\S+ /, '');
  const root = git(worktree, ['rev-list', '--first-parent', '--max-parents=0', 'HEAD', '--'], 1_000)?.trim();
  return { remote: url && normalRemote(url), root: root || undefined };
}

/** Survives a move of the folder, but not its replacement by another. Undefined if it is gone. */
export function stampOf(worktree: string): string | undefined {
  const stats =
    statSync(join(worktree, '.git'), { throwIfNoEntry: false }) ?? statSync(worktree, { throwIfNoEntry: false });
  return stats && `${stats.ino}:${stats.birthtimeMs}`;
}
