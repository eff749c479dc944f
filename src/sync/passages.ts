import type { Client } from 'pg';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { type Hit, hitOf, snippetOf } from '../search/hits.ts';
import { modelName } from '../search/model.ts';
import { textOfPassage } from '../search/passages.ts';
import type { Found, ModelSource } from '../search/search.ts';
import { indexedWords, termsOf } from '../search/terms.ts';
import { readMeta } from '../store/meta.ts';
import type { Passage } from '../store/passages.ts';
import { withServer } from './connection.ts';
import { serverInfo, VISIBLE } from './schema.ts';
import { readSyncSettings } from './settings.ts';

const BATCH = 500;
/** With no word in common, a passage further than this is chance. */
const LEAST_COSINE = 0.33;

/** Gives the server the embedded passages of records that have none there. A record loses its passages whenever it changes. */
export async function pushPassages({ db }: Home, server: Client): Promise<void> {
  if (!db.get('SELECT 1 FROM vectors')) return;
  const bare = `SELECT space, id, version FROM leftoff.records AS r WHERE ${VISIBLE} AND writer = current_user AND body IS NOT NULL
    AND NOT EXISTS (SELECT FROM leftoff.passages AS p WHERE p.space = r.space AND p.id = r.id)`;
  const owned = (
    [
      ['session', 'sessions'],
      ['save', 'saves'],
      ['memory', 'memories'],
    ] as const
  ).map(([column, table]) => `${column} = (SELECT key FROM ${table} WHERE id = ? AND version = ? AND NOT dirty)`);
  const select = `SELECT passages.*, vector FROM passages LEFT JOIN vectors ON passage = key WHERE kind <> 'work' AND (${owned.join(' OR ')})`;
  let rows: object[] = [];
  const flush = async (): Promise<void> => {
    // The lock keeps a record from being forgotten between the check of its version and the insert.
    const insert = `INSERT INTO leftoff.passages SELECT p.space, p.id, n, $2, hit, words, to_tsvector('english', terms), embedding::vector
      FROM json_to_recordset($1) AS p (space text, id text, version bigint, n int, hit jsonb, words text, terms text, embedding text)
      JOIN leftoff.records AS r ON (r.space, r.id, r.version) = (p.space, p.id, p.version) FOR SHARE OF r ON CONFLICT DO NOTHING`;
    if (rows.length)
      await server.query(insert, [
        JSON.stringify(rows, (_, value) => (typeof value === 'string' ? Buffer.from(value).toString() : value)),
        readMeta(db, 'model'),
      ]);
    rows = [];
  };
  for (const { space, id, version } of (await server.query(bare)).rows) {
    const passages = db.all<Passage & { vector: Uint8Array | null }>(
      select,
      ...owned.flatMap(() => [id, Number(version)]),
    );
    if (passages.some(({ vector }) => !vector)) continue;
    passages.forEach(({ vector, ...passage }, n) => {
      const words = textOfPassage(db, passage);
      const hit = { ...hitOf(db, passage.key, 0, []), snippet: undefined };
      rows.push({
        space,
        id,
        version,
        n,
        hit,
        words,
        terms: indexedWords(words),
        embedding: `[${Int8Array.from(vector as Uint8Array)}]`,
      });
    });
    if (rows.length >= BATCH) await flush();
  }
  await flush();
}

/** Searches all that this member can see, on the server. An exact scan: an index under row-level security misses results. */
export async function searchServer(home: Home, query: string, limit: number, model: ModelSource): Promise<Found> {
  const { url } = readSyncSettings(home.folder);
  const terms = termsOf(query);
  if (!terms.length) return { hits: [] };
  const [vector = []] = await (await model(home))([query.slice(0, 2_000)]);
  return withServer(url, async (server) => {
    if (!(await serverInfo(server)).searches)
      throw new Fault(
        'The sync server has no pgvector. Install it, and run `leftoff sync init` again as the role that set it up.',
      );
    const sql = `WITH scored AS (
        SELECT space, id, hit, words, 1 - (embedding <=> $1::vector) AS cosine,
          (SELECT avg((terms @@ plainto_tsquery('english', term))::int) FROM unnest($2::text[]) AS term) AS share
        FROM leftoff.passages WHERE ${VISIBLE} AND model = $3 AND (space, id, n) IN (
          (SELECT space, id, n FROM leftoff.passages WHERE ${VISIBLE} AND model = $3 ORDER BY embedding <=> $1::vector LIMIT 200) UNION
          (SELECT space, id, n FROM leftoff.passages WHERE ${VISIBLE} AND terms @@ plainto_tsquery('english', array_to_string($2::text[], ' ')) LIMIT 200))
      ), best AS (
        SELECT DISTINCT ON (id) space, id, hit, words, cosine + 0.5 * share ^ 2 AS score FROM scored ORDER BY id, score DESC, space
      ) SELECT hit, words, score, writer FROM best JOIN leftoff.records USING (space, id) WHERE score > ${LEAST_COSINE} ORDER BY score DESC LIMIT $4`;
    const { rows } = await server.query(sql, [`[${vector}]`, terms, modelName(home.config.embedding), limit]);
    const text = (value: unknown): string => (typeof value === 'string' ? value : '');
    const hits = rows.map(
      ({ hit, words, score, writer }): Hit => ({
        id: text(hit.id),
        kind: text(hit.kind),
        session_id: text(hit.session_id) || null,
        title: text(hit.title),
        snippet: snippetOf(words, terms),
        score: Number(Number(score).toFixed(4)),
        date: text(hit.date),
        project: text(hit.project) || null,
        author: writer,
      }),
    );
    return { hits };
  });
}
