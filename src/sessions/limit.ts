import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ClientSettings, compactionPoint } from '../gauge/limit.ts';
import { clientFolder } from '../paths.ts';
import type { Session } from '../store/sessions.ts';

function clientSettings(worktree: string): ClientSettings[] {
  const local = join(process.env.CLAUDE_PROJECT_DIR ?? worktree, '.claude');
  const paths = [
    join(local, 'settings.local.json'),
    join(local, 'settings.json'),
    join(clientFolder(), 'settings.json'),
  ];
  return paths.filter(existsSync).map((path) => {
    try {
      return JSON.parse(readFileSync(path, 'utf8').trim()) ?? {};
    } catch {
      // The client ignores a broken file too.
      return {};
    }
  });
}

/** Where the client will compact a session, by its settings as they are now. */
export const limitOf = ({ gauge, worktree }: Pick<Session, 'gauge' | 'worktree'>): number =>
  compactionPoint(gauge, process.env, clientSettings(worktree));
