import { hash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { Fault } from '../../fault.ts';
import type { Home } from '../../home.ts';
import { isExcluded, settle } from '../../sessions/place.ts';
import { type Fields, string } from '../../transcript/fields.ts';
import { refOf } from '../extract.ts';
import type { Draft, ProjectRef } from '../records.ts';

/** `environment` is where the user asked imported servers to go. `notes` collects what they should be told. */
export type Reading = { home: Home; path: string; environment?: string; notes: string[] };

/** An Error in place of a draft is one bad record, which does not stop the rest. */
export type Drafts = Iterable<Draft | Error> | AsyncIterable<Draft | Error>;

const MAX_DOCUMENT = 256 * 1024 * 1024;

/** The same source gives the same id, so a second import adds nothing, and what was forgotten stays so. */
export const idFor = (...parts: unknown[]): string => hash('sha1', JSON.stringify(parts)).slice(0, 16);

/** Undefined for an excluded folder. */
export const projectAt = (home: Home, folder: string): ProjectRef | undefined =>
  isExcluded(home, folder) ? undefined : refOf(settle(home.db, folder).project);

export function readText(path: string, limit: number = MAX_DOCUMENT): string {
  if (statSync(path).size > limit) throw new Fault(`it is larger than ${Math.round(limit / 1024)} KB`);
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.includes('\0')) throw new Fault('it is not UTF-8 text');
  return text.replace(/\r\n?/g, '\n');
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message would quote the text.
    const at = Number(/position (\d+)/.exec(String(error))?.[1] ?? Number.NaN);
    throw new Fault(
      `it is not valid JSON${Number.isNaN(at) ? '' : ` at line ${text.slice(0, at).split('\n').length}`}`,
    );
  }
}

/** Epoch milliseconds, or a date in a spelling that can be read only one way. */
export function timeOf(value: unknown): number | undefined {
  if (typeof value === 'number') return Math.round(value);
  return /^\d{4}|[a-z]{3}/i.test(string(value).trim()) ? Date.parse(string(value).trim()) || undefined : undefined;
}

export const optional = (row: Fields, ...names: string[]): string | undefined =>
  names.map((name) => string(row[name]).trim()).find(Boolean);

/** The times of a memory that is being imported: its decay clock starts now. */
export const madeAt = (at: number): { createdAt: number; updatedAt: number; recalledAt: number } => ({
  createdAt: at,
  updatedAt: at,
  recalledAt: Date.now(),
});
