import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve, win32 } from 'node:path';

/** A repository's own config must not be able to make git run a command or reach a host. */
const SAFE = [
  '--no-optional-locks',
  ...['core.fsmonitor=false', 'core.quotePath=false', 'log.showSignature=false', 'protocol.allow=never'].flatMap(
    (setting) => ['-c', setting],
  ),
];
const MAX_OUTPUT = 4 * 1024 * 1024;

function gitEnvironment(): NodeJS.ProcessEnv {
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...env } = process.env;
  return { ...env, GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '', LEFTOFF_NOTHING: '' };
}

/** What git prints, or undefined if it is missing, fails or takes longer than `timeout` milliseconds. */
export function git(worktree: string, args: string[], timeout: number): string | undefined {
  // Loaded here because most hooks never run git.
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status, stdout } = spawnSync('git', ['-C', worktree, ...SAFE, ...args], {
    env: gitEnvironment(),
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: Math.max(1, Math.round(timeout)),
    killSignal: 'SIGKILL',
    maxBuffer: MAX_OUTPUT,
    windowsHide: true,
  });
  return status === 0 ? stdout : undefined;
}

export const realPath = (path: string): string => (existsSync(path) ? realpathSync.native(path) : resolve(path));

/** The top of the worktree that holds `cwd`, or `cwd` itself. A repository of dotfiles does not own the whole home. */
export function worktreeOf(cwd: string): string {
  // A Windows path in an imported transcript is not a relative one here.
  if (win32.isAbsolute(cwd) && !isAbsolute(cwd)) return cwd;
  const start = realPath(cwd);
  for (let folder = start; folder !== homedir() && folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
  }
  return start;
}

const textIn = (path: string): string =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8').trim() : '';

/** The worktree's own git folder, which for a linked worktree lies inside the main one's. */
export function gitFolder(worktree: string): string | undefined {
  const path = join(worktree, '.git');
  const link = textIn(path).replace('gitdir: ', '');
  if (link) return resolve(worktree, link);
  return existsSync(path) ? path : undefined;
}

export function currentBranch(worktree: string): string | undefined {
  const folder = gitFolder(worktree);
  const name = folder && /^ref: refs\/heads\/(.+)/.exec(textIn(join(folder, 'HEAD')))?.[1];
  // With reftables HEAD is a placeholder.
  return name === '.invalid' ? git(worktree, ['branch', '--show-current'], 200)?.trim() || undefined : name;
}

/** Arguments that switch off the repository's content filters, which `git status` would otherwise run. */
export function withoutFilters(worktree: string): string[] {
  const folder = gitFolder(worktree) ?? worktree;
  const config = textIn(join(folder, 'config'));
  if (config && !/filter|include|worktreeconfig/i.test(config) && !existsSync(join(folder, 'commondir'))) return [];
  const names =
    git(worktree, ['config', '--name-only', '--get-regexp', '^filter\\..*\\.(clean|process|required)$'], 200) ?? '';
  return names
    .split('\n')
    .filter(Boolean)
    .map((name) => `--config-env=${name}=LEFTOFF_NOTHING`);
}
