import type { Db } from '../store/driver.ts';
import { shortId } from '../store/meta.ts';
import type { Passage } from '../store/passages.ts';
import { clip, oneLine } from '../text/clip.ts';
import { textOfPassage } from './passages.ts';

/** A search result. The names are those of `leftoff search --json`. */
export type Hit = {
  id: string;
  /** `session`, `save`, or a kind of memory. */
  kind: string;
  session_id: string | null;
  title: string;
  snippet: string;
  score: number;
  date: string;
  project: string | null;
  /** For a session, the event that matched: `ID@N` opens the turns around it. */
  event?: number;
  /** Who made a memory, or a save that is not this user's own. */
  author?: string | null;
};

const SNIPPET = 240;
const PROJECT = '(SELECT name FROM projects WHERE projects.key = project) AS project';
const OWNERS = {
  session: `SELECT id, 'session' AS kind, id AS session_id, title, ${PROJECT} FROM sessions WHERE key = ?`,
  save: `SELECT id, 'save' AS kind, session AS session_id, coalesce(name, title) AS title, author, ${PROJECT} FROM saves WHERE key = ?`,
  memory: `SELECT id, kind, NULL AS session_id, substr(content, 1, 400) AS title, author, ${PROJECT} FROM memories WHERE key = ?`,
};

/** The stretch of `text` that holds the most of the terms. */
export function snippetOf(text: string, terms: string[]): string {
  const flat = oneLine(text);
  const lower = flat.toLowerCase();
  const stems = terms.map((term) => term.slice(0, Math.max(4, term.length - 3)));
  const starts = stems
    .map((stem) => lower.indexOf(stem))
    .filter((at) => at >= 0)
    .map((at) => Math.max(0, at - 40));
  const held = (start: number): number =>
    stems.filter((stem) => lower.slice(start, start + SNIPPET).includes(stem)).length;
  const best = [0, ...starts].reduce((a, b) => (held(b) > held(a) ? b : a));
  const start = best && best + flat.slice(best, best + 30).indexOf(' ') + 1;
  return (start ? '…' : '') + clip(flat.slice(start), SNIPPET);
}

export function hitOf(db: Db, key: number, score: number, terms: string[]): Hit | undefined {
  const passage = db.get<Passage>('SELECT * FROM passages WHERE key = ?', key);
  const owner = (['session', 'save', 'memory'] as const).find((column) => passage?.[column]);
  const row =
    passage &&
    owner &&
    db.get<Pick<Hit, 'id' | 'kind' | 'session_id' | 'title' | 'project'>>(OWNERS[owner], passage[owner]);
  if (!passage || !row) return undefined;
  return {
    ...row,
    title: clip(oneLine(row.title), 80),
    snippet: snippetOf(
      owner === 'memory' ? textOfPassage(db, passage).replace(/\n\[.*\]$/, '') : textOfPassage(db, passage),
      terms,
    ),
    score: Number(score.toFixed(4)),
    date: new Date(passage.at).toISOString(),
    event: ['talk', 'work'].includes(passage.kind) && owner === 'session' ? passage.first : undefined,
  };
}

/** What opens a result. */
export const handleOf = ({ id, event }: Hit): string => shortId(id) + (event === undefined ? '' : `@${event}`);
