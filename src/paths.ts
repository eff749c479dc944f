import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** Bundles run as if they were in `dist/`, which is as deep as this file. */
export const packageRoot: string = dirname(__dirname);
export const launcher: string = join(packageRoot, 'bin', 'leftoff');

export const dataFolder = (): string => resolve(process.env.LEFTOFF_HOME || join(homedir(), '.leftoff'));
export const clientFolder = (): string => resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));

export const expandHome = (path: string): string => resolve(path.replace(/^~(?=$|[\\/])/, homedir));

/** Where a dependency is installed. Cheaper than `require.resolve`, which starts the ES module loader. */
export function dependencyFolder(name: string): string {
  for (let folder = packageRoot; ; folder = dirname(folder)) {
    const candidate = join(folder, 'node_modules', name);
    if (existsSync(candidate) || dirname(folder) === folder) return candidate;
  }
}

/** `path` relative to `folder` with forward slashes, or undefined if it lies outside. */
export function within(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === '..' || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner.replaceAll(sep, '/');
}

/** Where a repository keeps saves: our folder, and the one that session-state-mcp's users commit. */
export const SAVE_FOLDERS = ['.leftoff', '.claude-states'] as const;

/** Each hook touches a file of its name here, so that `doctor` can tell when it last ran. */
export const hookMarks = (folder: string): string => join(folder, 'ran');
