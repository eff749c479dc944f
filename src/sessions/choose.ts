import type { Home } from '../home.ts';
import type { Db } from '../store/driver.ts';
import { shortId } from '../store/meta.ts';
import { projectByKey } from '../store/projects.ts';
import { type Session, STANDING, sessionById } from '../store/sessions.ts';
import { isLive } from '../store/terminals.ts';
import { gist, heft } from '../text/clip.ts';
import { ago, DAY } from '../text/time.ts';
import { currentBranch } from '../workspace/git.ts';
import type { Place } from './place.ts';

/** Who is asking: a place, and in Claude Code the session and its environment. */
export type Viewpoint = Place & { session?: string; environment?: string | null };

export function viewOf(db: Db, { id, project, worktree, environment }: Session): Viewpoint {
  return { session: id, project: projectByKey(db, project), worktree, environment };
}

type Candidate = Pick<Session, 'id' | 'title' | 'worktree' | 'branch' | 'standing' | 'activeAt' | 'endedAt'> & {
  live: boolean;
};

const CANDIDATES = 40;
const LISTED = 4;
/** Less than this is a greeting. */
const WORTH_RESTORING = 16;

/** The project's latest sessions, and the latest real work on this branch and worktree however far back it is. */
export function candidates(db: Db, { project, session, environment, worktree }: Viewpoint): Candidate[] {
  const latest = (condition: string, limit: number): string => `SELECT * FROM (
    SELECT id, title, worktree, branch, standing, active_at AS activeAt, ended_at AS endedAt FROM sessions
    WHERE project = ? AND id IS NOT ? AND (environment IS ? OR environment IS NULL) AND ${condition} ORDER BY active_at DESC LIMIT ${limit})`;
  const scope = [project?.key, session, environment];
  const sql = `${latest(`standing > ${STANDING.empty}`, 10)} UNION ${latest(`standing = ${STANDING.work}`, CANDIDATES)}
    UNION ${latest(`standing = ${STANDING.work} AND worktree = ? AND branch IS ?`, 3)} ORDER BY activeAt DESC`;
  const rows = db.all<Omit<Candidate, 'live'>>(sql, ...scope, ...scope, ...scope, worktree, currentBranch(worktree));
  return rows.map((row) => ({ ...row, live: isLive(db, row) }));
}

export const isOld = ({ config }: Home, at: number): boolean => Date.now() - at > config.pointer_after_days * DAY;

/**
 * The work that a new session here most likely carries on: this branch's, else this worktree's or another machine's.
 * Real work beats a scripted run, which beats a side question. Another worktree's other branch is never taken.
 */
export function choose(home: Home, view: Viewpoint, all: Candidate[]): Session | undefined {
  const branch = currentBranch(view.worktree) ?? null;
  const eligible = all.filter(
    (it) =>
      !it.live &&
      (it.worktree === view.worktree || !it.worktree || (branch && it.branch === branch)) &&
      (it.standing > STANDING.aside || heft(it.title) >= WORTH_RESTORING),
  );
  const merit = (it: Candidate): number[] => [
    Number(it.standing > STANDING.aside),
    Number(!isOld(home, it.activeAt)),
    it.standing,
    Number(it.branch === branch),
    Number(it.worktree === view.worktree || !it.worktree),
    it.activeAt,
  ];
  const compare = (a: Candidate, b: Candidate): number =>
    merit(b)
      .map((value, index) => value - (merit(a)[index] as number))
      .find(Boolean) ?? 0;
  return sessionById(home.db, eligible.sort(compare)[0]?.id);
}

/** Other recent work in the project, a line each, with the command that brings it back. */
export function otherWork(home: Home, view: Viewpoint, all: Candidate[], shown: string[]): string[] {
  const sql = `SELECT name, session, at FROM saves WHERE project = ? AND kind = 'save' AND name IS NOT NULL AND NOT replaced
    AND (environment IS ? OR environment IS NULL) ORDER BY at DESC LIMIT ${LISTED + 1}`;
  const named = home.db.all<{ name: string; session: string | null; at: number }>(
    sql,
    view.project?.key,
    view.environment,
  );
  const sessions = all
    .filter(
      (it) =>
        !shown.includes(it.id) &&
        (it.live || (it.standing === STANDING.work && !named.some(({ session }) => session === it.id))),
    )
    .map((it) => {
      const where = it.live ? 'open in another terminal' : [ago(it.activeAt), it.branch].filter(Boolean).join(', ');
      return {
        at: it.live ? Date.now() : it.activeAt,
        line: `- "${gist(it.title, 60)}" (${where}): /rs ${shortId(it.id)}`,
      };
    });
  const saves = named
    .filter(({ session }) => !shown.includes(session ?? ''))
    .map(({ name, at }) => ({ at, line: `- Saved ${ago(at)}: /rs ${name}` }));
  const recent = [...sessions, ...saves].filter(({ at }) => !isOld(home, at));
  return recent
    .sort((a, b) => b.at - a.at)
    .slice(0, LISTED)
    .map(({ line }) => line);
}
