import { DEFAULTS } from '../config/settings.ts';
import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { startBackground } from '../sessions/background.ts';
import { countWaiting } from '../store/passages.ts';
import { count } from '../text/time.ts';
import { browse } from './browse.ts';
import { byKeyword, byMeaning } from './candidates.ts';
import { type Filters, isBroad } from './filters.ts';
import { type Hit, hitOf } from './hits.ts';
import type { Embed } from './model.ts';
import { rank } from './rank.ts';
import { isCjk, termsOf } from './terms.ts';
import { embedWaiting, loadVectorFunctions } from './vectors.ts';

export type Search = Filters & { limit?: number; by?: 'keyword' | 'meaning' };

/** `note` says why meaning played a smaller part than it should. `isSure`: the first hit is well clear of chance. */
export type Found = { hits: Hit[]; note?: string; isSure?: boolean };

/** How a process gets the model: in itself, or in a child. */
export type ModelSource = (home: Home) => Promise<Embed>;

const CATCH_UP_MS = 400;
const MAX_QUERY = 2_000;

/** Embeds the query, after as much of the backlog as a person would wait for. */
export async function embedQuery(
  home: Home,
  query: string,
  model: ModelSource,
  patience: number = CATCH_UP_MS,
): Promise<{ vector?: Float32Array; note?: string }> {
  try {
    loadVectorFunctions(home.db);
    const embed = await model(home);
    const [vector] = await embed([query.slice(0, MAX_QUERY)]);
    await embedWaiting(home, embed, { deadline: Date.now() + patience });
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
  { limit = 10, by, ...given }: Search,
  model: ModelSource,
): Promise<Found> {
  const { db } = home;
  const terms = termsOf(query);
  const filters = { ...given, decayDays: home.config.decay_days };
  const { project, within, ...narrowing } = filters;
  if (!terms.length) return { hits: query.trim() || isBroad(narrowing) ? [] : browse(db, filters, limit) };
  const { vector, note } =
    by === 'keyword' ? { vector: undefined, note: undefined } : await embedQuery(home, query, model);
  const keyword = by === 'meaning' ? { terms: [], matches: [], phrase: [] } : byKeyword(db, query, filters);
  const matched = [...keyword.matches, ...keyword.phrase].map(({ passage }) => passage);
  const meaning = vector ? byMeaning(db, vector, filters, matched) : [];
  // The default model knows English only, and finds all Chinese and Japanese text alike.
  const isForeign =
    home.config.embedding.model === DEFAULTS.embedding.model && terms.filter(isCjk).length > terms.length / 2;
  const ranked = rank(db, keyword, meaning, !vector ? 0 : isForeign && !by ? 0.3 : 1);

  const hits: Hit[] = [];
  for (const { passage, score } of ranked) {
    const hit = hitOf(db, passage, score, terms);
    if (hit && !hits.some((other) => other.session_id && other.session_id === hit.session_id)) hits.push(hit);
    if (hits.length === limit) break;
  }
  return { hits, note, isSure: ranked[0]?.isSure };
}
