import { parseArgs } from 'node:util';
import { DEFAULTS } from '../src/config/settings.ts';
import { search } from '../src/search/search.ts';
import { embedWaiting } from '../src/search/vectors.ts';
import { openScratchStore } from '../src/store/open.ts';
import { cachedModel, cacheFolder } from './cached-model.ts';
import { SETS } from './retrieval-sets.ts';

const WAYS = { keyword: 'keyword', vector: 'meaning', hybrid: undefined } as const;

type Result = { kind: string; way: string; rank: number; isEmpty: boolean };

function summary(results: Result[]): string {
  if (results[0]?.kind === 'none')
    return `${results.filter(({ isEmpty }) => isEmpty).length} of ${results.length} empty`;
  const share = (k: number): string =>
    (results.filter(({ rank }) => rank && rank <= k).length / results.length).toFixed(3);
  return `${share(1)} / ${share(5)}`;
}

/** `npm run bench:search -- DATA [set…] [--model NAME [--url URL]]`: hit@1 / hit@5 by session, through the product's own search. */
export async function main(args: string[]): Promise<void> {
  const {
    values,
    positionals: [data, ...names],
  } = parseArgs({ args, options: { model: { type: 'string' }, url: { type: 'string' } }, allowPositionals: true });
  const config = { ...DEFAULTS, embedding: { ...DEFAULTS.embedding, ...values } };
  if (!data) throw new Error('Give the folder that holds transcripts/, labels/ and retrieval/.');
  const embed = await cachedModel(config.embedding);
  for (const name of names.length ? names : Object.keys(SETS)) {
    const results: Result[] = [];
    for (const { fill, queries } of SETS[name]?.(data) ?? []) {
      const home = { folder: cacheFolder, db: openScratchStore(), config };
      await fill(home);
      await embedWaiting(home, embed);
      for (const { query, kind, gold } of queries) {
        for (const [way, by] of Object.entries(WAYS)) {
          const { hits } = await search(home, query, { by, limit: 5 }, async () => embed);
          results.push({
            kind,
            way,
            rank: hits.findIndex((hit) => gold.includes(hit.session_id ?? '')) + 1,
            isEmpty: !hits.length,
          });
        }
      }
      home.db.close();
    }
    const rows = [...new Set(['all', ...results.map(({ kind }) => kind)])].map((kind) => {
      const own = results.filter((result) => (kind === 'all' ? result.kind !== 'none' : result.kind === kind));
      const cells = Object.keys(WAYS).map((way) => [way, summary(own.filter((result) => result.way === way))]);
      return [`${name} ${kind}`, { n: own.length / 3, ...Object.fromEntries(cells) }];
    });
    console.table(Object.fromEntries(rows));
  }
}
