import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { startBackground } from '../sessions/background.ts';
import { countWaiting } from '../store/passages.ts';
import { count } from '../text/time.ts';
import { byKeyword, byMeaning, type Match } from './candidates.ts';
import type { Filters } from './filters.ts';
import { type Hit, hitOf } from './hits.ts';
import type { Embed } from './model.ts';
import { rank } from './rank.ts';
import { termsOf } from './terms.ts';
import { embedWaiting, loadVectorFunctions } from './vectors.ts';

export type Search = Filters & { limit?: number; by?: 'keyword' | 'meaning' };

/** `note` says why meaning played a smaller part than it should. */
export type Found = { hits: Hit[]; note?: string };

/** How a process gets the model: in itself, or in a child. */
export type ModelSource = (home: Home) => Promise<Embed>;

const CATCH_UP_MS = 400;
const MAX_QUERY = 2_000;

/** Embeds the query, after as much of the backlog as a person would wait for. */
async function embedQuery(
  home: Home,
  query: string,
  model: ModelSource,
): Promise<{ vector?: Float32Array; note?: string }> {
  try {
    loadVectorFunctions(home.db);
    const embed = await model(home);
    const [vector] = await embed([query.slice(0, MAX_QUERY)]);
    await embedWaiting(home, embed, { deadline: Date.now() + CATCH_UP_MS });
    const waiting = countWaiting(home.db);
    if (waiting) startBackground(home);
    return {
      vector,
      note: waiting ? `${count(waiting, 'passage')} can be found only by keyword until indexing ends.` : undefined,
    };
  } catch (error) {
    startBackground(home);
    return { note: `Search is by keyword for now: ${messageOf(error).split('\n')[0]}.` };
  }
}

/** The one search behind `/rs`, `recall` and `leftoff search`. Any text is a valid query. */
export async function search(
  home: Home,
  query: string,
  { limit = 10, by, ...filters }: Search,
  model: ModelSource,
): Promise<Found> {
  const { db } = home;
  const terms = termsOf(query);
  if (!terms.length) return { hits: [] };
  const { vector, note } =
    by === 'keyword' ? { vector: undefined, note: undefined } : await embedQuery(home, query, model);
  const keyword = by === 'meaning' ? undefined : byKeyword(db, query, filters);
  const passages = (matches: Match[] = []): number[] => matches.map(({ passage }) => passage);
  const meaning = vector && byMeaning(db, vector, filters, passages(keyword?.matches));

  const hits: Hit[] = [];
  for (const { passage, score, isGood } of rank(keyword, meaning)) {
    const hit = isGood ? hitOf(db, passage, score, terms) : undefined;
    if (hit && !hits.some((other) => other.session_id && other.session_id === hit.session_id)) hits.push(hit);
    if (hits.length === limit) break;
  }
  return { hits, note };
}
