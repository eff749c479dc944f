import * as z from 'zod';
import { MEMORY_KINDS } from '../store/memories.ts';
import type { Event } from '../transcript/events.ts';

// What leaves the store, in an export or to the sync server. docs/formats.md describes it.

export const FORMAT_VERSION = 1;

const text = z.string();
const maybe = text.nullable().default(null);
const texts = z.array(text).default([]);
const id = text.min(1).max(200);
const time = z.int().min(0).max(8e15);
const seq = z.int().min(0);
const status = z.enum(['pending', 'in_progress', 'completed']);
const of = <Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) =>
  z.object({ kind: z.literal(kind), at: time, ...shape });

const event = z.discriminatedUnion('kind', [
  of('said', { text, how: z.enum(['typed', 'mid-turn', 'answer', 'rejection']), question: text.optional() }),
  of('reply', { text }),
  of('tool', { name: text, target: text.optional() }),
  of('run', { command: text }),
  of('outcome', { command: text, failure: text.optional() }),
  of('edit', { path: text }),
  of('commit', { subject: text, sha: text.optional() }),
  of('pull-request', { url: text }),
  of('todos', { todos: z.array(z.object({ id: text.optional(), title: text, status })) }),
  of('todo', { id: text, title: text.optional(), status: status.or(z.literal('deleted')) }),
  of('plan', { text }),
  of('recap', { text }),
  of('title', { text, chosen: z.boolean() }),
  of('branch', { name: text }),
  of('interrupt', {}),
  of('usage', { tokens: z.number() }),
  of('compaction', { automatic: z.boolean(), before: z.number(), after: z.number() }),
  of('summary', { text }),
]) satisfies z.ZodType<Event>;

const project = z.object({ id, name: text, remote: maybe, root: maybe });
const spans = z.array(z.object({ session: id, from: seq, to: seq })).default([]);

const session = z.object({
  type: z.literal('session'),
  id,
  project,
  environment: maybe,
  continues: maybe,
  standing: z.int().min(0).max(3),
  startedAt: time,
  activeAt: time,
  spans,
  events: z.array(event),
  turns: z.array(z.object({ id: text, parent: maybe, seq })).default([]),
  /** What makes sense only on the machine that captured it. Sync leaves it out. */
  local: z
    .object({
      worktree: text,
      transcript: maybe,
      endedAt: time.nullable(),
      cursor: z.looseObject({}),
      gauge: z.looseObject({}),
    })
    .optional(),
});

const save = z.object({
  type: z.literal('save'),
  id,
  project: project.nullable().default(null),
  kind: z.enum(['save', 'checkpoint', 'snapshot']).default('save'),
  name: maybe,
  at: time,
  session: maybe,
  environment: maybe,
  branch: maybe,
  reason: maybe,
  author: maybe,
  title: text,
  task: text.default(''),
  context: text.default(''),
  blockers: texts,
  nextSteps: texts,
  spans,
  notes: z
    .object({
      note: text,
      summary: text,
      decisions: z.array(text),
      pending: z.array(text),
      files: z.array(text),
      workMode: text,
      clientSummary: text,
      tags: z.array(text),
    })
    .partial(),
});

const memory = z.object({
  type: z.literal('memory'),
  id,
  project: project.nullable().default(null),
  kind: z.enum(MEMORY_KINDS),
  content: text.min(1),
  author: text,
  tags: texts,
  files: texts,
  importance: z.number().min(0).max(1).default(0.5),
  pinned: z.boolean().default(false),
  decayDays: z.number().min(0).nullable().default(null),
  environment: maybe,
  session: maybe,
  save: maybe,
  branch: maybe,
  createdAt: time,
  updatedAt: time,
  recalledAt: time,
  doneAt: time.nullable().default(null),
  archivedAt: time.nullable().default(null),
  supersededBy: maybe,
});

export const record = z.discriminatedUnion('type', [
  session,
  save,
  memory,
  project.extend({ type: z.literal('project'), places: z.array(z.object({ path: text, stamp: maybe })) }),
  z.object({ type: z.literal('forgotten'), id, at: time }),
]);

export type ProjectRef = z.output<typeof project>;
export type SessionRecord = z.output<typeof session>;
export type SaveRecord = z.output<typeof save>;
export type MemoryRecord = z.output<typeof memory>;
export type StoreRecord = z.output<typeof record>;
/** A record with its defaults left out, as an importer writes it. */
export type Draft = z.input<typeof record>;
