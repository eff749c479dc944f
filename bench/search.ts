import { join } from 'node:path';
import { type Home, openHome } from '../src/home.ts';
import { packageRoot } from '../src/paths.ts';
import { byMeaning } from '../src/search/candidates.ts';
import { type Embed, ownModel } from '../src/search/model.ts';
import { search } from '../src/search/search.ts';
import { wordsOf } from '../src/search/terms.ts';
import { adoptModel, loadVectorFunctions, putVector } from '../src/search/vectors.ts';
import { type Db, openDatabase } from '../src/store/driver.ts';
import { grouped } from '../src/text/time.ts';
import { hook } from './hooks.ts';
import { amount, exec, interleaved, type Machine, machine, type Row, ratio, timed } from './measure.ts';
import { addChats } from './retrieval-sets.ts';
import { newTranscript, prose, random, sentence } from './workload.ts';

const PER_SESSION = 50;
const bytesOf = (vector: Float32Array): Uint8Array =>
  new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength);

/** Embedding this many passages would take hours, so each vector is a blend of a few real ones, with noise. */
function blend(real: Float32Array[]): Float32Array {
  const [a, b, c] = [0, 1, 2].map(() => real[Math.floor(random() * real.length)]) as [
    Float32Array,
    Float32Array,
    Float32Array,
  ];
  const vector = a.map((value, i) => value + 0.6 * (b[i] as number) - 0.6 * (c[i] as number) + 0.08 * (random() - 0.5));
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}

/** Fills the store, and a second one with the same vectors as float32 in a vec0 table. */
async function fill(on: Machine, home: Home, embed: Embed, passages: number): Promise<Db> {
  const real = await embed(Array.from({ length: 400 }, () => sentence(8)));
  for (let n = 0; n < passages / PER_SESSION; n += 100) {
    const lines = (): { byUser: boolean; text: string }[] =>
      Array.from({ length: PER_SESSION }, () => ({ byUser: true, text: prose(4) }));
    addChats(
      home,
      Array.from({ length: 100 }, (_, i) => ({ id: `session-${n + i}`, at: Date.now(), lines: lines() })),
    );
  }
  const plain = openDatabase(join(on.root, 'plain.db'));
  loadVectorFunctions(plain);
  plain.exec('CREATE VIRTUAL TABLE floats USING vec0 (vector float[384])');
  adoptModel(home);
  home.db.transaction(() =>
    plain.transaction(() => {
      for (const key of home.db.column<number>('SELECT key FROM passages')) {
        const vector = blend(real);
        putVector(home.db, key, vector);
        plain.run('INSERT INTO floats (rowid, vector) VALUES (?, ?)', BigInt(key), bytesOf(vector));
      }
    }),
  );
  home.db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  return plain;
}

export async function searchRows(passages: number): Promise<Row[]> {
  const on = machine();
  const home = await openHome({ folder: on.data });
  const embed = await ownModel(home);
  const plain = await fill(on, home, embed, passages);
  const nearest = (vector: Float32Array): number[] =>
    plain.column<number>('SELECT rowid FROM floats WHERE vector MATCH ? AND k = 10', bytesOf(vector));
  let [query, vector, agreed, asked] = ['', new Float32Array(), 0, 0];

  const costs = await interleaved(30, {
    async next() {
      query = sentence(7);
      [vector] = (await embed([query])) as [Float32Array<ArrayBuffer>];
      const ours = byMeaning(home.db, vector, {}, [])
        .slice(0, 12)
        .map(({ passage }) => passage);
      agreed += nearest(vector).filter((passage) => ours.includes(passage)).length;
      asked += 10;
      return { wall: 0, cpu: 0 };
    },
    ours: () => timed(() => search(home, query, {}, ownModel)),
    here: () => timed(() => search(home, query, { project: 1, within: null }, ownModel)),
    plain: () =>
      timed(() => {
        nearest(vector);
        home.db.all(
          'SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY bm25(terms) LIMIT 20',
          wordsOf(query)
            .map((word) => `"${word}"`)
            .join(' OR '),
        );
      }),
  });
  const loading = `const t = require(${JSON.stringify(join(packageRoot, 'node_modules/@huggingface/transformers'))}); t.env.cacheDir = process.argv[1]; t.pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { dtype: 'q8' })`;
  const cold = await interleaved(5, {
    model: () => exec(on, process.execPath, ['-e', loading, join(on.data, 'models')]),
    rs: () =>
      hook(on, newTranscript(on, { cwd: '/chats' }), 'UserPromptExpansion', {
        command_name: 'leftoff:rs',
        command_args: sentence(4),
      }),
  });
  const size = `${grouped(passages)} passages`;
  return [
    ratio(`Search of ${size}, against a float32 scan and a BM25 OR query`, costs.ours.wall, costs.plain.wall, 0.5),
    ratio('The same, filtered to a project that holds them all', costs.here.wall, costs.plain.wall),
    amount("Of the exact scan's ten nearest, in our twelve nearest", (100 * agreed) / asked, '%'),
    ratio(`/rs "query" from cold on ${size}, against loading the model`, cold.rs.wall, cold.model.wall),
  ];
}
