import { DAY } from '../text/time.ts';
import type { Db } from './driver.ts';
import { idRange } from './meta.ts';
import { table } from './table.ts';

export const MEMORY_KINDS = ['note', 'decision', 'gotcha', 'todo', 'skill'] as const;

/** With no project it holds in its whole environment; with neither, everywhere. */
export type Memory = {
  key: number;
  id: string;
  project: number | null;
  environment: string | null;
  kind: (typeof MEMORY_KINDS)[number];
  content: string;
  /** Equal for two ways of typing the same thing. */
  contentKey: string;
  tags: string[];
  files: string[];
  importance: number;
  pinned: boolean;
  /** With the team. */
  shared: boolean;
  /** Null follows the config. 0 never decays. */
  decayDays: number | null;
  /** `user`, `assistant`, a teammate, or the tool that it was imported from. */
  author: string;
  session: string | null;
  /** The save that it was given to, or the memory that it is a losing version of. It is erased with that. */
  save: string | null;
  branch: string | null;
  createdAt: number;
  updatedAt: number;
  recalledAt: number;
  doneAt: number | null;
  archivedAt: number | null;
  supersededBy: string | null;
};

export const memories = table<Memory>('memories', {
  json: ['tags', 'files'],
  flags: ['pinned', 'shared'],
  synced: true,
});

export const memoriesById = (db: Db, id: string): Memory[] =>
  id.length < 6 ? [] : memories.select(db, 'WHERE id >= ? AND id < ? LIMIT 2', ...idRange(id));

/** SQL for a memory that is neither archived nor superseded. Decay is a matter of the clock, so nothing has to sweep. */
export function isCurrent(decayDays: number): string {
  const days = `coalesce(decay_days, ${Number(decayDays)})`;
  const isFresh = `pinned OR memories.kind = 'skill' OR ${days} = 0 OR recalled_at + ${days} * ${DAY} > unixepoch() * 1000`;
  return `(archived_at IS NULL AND superseded_by IS NULL AND (${isFresh}))`;
}
