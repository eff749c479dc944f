import { existsSync } from 'node:fs';
import * as z from 'zod';
import { configPath } from '../config/load.ts';
import { readConfig } from '../config/parse.ts';
import { assertMayEnter, isInAgentShell } from '../environments/agent.ts';
import { Fault } from '../fault.ts';
import { BUDGETS, renderWork } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { forget, forgettable } from '../memories/forget.ts';
import { updateMemory } from '../memories/remember.ts';
import { checkServer } from '../relay/health.ts';
import { definedIn } from '../relay/source.ts';
import { addressOf } from '../relay/spec.ts';
import { borrowModel } from '../search/child.ts';
import { filterFields, KINDS, searchOf } from '../search/request.ts';
import { search } from '../search/search.ts';
import { stemsOf } from '../search/terms.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { atStartup } from '../sessions/hydrate.ts';
import { limitOf } from '../sessions/limit.ts';
import { listProjects, listWork } from '../sessions/listing.ts';
import { editSave } from '../sessions/save.ts';
import { chartOf, linesOf } from '../sessions/story.ts';
import { versionsOf } from '../sessions/versions.ts';
import { workOfSave, workOfSession } from '../sessions/work.ts';
import { isCurrent, memories } from '../store/memories.ts';
import { projectByKey } from '../store/projects.ts';
import { saveById } from '../store/saves.ts';
import { sessionById } from '../store/sessions.ts';
import { syncStatus } from '../sync/status.ts';
import { syncSoon } from '../sync/trigger.ts';
import { countTokens, fillingOf } from '../transcript/filling.ts';

type Asker = { home: Home; here: Viewpoint };

function operation<Shape extends z.ZodRawShape, Result>(
  shape: Shape,
  run: (asker: Asker, input: z.output<z.ZodObject<Shape>>) => Result,
) {
  const input = z.object(shape);
  return { input, call: (asker: Asker, raw: unknown): Result => run(asker, input.parse(raw)) };
}

const PAGE = 50;
const [id, project] = [z.string(), z.int()];

function found<Thing>(thing: Thing | undefined): Thing {
  if (!thing) throw new Fault('This is no longer stored.');
  return thing;
}

/** A project as a new session in its latest folder would see it. */
function viewOfProject({ home: { db }, here }: Asker, key: number): Viewpoint {
  if (here.project?.key === key) return { ...here, session: undefined };
  const sql =
    "SELECT worktree, environment FROM sessions WHERE project = ? AND worktree <> '' ORDER BY active_at DESC LIMIT 1";
  return { worktree: '/', ...db.get<Viewpoint>(sql, key), project: projectByKey(db, key) };
}

/** What the page can ask for. Each is the operation that the command line calls. */
export const OPERATIONS = {
  projects: operation({}, ({ home, here }) => ({ projects: listProjects(home.db), here: here.project?.key })),
  timeline: operation(
    { project, before: z.number().optional(), saves: z.boolean().optional() },
    ({ home }, { saves, ...page }) =>
      listWork(home.db, {
        ...page,
        kinds: saves ? ['save'] : ['session', 'save', 'checkpoint', 'snapshot'],
        limit: PAGE,
      }),
  ),
  search: operation(
    { query: z.string(), project: project.optional(), kind: z.enum(KINDS).optional(), ...filterFields },
    async ({ home, here }, { project, kind, ...request }) => {
      const filters = { ...searchOf(here, { ...request, scope: 'global', kinds: kind && [kind], limit: 20 }), project };
      return { ...(await search(home, request.query, filters, borrowModel)), stems: [...stemsOf(request.query)] };
    },
  ),
  next: operation({ project }, (asker, input) => {
    const view = viewOfProject(asker, input.project);
    const { text = '' } = atStartup(asker.home, view);
    return { text, worktree: view.worktree, tokens: countTokens(text) };
  }),
  session: operation({ id }, ({ home: { db } }, input) => {
    const session = found(sessionById(db, input.id));
    const { title, branch, environment, activeAt, project } = session;
    const chart = { ...chartOf(db, session), limit: session.gauge.limit ?? limitOf(session) };
    return {
      title,
      branch,
      environment,
      activeAt,
      project,
      chart,
      handoff: renderWork(workOfSession(db, session), BUDGETS.start),
    };
  }),
  turns: operation({ id, from: z.int().min(0) }, ({ home: { db } }, input) =>
    linesOf(db, found(sessionById(db, input.id)), input.from),
  ),
  filling: operation({ id }, ({ home: { db } }, input) => {
    const { transcript, gauge } = found(sessionById(db, input.id));
    return transcript && existsSync(transcript) ? fillingOf(transcript, gauge.tokens).slice(0, 6) : [];
  }),
  save: operation({ id }, ({ home: { db } }, input) => {
    const save = found(saveById(db, input.id));
    const versions = versionsOf(db, save, 20).map(({ id, at, notes, author }) => ({ id, at, notes, author }));
    return { save, versions, handoff: renderWork(workOfSave(db, save), BUDGETS.full) };
  }),
  editSave: operation(
    { id, summary: z.string(), decisions: z.array(z.string()), pending: z.array(z.string()) },
    ({ home }, { id, ...notes }) => editSave(home, found(saveById(home.db, id)), notes).id,
  ),
  memories: operation(
    { project, archived: z.boolean(), limit: z.int(), id: id.optional() },
    ({ home: { db, config } }, input) => {
      const current = isCurrent(config.decay_days);
      const clause = `WHERE (project = ? OR project IS NULL) AND (${current} <> ? OR id = ?) ORDER BY id IS ? DESC, pinned DESC, done_at IS NULL DESC, created_at DESC LIMIT ?`;
      return memories
        .select(db, clause, input.project, Number(input.archived), input.id, input.id, input.limit)
        .map((memory) => ({
          ...memory,
          successor:
            memory.supersededBy &&
            db.column<string>('SELECT content FROM memories WHERE id = ?', memory.supersededBy)[0],
        }));
    },
  ),
  updateMemory: operation(
    {
      id,
      content: z.string().optional(),
      done: z.boolean().optional(),
      pinned: z.boolean().optional(),
      archived: z.boolean().optional(),
    },
    ({ home }, { id, ...edit }) => {
      updateMemory(home.db, id, edit);
      syncSoon(home);
    },
  ),
  forget: operation({ id }, ({ home }, input) =>
    forget(home, { worktree: '/' }, forgettable(home.db, { worktree: '/' }, input.id)),
  ),
  setup: operation({}, ({ home }) => ({
    environments: definedIn(readConfig(configPath(home.folder))).map(([rules, servers]) => ({
      ...rules,
      servers: servers.map((spec) => ({ server: spec.name, address: addressOf(spec) })),
    })),
    sync: syncStatus(home),
  })),
  health: operation({ environment: z.string() }, ({ home }, input) => {
    const [rules, servers] = found(
      definedIn(readConfig(configPath(home.folder))).find(([{ name }]) => name === input.environment),
    );
    assertMayEnter(rules, () => !isInAgentShell(home.db));
    return Promise.all(servers.map(checkServer));
  }),
};

export type Name = keyof typeof OPERATIONS;
export type Input<Of extends Name> = z.input<(typeof OPERATIONS)[Of]['input']>;
export type Output<Of extends Name> = Awaited<ReturnType<(typeof OPERATIONS)[Of]['call']>>;
