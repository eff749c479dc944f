import type { Notes } from '../handoff/render.ts';
import type { Outline } from '../handoff/state.ts';
import type { Db } from './driver.ts';
import type { Span } from './events.ts';
import { table } from './table.ts';

/** A point in a session's history. A `save` was asked for; a `checkpoint` marks a break point; a `snapshot`, a full context. */
export type Save = Outline & {
  key: number;
  id: string;
  /** Null for an imported save whose source did not record one. */
  project: number | null;
  session: string | null;
  environment: string | null;
  branch: string | null;
  kind: 'save' | 'checkpoint' | 'snapshot';
  name: string | null;
  nameKey: string | null;
  at: number;
  /** A later save took its name. It stays loadable by id. */
  replaced: boolean;
  /** With the team. */
  shared: boolean;
  reason: string | null;
  /** Set when it is not this user's own. */
  author: string | null;
  spans: Span[];
  notes: Notes & { clientSummary?: string; tags?: string[] };
};

export const saves = table<Save>('saves', {
  json: ['blockers', 'nextSteps', 'spans', 'notes'],
  flags: ['replaced', 'shared'],
  synced: true,
});

export const saveById = (db: Db, id: string): Save | undefined => saves.select(db, 'WHERE id = ?', id)[0];

/** Names differ by their letters and symbols in any script, not by case or by how words are joined. */
export const nameKey = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .trim()
    .replace(/[\s_-]+/g, '-');

/** The newest save that was asked for in a session. */
export const latestSave = (db: Db, session: string): Save | undefined =>
  saves.select(db, "WHERE session = ? AND kind = 'save' ORDER BY at DESC, key DESC LIMIT 1", session)[0];

/** The current save with exactly this name that can be seen from a project and an environment. */
export function saveNamed(
  db: Db,
  from: { project?: { key: number }; environment?: string | null },
  name: string,
): Save | undefined {
  const clause = `WHERE name_key = ? AND NOT replaced AND (project = ? OR project IS NULL) AND (environment IS ? OR environment IS NULL)
    ORDER BY project IS NULL, environment IS NULL LIMIT 1`;
  return saves.select(db, clause, nameKey(name), from.project?.key, from.environment)[0];
}
