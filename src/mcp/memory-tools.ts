import * as z from 'zod';
import { Fault } from '../fault.ts';
import { frame } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { memoryLine } from '../memories/digest.ts';
import { forget, forgettable } from '../memories/forget.ts';
import { OVERVIEWS, overview } from '../memories/overview.ts';
import { type NewMemory, remember, skillText, updateMemory } from '../memories/remember.ts';
import { nearMatches, rememberedText } from '../memories/similar.ts';
import { borrowModel } from '../search/child.ts';
import { type Hit, handleOf } from '../search/hits.ts';
import { openResult } from '../search/open.ts';
import { filterFields, KINDS, recall } from '../search/request.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { lookUp, restore } from '../sessions/restore.ts';
import { memoriesById } from '../store/memories.ts';
import { syncSoon } from '../sync/trigger.ts';
import { clip } from '../text/clip.ts';
import { toList } from '../text/lists.ts';
import { type Tool, tool } from './tool.ts';

const importance = z.number().min(0).max(1).optional();
const tags = z
  .preprocess((value) => (Array.isArray(value) ? value.join() : value), z.string())
  .optional()
  .describe('Comma-separated');
const scope = z.enum(['project', 'environment', 'everywhere']).optional();

async function store(home: Home, view: Viewpoint, memory: Omit<NewMemory, 'author'>): Promise<string> {
  const remembered = remember(home, view, { ...memory, author: 'assistant' });
  syncSoon(home);
  const near = remembered.isNew ? await nearMatches(home, remembered.memory, borrowModel) : [];
  return rememberedText(remembered, near, (old, by) => `update_memory(id: "${old}", superseded_by: "${by}")`);
}

function hitText({ db }: Home, hit: Hit): string {
  const [memory] = hit.session_id ? [] : memoriesById(db, hit.id);
  const facts = [
    hit.kind,
    hit.date.slice(0, 10),
    hit.project,
    hit.author && `by ${hit.author}`,
    memory?.doneAt && 'done',
  ]
    .filter(Boolean)
    .join(', ');
  const body = memory ? clip(memory.content, 1_200).replaceAll('\n', '\n  ') : `"${hit.title}": ${hit.snippet}`;
  return `- ${handleOf(hit)} (${facts}) ${body}${memory?.files.length ? `\n  Files: ${memory.files.slice(0, 8).join(', ')}` : ''}`;
}

export const memoryTools: Tool[] = [
  tool({
    name: 'remember',
    description: 'Keep a lasting fact for later sessions: a decision with its reason, a gotcha, a todo or a note.',
    effect: 'writes',
    input: {
      content: z.string(),
      type: z.enum(['note', 'decision', 'gotcha', 'todo']).default('note'),
      tags,
      importance,
      scope,
      decay_days: z.number().min(0).optional().describe('0: never archived'),
    },
    run: (home, view, { type, tags, decay_days, ...memory }) =>
      store(home, view, { ...memory, kind: type, tags: tags?.split(','), decayDays: decay_days }),
  }),
  tool({
    name: 'remember_skill',
    description: 'Keep a procedure that worked, to follow again.',
    effect: 'writes',
    input: {
      name: z.string().min(1),
      steps: z.preprocess((value) => (Array.isArray(value) ? value.join('\n') : value), z.string()),
      outcome: z.string(),
      tags,
      importance,
      scope,
    },
    run: (home, view, { name, steps, outcome, tags, ...memory }) =>
      store(home, view, { ...memory, kind: 'skill', content: skillText(name, steps, outcome), tags: tags?.split(',') }),
  }),
  tool({
    name: 'recall',
    description:
      'Search past sessions, saves and memories by meaning or keyword. Use when the user refers to earlier work.',
    effect: 'reads',
    input: {
      query: z.string().default(''),
      k: z.int().min(1).max(20).default(5),
      types: z.preprocess(toList, z.array(z.enum(KINDS))).optional(),
      scope: z.enum(['current', 'environment', 'global', 'team']).optional(),
      ...filterFields,
      open: z.string().optional().describe("A result's id: gives it in full, with the turns around it"),
    },
    async run(home, view, { k, types, open, ...request }) {
      if (open)
        return (
          openResult(home.db, open) ??
          restore(home, { ...view, session: undefined }, await lookUp(home, view, open, borrowModel)).text
        );
      const { hits, note } = await recall(
        home,
        view,
        { ...request, kinds: types?.length ? types : undefined, limit: k },
        borrowModel,
      );
      const none = `Nothing matches well${request.scope === 'global' ? '' : ' here; scope "global" searches everywhere'}.`;
      return [hits.length ? frame(hits.map((hit) => hitText(home, hit)).join('\n')) : none, note]
        .filter(Boolean)
        .join('\n');
    },
  }),
  tool({
    name: 'context',
    description: "This project's memory: what is current with git's state, this week's, or all.",
    effect: 'reads',
    input: { scope: z.enum(OVERVIEWS).default('current') },
    run: (home, view, input) => overview(home, view, input.scope),
  }),
  tool({
    name: 'update_memory',
    description: 'Edit a memory, finish a todo, pin it, mark it superseded, or archive or unarchive it.',
    effect: 'writes',
    input: {
      id: z.string(),
      content: z.string().optional(),
      tags,
      importance,
      done: z.boolean().optional(),
      pinned: z.boolean().optional(),
      archived: z.boolean().optional(),
      superseded_by: z.string().optional(),
    },
    run: ({ db }, _, { id, tags, superseded_by, ...edit }) =>
      `Updated.\n${memoryLine(updateMemory(db, id, { ...edit, tags: tags?.split(','), supersededBy: superseded_by }))}`,
  }),
  tool({
    name: 'forget',
    description: 'Erase a memory, save or session for good, by id; or this whole project. Only when the user asks.',
    effect: 'destroys',
    input: { id: z.string().optional(), project: z.boolean().optional() },
    run(home, view, { id, project }) {
      if (!id === !project) throw new Fault('Give either an id, or project: true.');
      if (id) return forget(home, view, forgettable(home.db, view, id));
      if (!view.project) throw new Fault('Nothing is stored for this project.');
      return forget(home, view, { project: view.project });
    },
  }),
];
