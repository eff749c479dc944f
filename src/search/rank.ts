import type { Db } from '../store/driver.ts';
import { DAY } from '../text/time.ts';
import { type KeywordMatches, type Match, passageCount, VECTOR_MATCHES } from './candidates.ts';
import { isCjk } from './terms.ts';

export type Ranked = { owner: number; passage: number; score: number; isSure: boolean };

/** What speaks for one session, save or memory. Each is from 0 to 1. */
type Evidence = {
  /** The best passage's cosine, and the mean of the next two. */
  cosine: number;
  support: number;
  /** The best passage by cosine and BM25 together. */
  both: number;
  /** The share of the query's rarity that is in one passage, in three neighbours, and anywhere. */
  together: number;
  nearby: number;
  anywhere: number;
  /** How often it has the terms, weighted by how few other owners do. */
  throughout: number;
  phrase: number;
};

/**
 * Fitted by softmax regression on the tuning sets, then rounded. Scores are added, not ranks:
 * reciprocal rank fusion lets a stray word outvote a clear match by meaning, and measured lower.
 */
const WEIGHTS = {
  cosine: 6.5,
  both: 6.5,
  support: 5.5,
  together: 3,
  nearby: 3.5,
  throughout: 2,
  phrase: 2,
  size: -0.7,
};
/** At most this much for being new, and for being important: enough to settle a near tie and no more. */
const NUDGE = 0.2;
const FINALISTS = 60;
/** How near the passage of this rank is shows how near an unrelated one comes to the query. A few passages cannot show that. */
const BACKGROUND = { rank: 50, usual: 0.16 };

function gather(
  keyword: KeywordMatches,
  meaning: Match[],
  owners: number,
): Map<number, Evidence & { passage: number }> {
  const { terms } = keyword;
  const rarity = terms.reduce((sum, term) => sum + term.rarity, 0) || 1;
  const shareIn = (passages: number[]): number =>
    terms.reduce((sum, term) => sum + (passages.some((passage) => term.passages.has(passage)) ? term.rarity : 0), 0) /
    rarity;
  const floor = meaning.length >= VECTOR_MATCHES ? (meaning[VECTOR_MATCHES - 1] as Match).score : 0;
  const cosines = new Map(meaning.map(({ passage, score }) => [passage, score]));
  const bm25 = new Map(keyword.matches.map(({ passage, score }) => [passage, score / rarity]));
  const phrases = new Set(keyword.phrase.map(({ passage }) => passage));
  const all = new Map<number, Evidence & { passage: number; best: number; top: number[] }>();

  for (const { owner, passage } of new Map(
    [...keyword.phrase, ...keyword.matches, ...meaning].map((match) => [match.passage, match]),
  ).values()) {
    const own = all.get(owner) ?? {
      cosine: 0,
      support: 0,
      both: 0,
      together: 0,
      nearby: 0,
      anywhere: 0,
      throughout: 0,
      phrase: 0,
      passage,
      best: -1,
      top: [floor, floor, floor],
    };
    all.set(owner, own);
    const share = shareIn([passage]);
    // A passage with no vector, such as a command or one that is not embedded yet, is taken to be as near as its words are.
    const cosine = cosines.get(passage) ?? floor + 0.7 * share ** 2 * Math.max(0, (meaning[0]?.score ?? 0) - floor);
    const both = cosine + 0.3 * (bm25.get(passage) ?? 0);
    own.top.push(cosine);
    own.both = Math.max(own.both, both, floor);
    own.together = Math.max(own.together, share);
    own.nearby = Math.max(own.nearby, shareIn([passage - 1, passage, passage + 1]));
    own.phrase ||= Number(phrases.has(passage));
    const appeal = both + 0.3 * share + 0.2 * Number(phrases.has(passage));
    if (appeal > own.best) Object.assign(own, { best: appeal, passage });
  }

  const spread = terms.map((term) =>
    term.isCommon ? 0 : Math.log(1 + (Math.max(0, owners - term.owners.size) + 0.5) / (term.owners.size + 0.5)),
  );
  const totalSpread = spread.reduce((a, b) => a + b, 0) || 1;
  for (const [owner, own] of all) {
    const [first = 0, second = 0, third = 0] = own.top.sort((a, b) => b - a);
    Object.assign(own, { cosine: first, support: (second + third) / 2 });
    terms.forEach((term, index) => {
      const held = term.owners.get(owner) ?? 0;
      own.throughout += (((spread[index] as number) / totalSpread) * held) / (held + 1);
      own.anywhere += held ? term.rarity / rarity : 0;
    });
  }
  return all;
}

function describe(db: Db, owner: number): { size: number; at: number; importance: number } {
  const [column, key] =
    owner > 0 ? ['session', owner] : owner % 2 ? ['memory', (-owner - 1) / 2] : ['save', -owner / 2];
  const importance = column === 'memory' ? '(SELECT importance FROM memories WHERE key = passages.memory)' : '0.5';
  const sql = `SELECT at, ${importance} AS importance, (SELECT count(*) FROM passages WHERE ${column} = ?) AS size FROM passages WHERE ${column} = ? LIMIT 1`;
  return db.get(sql, key, key) ?? { size: 1, at: 0, importance: 0 };
}

/** Returns how far an owner's evidence is above what chance would give. The constants were fitted on questions with and without an answer. */
function judgeOf(
  db: Db,
  { terms }: KeywordMatches,
  meaning: Match[],
  trust: number,
): (owner: number, it: Evidence) => number {
  const total = passageCount(db);
  // Three words of nine say more than one of three, so words count in units of one that is found nowhere else.
  const words = terms.reduce((sum, term) => sum + term.rarity, 0) / Math.log(2 * total + 2);
  const isFew = meaning.length < VECTOR_MATCHES;
  const searched = isFew ? meaning.length + 1 : Math.min(total, 5_000);
  const background = isFew ? BACKGROUND.usual : (meaning[BACKGROUND.rank] as Match).score;
  const chance = (terms.length ? 0.165 : 0.1) + 0.014 * Math.log(searched) + 0.45 * background;
  const byWordsAlone = terms.some(({ text }) => isCjk(text)) ? 0.15 : 0.3;
  return (owner, it) => {
    // Saves and memories are few, so chance brings none of them as near.
    const margin =
      trust < 0.5
        ? 0.25 * it.cosine * trust + it.anywhere - byWordsAlone
        : it.cosine + 0.065 * words * it.nearby - (owner < 0 ? Math.min(chance, 0.3) : chance);
    return Math.max(margin, it.together - 0.6);
  };
}

/**
 * Owners, in no order; none if nothing is a likelier match than chance. `trust` is how far the cosines
 * can be believed, from 0 for no model to 1.
 */
export function rank(db: Db, keyword: KeywordMatches, meaning: Match[], trust: number): Ranked[] {
  const owners =
    db.column<number>(
      `SELECT ${['sessions', 'saves', 'memories'].map((name) => `(SELECT count(*) FROM (SELECT 1 FROM ${name}${name === 'saves' ? " WHERE kind = 'save'" : ''} LIMIT 2000))`).join(' + ')}`,
    )[0] ?? 1;
  const judge = judgeOf(db, keyword, meaning, trust);
  const scored = [...gather(keyword, meaning, owners)].map(([owner, it]) => {
    const byMeaning = WEIGHTS.cosine * it.cosine + WEIGHTS.support * it.support;
    const byWords =
      WEIGHTS.together * it.together ** 2 +
      WEIGHTS.nearby * it.nearby +
      WEIGHTS.throughout * it.throughout +
      WEIGHTS.phrase * it.phrase;
    return {
      owner,
      passage: it.passage,
      score: trust * byMeaning + WEIGHTS.both * it.both + byWords,
      margin: judge(owner, it),
    };
  });
  const finalists = scored.sort((a, b) => b.score - a.score).slice(0, FINALISTS);
  const clearest = Math.max(...finalists.map(({ margin }) => margin));
  if (clearest < 0) return [];
  // Doubtful results are worth showing only beside others that are not much better.
  const tolerance = clearest > 0.35 ? 0 : 0.15;

  return finalists
    .filter(({ margin }) => margin >= -tolerance)
    .map(({ owner, passage, score, margin }) => {
      const { size, at, importance } = describe(db, owner);
      const nudge = NUDGE * (importance + Math.exp(Math.min(0, at - Date.now()) / (60 * DAY)));
      // A long session matches anything a little.
      return {
        owner,
        passage,
        score: score + WEIGHTS.size * Math.log(Math.max(size, 4) / 4) + nudge,
        isSure: margin > 0.04,
      };
    });
}
