import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { markRecalled } from '../memories/remember.ts';
import { within } from '../paths.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { MEMORY_KINDS } from '../store/memories.ts';
import { searchServer } from '../sync/passages.ts';
import { DAY, HOUR } from '../text/time.ts';
import { FIELDS } from './filters.ts';
import { type Found, type ModelSource, type Search, search } from './search.ts';

export const KINDS = ['session', 'save', ...MEMORY_KINDS] as const;

/** The filters as every surface takes them. */
export const filterFields = {
  tag: z.string().optional(),
  branch: z.string().optional(),
  file: z.string().optional().describe('With no query: which sessions edited it, and why'),
  since: z.string().optional().describe('2026-03-31, or 7d'),
  until: z.string().optional(),
  field: z.enum(FIELDS).optional().describe('Look only in this part of saves and sessions'),
  archived: z.boolean().optional(),
};

export type Request = z.output<z.ZodObject<typeof filterFields>> & {
  query: string;
  /** `global` is everywhere, which includes here. `team` is searched on the sync server. */
  scope?: 'current' | 'environment' | 'global' | 'team';
  kinds?: string[];
  limit?: number;
};

const UNITS: Record<string, number> = { h: HOUR, d: DAY, w: 7 * DAY, m: 30 * DAY, y: 365 * DAY };

/** The start of a local day, or with `isEnd` its end. A date with a month's name is as good as an ISO one. */
export function parseDate(raw: string, isEnd = false): number {
  const text = raw
    .trim()
    .toLowerCase()
    .replace('yesterday', new Date(Date.now() - DAY).toDateString())
    .replace('today', new Date().toDateString());
  const [, amount, unit = ''] = /^(\d+) ?(h|d|w|m|y)(?:ours?|ays?|eeks?|onths?|ears?)?(?: ago)?$/.exec(text) ?? [];
  if (amount) return Date.now() - Number(amount) * (UNITS[unit] as number);
  const [, year, month, day] = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/.exec(text) ?? [];
  const isClear = year || /^\d{4}-\d\d-\d\d[t ]\d/.test(text) || (/[a-z]{3}/i.test(text) && /\d{4}/.test(text));
  const date = year ? new Date(Number(year), Number(month) - 1, Number(day)) : new Date(text.toUpperCase());
  if (!isClear || Number.isNaN(date.getTime()) || (year && date.getMonth() !== Number(month) - 1)) {
    throw new Fault(
      `"${raw}" is not a date, or could be read two ways. Write it as 2026-03-31, or as an age such as 7d.`,
    );
  }
  if (isEnd && !text.includes(':')) date.setDate(date.getDate() + 1);
  return date.getTime();
}

export function searchOf(view: Viewpoint, { query, scope = 'current', since, until, file, ...rest }: Request): Search {
  if (scope === 'environment' && !view.environment) throw new Fault('No environment is loaded.');
  const scopes = {
    current: { project: view.project?.key ?? null, within: view.environment ?? null },
    environment: { environment: view.environment ?? undefined },
    global: {},
    team: {},
  };
  const path =
    file && ((isAbsolute(file) && within(view.worktree, file)) || file.replaceAll('\\', '/').replace(/^\.?\//, ''));
  return {
    ...rest,
    ...scopes[scope],
    file: path,
    since: since ? parseDate(since) : undefined,
    until: until ? parseDate(until, true) : undefined,
  };
}

/** A search that someone asked for, which counts as recalling the memories that it finds. */
export async function recall(home: Home, view: Viewpoint, request: Request, model: ModelSource): Promise<Found> {
  if (request.scope === 'team') {
    const { query, scope, limit = 10, ...filters } = request;
    if (Object.values(filters).some(Boolean)) throw new Fault('A search on the server takes no filters.');
    return searchServer(home, query, limit, model);
  }
  const found = await search(home, request.query, searchOf(view, request), model);
  markRecalled(
    home.db,
    found.hits.filter(({ kind }) => kind !== 'session' && kind !== 'save').map(({ id }) => id),
  );
  return found;
}
