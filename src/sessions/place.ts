import { existsSync } from 'node:fs';
import { join, win32 } from 'node:path';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { within } from '../paths.ts';
import type { Db } from '../store/driver.ts';
import { isForgotten, newId } from '../store/meta.ts';
import { type Project, projects } from '../store/projects.ts';
import { redact } from '../store/redact.ts';
import { sessionById } from '../store/sessions.ts';
import { hashOf } from '../transcript/lines.ts';
import { realPath, worktreeOf } from '../workspace/git.ts';
import { type Identity, identityOf, stampOf } from '../workspace/identity.ts';

/** Where work happens: a worktree, and the project that it belongs to once anything was stored there. */
export type Place = { worktree: string; project?: Project };

export const isExcluded = ({ config }: Home, path: string): boolean =>
  path !== '' &&
  config.exclude.some(
    (folder) => within(folder, path) !== undefined || within(realPath(folder), realPath(path)) !== undefined,
  );

/** Whether a session may be stored at all. */
export const mayRecord = (home: Home, id: string, cwd: string): boolean =>
  !isExcluded(home, cwd) &&
  !existsSync(join(home.folder, 'disabled', encodeURIComponent(id))) &&
  !isForgotten(home.db, id);

/** Two projects started from one template share their first commit, so differing remotes overrule it. */
export function projectByIdentity(db: Db, { remote, root }: Identity): Project | undefined {
  const clause = 'WHERE remote = ? OR (root = ? AND (remote IS NULL OR ? IS NULL)) ORDER BY remote IS ? DESC, key';
  return projects.select(db, clause, remote, root, remote, remote)[0];
}

const projectAt = (db: Db, condition: string, ...values: (string | undefined)[]): Project | undefined =>
  projects.select(db, `JOIN places ON places.project = projects.key WHERE ${condition}`, ...values)[0];

function followMove(db: Db, worktree: string, stamp: string | undefined): Project | undefined {
  // Without a birth time, an inode alone could be a deleted folder's.
  const paths =
    stamp && !stamp.endsWith(':0') ? db.column<string>('SELECT path FROM places WHERE stamp = ?', stamp) : [];
  const from = paths.find((path) => path !== worktree && stampOf(path) !== stamp);
  if (!from) return undefined;
  const project = projectAt(db, 'path = ?', from);
  db.run('UPDATE sessions SET worktree = ? WHERE project = ? AND worktree = ?', worktree, project?.key, from);
  db.run('DELETE FROM places WHERE path = ?', from);
  return project;
}

/** Finds the project of a folder. Git is asked only about a folder that is new, or had no commit the last time. */
export function locate(db: Db, cwd: string, { create = false } = {}): Place {
  const worktree = worktreeOf(cwd);
  const stamp = stampOf(worktree);
  const known = stamp ? projectAt(db, 'path = ? AND stamp = ?', worktree, stamp) : projectAt(db, 'path = ?', worktree);
  if (known && (known.root || known.remote || !existsSync(join(worktree, '.git')))) return { worktree, project: known };

  const identity = identityOf(worktree);
  const project = db.transaction(() => {
    const found =
      known ??
      followMove(db, worktree, stamp) ??
      projectByIdentity(db, identity) ??
      projectAt(db, 'path = ? AND remote IS NULL AND root IS NULL', worktree);
    if (!found && !create) return undefined;
    const { remote = null, root = null } = identity;
    const own =
      found ??
      projects.insert(db, {
        id: newId(db),
        name: redact(win32.basename(remote ?? worktree)) || worktree,
        remote,
        root,
      });
    const learned = { remote: own.remote ?? remote, root: own.root ?? root };
    projects.update(db, own.key, learned);
    db.run('INSERT OR REPLACE INTO places VALUES (?, ?, ?)', worktree, stamp, own.key);
    return { ...own, ...learned };
  });
  return { worktree, project };
}

export const settle = (db: Db, cwd: string): Required<Place> => locate(db, cwd, { create: true }) as Required<Place>;

/** Refuses to store anything from a place or a session that is not recorded. */
export function assertRecorded(home: Home, view: Place & { session?: string }): void {
  if (process.env.LEFTOFF_DISABLE === '1') throw new Fault('Nothing was stored: LEFTOFF_DISABLE is set.');
  if (isExcluded(home, view.worktree)) throw new Fault('Nothing was stored: this folder is excluded in config.yaml.');
  if (
    view.session &&
    (!mayRecord(home, view.session, view.worktree) || sessionById(home.db, view.session)?.cursor.disabled)
  )
    throw new Fault('Nothing was stored: this session is not recorded.');
}

/** Stands for a forgotten folder without naming it. */
export const folderMark = (path: string): string => `folder ${hashOf(Buffer.from(path))}`;
