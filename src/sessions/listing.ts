import type { Db } from '../store/driver.ts';
import { shortId } from '../store/meta.ts';
import { STANDING } from '../store/sessions.ts';
import { gist } from '../text/clip.ts';
import { ago } from '../text/time.ts';

/** A session or a save in a list. The names are those of `leftoff list --json`. */
export type Listed = {
  id: string;
  kind: 'session' | 'save' | 'checkpoint' | 'snapshot';
  name: string | null;
  title: string;
  session_id: string | null;
  project: string | null;
  branch: string | null;
  environment: string | null;
  at: number;
  /** Why a checkpoint or snapshot was taken, or that a save was replaced. */
  reason: string | null;
  task: string;
  context: string;
  blockers: string[];
  next_steps: string[];
};

export type Listing = {
  project?: number | null;
  session?: string;
  kinds: Listed['kind'][];
  replaced?: boolean;
  limit: number;
  before?: number;
};

const SHARED =
  '(SELECT name FROM projects WHERE projects.key = project) AS project, branch, environment, title, task, blockers';

/** Newest first. */
export function listWork(
  db: Db,
  { project, session, kinds, replaced = false, limit, before = Number.MAX_SAFE_INTEGER }: Listing,
): Listed[] {
  type Row = Omit<Listed, 'blockers' | 'next_steps'> & Record<'blockers' | 'next_steps' | 'pending', string>;
  const scope = (table: string, sessionColumn: string): string =>
    [project === undefined ? '? IS NULL' : `${table}.project = ?`, session ? `${sessionColumn} = ?` : '? IS NULL'].join(
      ' AND ',
    );
  const sessions = db.all<Row>(
    `SELECT id, 'session' AS kind, NULL AS name, id AS session_id, active_at AS at, NULL AS reason, context, next_steps, '[]' AS pending, ${SHARED}
     FROM sessions WHERE ${scope('sessions', 'id')} AND standing > ${STANDING.empty} AND active_at < ? ORDER BY active_at DESC LIMIT ?`,
    ...[project, session, before, kinds.includes('session') ? limit : 0],
  );
  const saves = db.all<Row>(
    `SELECT id, kind, name, session AS session_id, at, iif(replaced, 'replaced', reason) AS reason, coalesce(notes ->> 'summary', notes ->> 'note', context) AS context,
       next_steps, coalesce(notes -> 'pending', '[]') AS pending, ${SHARED}
     FROM saves WHERE (${scope('saves', 'session')} OR (saves.project IS NULL AND ? IS NULL)) AND kind IN (SELECT value FROM json_each(?)) AND replaced <= ? AND at < ? ORDER BY at DESC LIMIT ?`,
    ...[project, session, session, JSON.stringify(kinds), Number(replaced), before, limit],
  );
  const rows = [...sessions, ...saves].sort((a, b) => b.at - a.at).slice(0, limit);
  return rows.map(({ pending, ...row }) => ({
    ...row,
    blockers: JSON.parse(row.blockers),
    next_steps: [...JSON.parse(pending), ...JSON.parse(row.next_steps)],
  }));
}

export function listedLine({ id, kind, name, title, at, reason, branch, next_steps }: Listed): string {
  const facts = [kind, ago(at), reason, branch, next_steps.length && `${next_steps.length} pending`]
    .filter(Boolean)
    .join(', ');
  return `- ${shortId(id)} ${name ? `${name}: ` : ''}"${gist(title, 80)}" (${facts})`;
}

/** The projects that hold anything, latest first. */
export const listProjects = (
  db: Db,
): { key: number; name: string; path: string | null; sessions: number; activeAt: number | null }[] =>
  db.all(`SELECT * FROM (SELECT key, name, (SELECT min(path) FROM places WHERE project = projects.key) AS path,
    (SELECT count(*) FROM sessions WHERE project = projects.key) AS sessions,
    (SELECT active_at FROM sessions WHERE project = projects.key AND standing > ${STANDING.empty} ORDER BY active_at DESC LIMIT 1) AS activeAt FROM projects) AS p
    WHERE activeAt OR EXISTS (SELECT 1 FROM memories WHERE project = p.key) OR EXISTS (SELECT 1 FROM saves WHERE project = p.key) ORDER BY activeAt DESC`);
