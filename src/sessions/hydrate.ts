import { BUDGETS, FRAME_LENGTH, frame, headingOf, renderWork, section, type Work } from '../handoff/render.ts';
import { isUnfinished } from '../handoff/state.ts';
import type { Home } from '../home.ts';
import { memoryDigest } from '../memories/digest.ts';
import { shortId } from '../store/meta.ts';
import { latestSave } from '../store/saves.ts';
import { type Session, STANDING } from '../store/sessions.ts';
import { estimateTokens, gist } from '../text/clip.ts';
import { ago, grouped } from '../text/time.ts';
import { driftOf } from '../workspace/drift.ts';
import { candidates, choose, isOld, otherWork, type Viewpoint } from './choose.ts';
import { predecessors } from './thread.ts';
import { withDrift, workOfSession } from './work.ts';

/** `text` is for the model and `line` for the user. Both are absent when there is nothing to say. `shown` has the ids of what it holds. */
export type Hydration = { text?: string; line?: string; shown?: string[] };

export const costOf = (text: string): string =>
  `about ${grouped(Math.max(50, Math.round(estimateTokens(text) / 50) * 50))} tokens`;
export const restoredLine = (work: Work, text: string): string =>
  `leftoff: restored "${gist(work.title, 60)}", ${ago(work.at)}, ${costOf(text)}`;

function pointer(work: Work, session: Session): string {
  const asked =
    session.task && session.task !== work.title ? [`The user's last request: "${gist(session.task, 200)}"`] : [];
  const how = `Not loaded. If the user goes on with it, load_state("${shortId(session.id)}") brings it back, as does /rs ${shortId(session.id)}.`;
  return [`## ${headingOf(work, Date.now())}`, ...asked, how].join('\n');
}

type Choice = {
  session?: Session;
  whole: boolean;
  budget: number;
  listOthers: boolean;
  memoryBudget?: number;
  skipGit?: boolean;
};

function assemble(home: Home, view: Viewpoint, pick: (all: ReturnType<typeof candidates>) => Choice): Hydration {
  const { db, config } = home;
  if (config.hydrate === 'off') return {};
  const all = candidates(db, view);
  const { session, budget, listOthers, ...choice } = pick(all);
  const whole = config.hydrate === 'auto' ? choice.whole : config.hydrate === 'full';
  const chain = session ? predecessors(db, session) : [];
  const shown = [session, ...chain].map((it) => it?.id ?? '');
  const others = listOthers
    ? section('Also here:', otherWork(home, view, all, shown), Math.max(250, budget / 8)).join('\n')
    : '';
  const work = session && workOfSession(db, session, chain);
  const room = budget - FRAME_LENGTH - (others ? others.length + 2 : 0);
  const checked = work && whole && !choice.skipGit ? withDrift(work, view.worktree, session.worktree) : work;
  const main = checked && (whole ? renderWork(checked, room) : pointer(checked, session as Session));
  const memory = memoryDigest(home, view, main ?? '', choice.memoryBudget);
  const body = [main, memory.lines.join('\n'), others].filter(Boolean).join('\n\n');
  if (!body) return {};
  const text = frame(body);
  const hydration = { text, shown: [...(whole ? shown : []), ...memory.ids] };
  if (!work)
    return {
      ...hydration,
      line: `leftoff: nothing to restore here; ${memory.lines.length ? 'project memory is loaded' : 'other work is listed'}, ${costOf(text)}`,
    };
  const kept = `leftoff: "${gist(work.title, 60)}", ${ago(work.at)}, is kept: /rs ${shortId(session.id)} restores it`;
  return { ...hydration, line: whole ? restoredLine(work, text) : kept };
}

/** For a client without hooks: within `budget` in all, and with no wait for git.  */
export function forOtherClients(home: Home, view: Viewpoint, budget: number): string {
  const memoryBudget = home.db.get('SELECT 1 FROM memories') ? Math.floor(budget * 0.4) : 0;
  const pick = (all: ReturnType<typeof candidates>): Choice => {
    const session = choose(home, view, all);
    return {
      session,
      whole: !!session && !isOld(home, session.activeAt),
      budget: budget - memoryBudget - 2,
      listOthers: true,
      memoryBudget,
      skipGit: true,
    };
  };
  return assemble(home, view, pick).text ?? '';
}

export function atStartup(home: Home, view: Viewpoint, budget: number = BUDGETS.start): Hydration {
  return assemble(home, view, (all) => {
    const session = choose(home, view, all);
    return { session, whole: !!session && !isOld(home, session.activeAt), budget, listOthers: true };
  });
}

/** Whether the user cleared the context in order to go on: nothing has been asked since a save. */
export function wasSavedLast(home: Home, session: Session): boolean {
  const save = latestSave(home.db, session.id);
  const sql = "SELECT 1 FROM events WHERE session = ? AND kind IN ('said', 'plan') AND seq >= ? LIMIT 1 OFFSET 1";
  return !!save && !home.db.get(sql, session.key, save.spans.at(-1)?.to ?? 0);
}

/** People clear both to go on afresh and to drop a task. Only signs of the first get the whole handoff. */
export function afterClear(home: Home, view: Viewpoint, cleared: Session | undefined): Hydration {
  return assemble(home, view, (all) => {
    const session = cleared && cleared.standing > STANDING.empty ? cleared : undefined;
    const whole =
      !!session && (wasSavedLast(home, session) || session.gauge.told.length > 0 || isUnfinished(session.state));
    return { session: session ?? choose(home, view, all), whole, budget: BUDGETS.start, listOthers: true };
  });
}

/** `taken` is how much of the hook's room something else has used. */
export function afterCompaction(home: Home, view: Viewpoint, session: Session, taken = 0): Hydration {
  const own = session.spans.length ? session : undefined;
  return assemble(home, view, () => ({
    session: own,
    whole: true,
    budget: BUDGETS.full - taken,
    listOthers: false,
    memoryBudget: BUDGETS.hook - BUDGETS.full - 2,
  }));
}

/** A resumed or forked conversation has its history already, and lacks only what changed meanwhile. */
export function onResume(home: Home, view: Viewpoint, { activeAt, state, worktree }: Session): Hydration {
  if (home.config.hydrate === 'off' || state.phase === 'new') return {};
  const [changes] = driftOf(view.worktree, {
    at: activeAt,
    branch: state.branch,
    files: state.files,
    worktree,
  }).changes;
  return changes ? { text: frame(`This conversation paused at ${new Date(activeAt).toISOString()}. ${changes}`) } : {};
}
