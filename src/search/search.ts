import { DEFAULTS } from '../config/settings.ts';
import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { startBackground } from '../sessions/background.ts';
import type { Db } from '../store/driver.ts';
import { countWaiting } from '../store/passages.ts';
import { count } from '../text/time.ts';
import { browse } from './browse.ts';
import { byKeyword, byMeaning } from './candidates.ts';
import { type Filters, isBroad } from './filters.ts';
import { type Hit, hitOf } from './hits.ts';
import type { Embed } from './model.ts';
import { nearness, type Period, periodOf } from './period.ts';
import { type Ranked, rank } from './rank.ts';
import { isCjk, isStopWord, termsOf, wordsOf } from './terms.ts';
import { embedWaiting, loadVectorFunctions } from './vectors.ts';

export type Search = Filters & { limit?: number; by?: 'keyword' | 'meaning' };

/**
 * `note` says why meaning played a smaller part than it should. `isSure`: the first hit is well clear of chance.
 * `isListing`: the query named only a time, and every hit answers it equally.
 */
export type Found = { hits: Hit[]; note?: string; isSure?: boolean; isListing?: boolean };

/** How a process gets the model: in itself, or in a child. */
export type ModelSource = (home: Home) => Promise<Embed>;

const CATCH_UP_MS = 400;
const MAX_QUERY = 2_000;
/** On the scale of `rank`'s scores: what being from the named time is worth, and how far behind the best a result is still shown. */
const RIGHT_TIME = 4.5;
const TOO_FAR_BEHIND = 11;
/** "What did we work on yesterday?" asks for all of it. */
const ANY_WORK = /^(?:work(?:ed|ing)?|done|happened|sessions?|everything|things?|stuff)$/;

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

type Ranking = { ranked: Ranked[]; note?: string };

async function rankFor(
  home: Home,
  query: string,
  scopes: Filters[],
  by: Search['by'],
  model: ModelSource,
): Promise<Ranking> {
  const { db } = home;
  const terms = termsOf(query);
  const { vector, note } =
    by === 'keyword' ? { vector: undefined, note: undefined } : await embedQuery(home, query, model);
  // The default model knows English only, and finds all Chinese and Japanese text alike.
  const isForeign =
    home.config.embedding.model === DEFAULTS.embedding.model && terms.filter(isCjk).length > terms.length / 2;
  const ranked = scopes.flatMap((filters) => {
    const keyword = by === 'meaning' ? { terms: [], matches: [], phrase: [] } : byKeyword(db, query, filters);
    const matched = [...keyword.matches, ...keyword.phrase].map(({ passage }) => passage);
    const meaning = vector ? byMeaning(db, vector, filters, matched) : [];
    return rank(db, keyword, meaning, !vector ? 0 : isForeign && !by ? 0.3 : 1);
  });
  return { ranked, note };
}

const during = (filters: Filters, { since, until }: Period): Filters => ({
  ...filters,
  since: Math.max(since, filters.since ?? since),
  until: Math.min(until, filters.until ?? until),
});

/** Each owner's best, best first. */
function hitsOf(db: Db, ranked: Ranked[], terms: string[], limit: number): Hit[] {
  const hits: Hit[] = [];
  const least = (ranked[0]?.score ?? 0) - TOO_FAR_BEHIND;
  for (const { passage, score } of ranked) {
    if (hits.length === limit || score < least) break;
    const hit = hitOf(db, passage, score, terms);
    const isRepeat = (other: Hit): boolean => (other.session_id ?? other.id) === (hit?.session_id ?? hit?.id);
    if (hit && !hits.some(isRepeat)) hits.push(hit);
  }
  return hits;
}

/**
 * The one search behind `/rs`, `recall` and `leftoff search`. Any text is a valid query. A time that it names favours
 * what happened then and hides nothing, because the words may be what is sought.
 */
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
  const period = periodOf(query.slice(0, MAX_QUERY));
  const hasSubject = period && wordsOf(period.rest).some((word) => !isStopWord(word) && !ANY_WORK.test(word));
  const everythingThen = period && !hasSubject ? browse(db, during(filters, period), limit) : [];
  if (everythingThen.length) return { hits: everythingThen, isListing: true };

  const { ranked, note } = await rankFor(home, query, [filters], by, model);
  if (period) {
    // The period has a search of its own, or in a large store its matches might not be among the candidates.
    if (hasSubject)
      ranked.push(...(await rankFor(home, period.rest, [filters, during(filters, period)], by, model)).ranked);
    for (const each of ranked)
      each.score +=
        RIGHT_TIME * nearness(period, db.column<number>('SELECT at FROM passages WHERE key = ?', each.passage)[0] ?? 0);
  }
  ranked.sort((a, b) => b.score - a.score);
  return { hits: hitsOf(db, ranked, terms, limit), note, isSure: ranked[0]?.isSure };
}
