import type { Db } from './driver.ts';
import { table } from './table.ts';

/** A repository with all its clones and worktrees, or a folder without git. */
export type Project = { key: number; id: string; name: string; remote: string | null; root: string | null };

export const projects = table<Project>('projects');

export const projectByKey = (db: Db, key: number | null): Project | undefined =>
  projects.select(db, 'WHERE key = ?', key)[0];
