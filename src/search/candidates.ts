import type { Db } from '../store/driver.ts';
import { type Filters, isBroad, passageClause } from './filters.ts';
import { quoted, termsOf, wordsOf } from './terms.ts';
import { loadVectorFunctions, rescaler, toBits, toBytes } from './vectors.ts';

/** A passage that matched, with its owner: a session's key, or the negative of a save's or memory's, made distinct. */
export type Match = { passage: number; owner: number; score: number };

export type Term = {
  text: string;
  /** How rare it is among passages: BM25's inverse document frequency. */
  rarity: number;
  /** Too common to list in full: it is looked for only in passages that have a rarer term too. */
  isCommon: boolean;
  /** How many passages of each owner hold it. */
  owners: Map<number, number>;
  passages: Set<number>;
};

export type KeywordMatches = { terms: Term[]; matches: Match[]; phrase: Match[] };

const OWNER = 'coalesce(passages.session, -2 * passages.save, -2 * passages.memory - 1)';
const KEYWORD_MATCHES = 400;
export const VECTOR_MATCHES = 200;
/** How many of the nearest by bits are compared exactly. The more passages, the more come near by chance. */
const SKETCH_MATCHES = { least: 2_500, share: 0.02 };
/** A term in more passages than this says little, and ranking by it takes long. */
const COMMON = 3_000;
const FROM_TERMS = 'FROM terms CROSS JOIN passages ON passages.key = terms.rowid WHERE terms MATCH ?';

export const passageCount = (db: Db): number => db.column<number>('SELECT coalesce(max(key), 0) FROM passages')[0] ?? 0;

function rarityOf(db: Db, text: string, total: number): Pick<Term, 'rarity' | 'isCommon'> & { held: number } {
  const sql = 'SELECT count(*) AS held, max(rowid) AS reach FROM (SELECT rowid FROM terms WHERE terms MATCH ? LIMIT ?)';
  const { held = 0, reach = total } = db.get<{ held: number; reach: number }>(sql, quoted(text), COMMON) ?? {};
  // How far the count had to go tells how common a term is, without counting them all.
  const estimate = held === COMMON ? Math.min(total, (held * total) / reach) : held;
  return { held, rarity: Math.log(1 + (total - estimate + 0.5) / (estimate + 0.5)), isCommon: held === COMMON };
}

function holders(db: Db, expression: string, filters: Filters): Pick<Term, 'owners' | 'passages'> {
  const { sql, values } = passageClause(filters);
  const list = `SELECT json_group_array(json_array(passages.key, ${OWNER})) ${FROM_TERMS} AND ${sql}`;
  const pairs: [number, number][] = expression
    ? JSON.parse(db.column<string>(list, expression, ...values)[0] as string)
    : [];
  const owners = new Map<number, number>();
  for (const [, owner] of pairs) owners.set(owner, (owners.get(owner) ?? 0) + 1);
  return { owners, passages: new Set(pairs.map(([passage]) => passage)) };
}

function ranked(db: Db, expression: string, filters: Filters, limit: number): Match[] {
  const { sql, values } = passageClause(filters);
  const select = `SELECT passages.key AS passage, ${OWNER} AS owner, -bm25(terms) AS score ${FROM_TERMS} AND ${sql} ORDER BY score DESC LIMIT ?`;
  return db.all<Match>(select, expression, ...values, limit);
}

/** BM25's best passages for any of the query's terms, and those that hold the whole query word for word. */
export function byKeyword(db: Db, query: string, filters: Filters): KeywordMatches {
  const total = passageCount(db);
  const counted = termsOf(query).map((text) => ({ text, ...rarityOf(db, text, total) }));
  const listed = counted.map((term) => ({
    ...term,
    ...holders(db, term.held && !term.isCommon ? quoted(term.text) : '', filters),
  }));
  const any = (terms: Term[]): string => terms.map(({ text }) => quoted(text)).join(' OR ');
  const common = listed.filter((term) => term.isCommon).sort((a, b) => b.rarity - a.rarity);
  const telling = any(listed.filter((term) => term.owners.size));
  const expression = telling || any(common.slice(0, 1));
  // Terms that are nearly everywhere add nothing to BM25 but time.
  const helpers = common.filter((term) => term.rarity > 1).slice(0, 4);
  const terms = listed.map((term) => {
    if (!term.isCommon) return term;
    const isCounted = helpers.includes(term) || (!telling && term === common[0]);
    return isCounted
      ? { ...term, ...holders(db, `${quoted(term.text)} AND (${expression})`, filters) }
      : { ...term, rarity: 0 };
  });
  const alone = expression ? ranked(db, expression, filters, KEYWORD_MATCHES) : [];
  const together = helpers.length ? ranked(db, `(${expression}) AND (${any(helpers)})`, filters, KEYWORD_MATCHES) : [];
  const matches = [...new Map([...alone, ...together].map((match) => [match.passage, match])).values()].sort(
    (a, b) => b.score - a.score,
  );
  const words = wordsOf(query);
  const isPhrase = words.length > 1 && words.length <= 24 && terms.every((term) => term.isCommon || term.owners.size);
  return { terms, matches, phrase: isPhrase && matches.length ? ranked(db, `"${words.join(' ')}"`, filters, 50) : [] };
}

/** The nearest passages by cosine, and the cosine of each passage in `also`. */
export function byMeaning(db: Db, vector: Float32Array, filters: Filters, also: number[]): Match[] {
  loadVectorFunctions(db);
  const { sql, values } = passageClause(filters);
  const source = isBroad(filters)
    ? 'sketches'
    : `passages CROSS JOIN sketches ON sketches.passage = passages.key WHERE ${sql}`;
  const near = `SELECT passage FROM ${source} ORDER BY vec_distance_hamming(vec_bit(bits), vec_bit(?)) LIMIT ?`;
  const shortlist = Math.max(SKETCH_MATCHES.least, Math.round(SKETCH_MATCHES.share * passageCount(db)));
  const exact = `SELECT passage, ${OWNER} AS owner, 1 - vec_distance_cosine(vec_int8(vector), vec_int8(?)) AS score
    FROM vectors CROSS JOIN passages ON passages.key = passage
    WHERE passage IN (SELECT * FROM (${near}) UNION SELECT value FROM json_each(?)) AND ${sql} ORDER BY score DESC`;
  const matches = db.all<Match>(
    exact,
    toBytes(vector),
    ...(isBroad(filters) ? [] : values),
    toBits(vector),
    shortlist,

    JSON.stringify(also),
    ...values,
  );
  const wanted = new Set(also);
  const rescale = rescaler(db);
  return matches
    .filter((match, rank) => rank < VECTOR_MATCHES || wanted.has(match.passage))
    .map((match) => ({ ...match, score: rescale(match.score) }));
}
