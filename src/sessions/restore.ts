import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BUDGETS, FRAME_LENGTH, frame, renderWork, type Work } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { SAVE_FOLDERS } from '../paths.ts';
import type { Filters } from '../search/filters.ts';
import { type ModelSource, search } from '../search/search.ts';
import type { Db } from '../store/driver.ts';
import { idRange, shortId } from '../store/meta.ts';
import { projectByKey } from '../store/projects.ts';
import { nameKey, type Save, saveById, saves } from '../store/saves.ts';
import { noteShown, type Session, STANDING, sessionById, sessions } from '../store/sessions.ts';
import { isLive } from '../store/terminals.ts';
import { gist } from '../text/clip.ts';
import { ago } from '../text/time.ts';
import { candidates, choose, type Viewpoint } from './choose.ts';
import { restoredLine } from './hydrate.ts';
import { listedLine, listWork } from './listing.ts';
import { withDrift, workOfSave, workOfSession } from './work.ts';

export type Target = Session | Save;
export const isSession = (target: Target): target is Session => 'cursor' in target;

/** One target is the answer; several are for the user to pick from. `runnersUp` came close in a search. */
export type Lookup = { targets: Target[]; runnersUp?: Target[]; note?: string };

/** `found` is false when `text` only explains, or lists candidates. */
export type Restored = { found: boolean; text: string; line: string };

export function byId(db: Db, id: string): Target[] {
  const clause = id.length < 6 ? 'WHERE id = ? AND ? IS NOT NULL' : 'WHERE id >= ? AND id < ? LIMIT 10';
  const found = [...sessions.select(db, clause, ...idRange(id)), ...saves.select(db, clause, ...idRange(id))];
  const exact = found.filter((target) => target.id === id);
  return exact.length ? exact : found;
}

/** A whole name here, an id, a whole name with no project, then a part of a name. */
export function byName(db: Db, view: Viewpoint, words: string, environment?: string): Target[] {
  const [scope, ...values] = environment
    ? ['environment = ?', environment]
    : [
        '(project = ? OR project IS NULL) AND (environment IS ? OR environment IS NULL)',
        view.project?.key,
        view.environment,
      ];
  const named = (test: string, rest: string): Save[] =>
    saves.select(
      db,
      `WHERE name_key IS NOT NULL AND NOT replaced AND ${scope} AND ${test} ${rest}`,
      ...values,
      nameKey(words),
    );
  const whole = named('name_key = ?', 'ORDER BY project IS NULL, at DESC LIMIT 1');
  return (
    [whole, byId(db, words.toLowerCase()), named('instr(name_key, ?)', 'ORDER BY at DESC LIMIT 200')].find(
      (targets) => targets.length,
    ) ?? []
  );
}

/** The latest work here. Asked for by hand, that includes other worktrees' work and saves made outside a session. */
function latest(home: Home, view: Viewpoint): Target[] {
  const { db } = home;
  const all = candidates(db, view);
  const own = sessionById(db, view.session);
  const fallback =
    all.find((it) => !it.live && it.standing > STANDING.aside) ?? all.find((it) => it.standing > STANDING.aside);
  const session = sessionById(db, own?.continues) ?? choose(home, view, all) ?? sessionById(db, fallback?.id);
  const clause =
    "WHERE project = ? AND kind = 'save' AND NOT replaced AND (session IS NULL OR session = ?) AND (environment IS ? OR environment IS NULL) ORDER BY at DESC LIMIT 1";
  const [save] = saves.select(db, clause, view.project?.key, view.session, view.environment);
  const target = save && save.at > (session?.activeAt ?? 0) ? save : session;
  return target ? [target] : [];
}

/** The latest work in an environment, in any project. */
function latestIn({ db }: Home, view: Viewpoint, environment: string): Target[] {
  const order = `ORDER BY standing > ${STANDING.aside} DESC, active_at DESC LIMIT 10`;
  const session = sessions
    .select(
      db,
      `WHERE environment = ? AND id IS NOT ? AND standing > ${STANDING.empty} ${order}`,
      environment,
      view.session,
    )
    .find((it) => !isLive(db, it));
  const [save] = saves.select(
    db,
    "WHERE environment = ? AND kind = 'save' AND NOT replaced AND session IS NULL ORDER BY at DESC LIMIT 1",
    environment,
  );
  const target = save && save.at > (session?.activeAt ?? 0) ? save : session;
  return target ? [target] : [];
}

const hasSaveFiles = (worktree: string): boolean => SAVE_FOLDERS.some((folder) => existsSync(join(worktree, folder)));

/** Reads the words as a name, a part of one, then a query: in this project or the given environment first, then in other projects. */
export async function lookUp(
  home: Home,
  view: Viewpoint,
  raw: string,
  model: ModelSource,
  environment?: string,
): Promise<Lookup> {
  const { db } = home;
  const words = raw
    .trim()
    .replace(/^["'“‘]([\s\S]*)["'”’]$/, '$1')
    .trim();
  if (!words) return { targets: environment ? latestIn(home, view, environment) : latest(home, view) };
  const stored = byName(db, view, words, environment);
  const isWhole = (target: Target): target is Save => !isSession(target) && target.nameKey === nameKey(words);
  // Loaded here because it needs the YAML parser.
  const files =
    environment || !hasSaveFiles(view.worktree)
      ? []
      : (await import('../exchange/repository.ts')).repositorySaves(
          view.worktree,
          view.project?.key ?? null,
          words,
          stored.find(isWhole),
        );
  const named = files.some(isWhole)
    ? files
    : [
        ...stored,
        ...files.filter((file) => !stored.some((target) => !isSession(target) && target.nameKey === file.nameKey)),
      ];
  if (named.length) return { targets: named };
  const find = (scope: Filters): ReturnType<typeof search> =>
    search(home, words, { ...scope, kinds: ['save', 'session'], except: view.session, limit: 10 }, model);
  const targetsOf = ({ hits }: Awaited<ReturnType<typeof search>>): Target[] =>
    hits.flatMap(({ id, kind }) => (kind === 'save' ? saveById(db, id) : sessionById(db, id)) ?? []);
  const within = view.environment ?? null;
  const here = await find(environment ? { environment } : { project: view.project?.key ?? null, within });
  if (here.isListing) return { targets: targetsOf(here) };
  const [best, ...runnersUp] = targetsOf(here).slice(0, 4);
  if (best)
    return here.isSure
      ? { targets: [best], runnersUp, note: here.note }
      : { targets: [], runnersUp: [best, ...runnersUp], note: here.note };
  return { targets: [], runnersUp: targetsOf(await find({ within })).slice(0, 4), note: here.note };
}

function targetLine(db: Db, view: Viewpoint, target: Target): string {
  const isHere = target.project === view.project?.key;
  const project = isHere ? undefined : projectByKey(db, target.project)?.name;
  const [handle, at] = isSession(target)
    ? [shortId(target.id), target.activeAt]
    : [(isHere && target.name) || shortId(target.id), target.at];
  return `- /rs ${handle}: "${gist(target.title, 70)}" (${[ago(at), project].filter(Boolean).join(', in ')})`;
}

/** The target as work, checked against git if it belongs to the project at hand. */
export function workOf(db: Db, view: Viewpoint, target: Target): Work {
  const work = isSession(target) ? workOfSession(db, target) : workOfSave(db, target);
  const session = isSession(target) ? target : sessionById(db, target.session);
  if (target.project === (view.project?.key ?? null)) return withDrift(work, view.worktree, session?.worktree);
  const where = session?.worktree || projectByKey(db, target.project)?.name;
  return { ...work, present: [...(where ? [`This is from another project: ${where}`] : []), ...(work.present ?? [])] };
}

/** Turns a lookup into text for the model and a line for the user, and links the asking session to what it restored, unless it has edits of its own by now. */
export function restore(
  { db }: Home,
  view: Viewpoint,
  { targets, runnersUp = [], note }: Lookup,
  budget: number = BUDGETS.full,
): Restored {
  const lines = (list: Target[]): string[] => list.slice(0, 10).map((target) => targetLine(db, view, target));
  const [target] = targets;
  if (!target || targets.length > 1) {
    const saved = listWork(db, { project: view.project?.key ?? null, kinds: ['save'], limit: 5 }).map(listedLine);
    const none = runnersUp.length
      ? ['Nothing here matches well. The closest:', ...lines(runnersUp)]
      : ['Nothing matches.', ...(saved.length ? ['The latest saves here:', ...saved] : [])];
    const text = [...(target ? [`${targets.length} match. Which one?`, ...lines(targets)] : none), note]
      .filter(Boolean)
      .join('\n');
    return { found: false, text, line: `leftoff: ${text}` };
  }
  const work = workOf(db, view, target);
  const others = runnersUp.length ? ['', '', 'Other matches:', ...lines(runnersUp)].join('\n') : '';
  const text = frame(renderWork(work, budget - FRAME_LENGTH - others.length) + others);
  const from = isSession(target) ? target.id : target.session;
  if (from && from !== view.session)
    db.run(
      'UPDATE sessions SET continues = ? WHERE id = ? AND project = ? AND NOT EXISTS (SELECT 1 FROM files WHERE files.session = key)',
      from,
      view.session,
      target.project,
    );
  if (view.session) noteShown(db, view.session, [target.id, from ?? target.id]);
  return { found: true, text, line: [restoredLine(work, text), note].filter(Boolean).join('. ') };
}
