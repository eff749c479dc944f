import type { Home } from '../home.ts';
import type { Db } from '../store/driver.ts';
import { readMeta, writeMeta } from '../store/meta.ts';
import { type Passage, WAITING } from '../store/passages.ts';
import { type Embed, modelName } from './model.ts';
import { textOfPassage } from './passages.ts';

const BATCH = 16;
const extended = new WeakSet<Db>();

/** Throws on a platform that sqlite-vec has no build for. */
export function loadVectorFunctions(db: Db): void {
  if (!extended.has(db)) db.loadExtension(require('sqlite-vec').getLoadablePath());
  extended.add(db);
}

/** A byte a dimension. Cosine distance ignores scale, so each vector uses the whole range. */
export function toBytes(vector: Float32Array): Uint8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), Number.MIN_VALUE);
  return new Uint8Array(Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer);
}

/** A bit a dimension: enough to pick the few hundred vectors worth comparing exactly. */
export function toBits(vector: Float32Array): Uint8Array {
  const bits = new Uint8Array(8 * Math.ceil(vector.length / 64));
  vector.forEach((value, index) => {
    if (value > 0) bits[index >> 3] = (bits[index >> 3] as number) | (1 << (index & 7));
  });
  return bits;
}

/** After a change of model, every passage waits again. */
export function adoptModel({ db, config }: Home): void {
  const name = modelName(config.embedding);
  if (readMeta(db, 'model') === name) return;
  db.transaction(() => {
    const before = readMeta(db, 'model');
    if (before && before !== name)
      db.exec(`DELETE FROM vectors; DELETE FROM sketches; UPDATE passages SET waiting = ${WAITING}`);
    writeMeta(db, 'model', name);
    writeMeta(db, 'model-baseline', undefined);
  });
}

const UNRELATED = [
  'The build fails after upgrading the compiler.',
  'Simmer the lentils until they are soft.',
  'Who won the regional chess final?',
  'Glaciers carved this valley long ago.',
];
/** The cosine that the default model gives unrelated texts at most, which search's weights and bars assume. */
const USUAL_BASELINE = 0.1;

function cosineOf(a: Float32Array, b: Float32Array): number {
  return (
    a.reduce((sum, value, index) => sum + value * (b[index] as number), 0) / (Math.hypot(...a) * Math.hypot(...b) || 1)
  );
}

async function measureBaseline(db: Db, embed: Embed): Promise<void> {
  const vectors = await embed(UNRELATED);
  const cosines = vectors.flatMap((a, index) => vectors.slice(index + 1).map((b) => cosineOf(a, b)));
  writeMeta(db, 'model-baseline', cosines.reduce((a, b) => a + b) / cosines.length);
}

/** Many models put even unrelated texts at 0.5 or more. Returns what puts the store's cosines on the default model's scale. */
export function rescaler(db: Db): (cosine: number) => number {
  const baseline = Math.min(0.95, Math.max(USUAL_BASELINE, readMeta<number>(db, 'model-baseline') ?? 0));
  return (cosine) => 1 - ((1 - cosine) * (1 - USUAL_BASELINE)) / (1 - baseline);
}

export function putVector(db: Db, passage: number, vector: Float32Array): void {
  if (!db.run('UPDATE passages SET waiting = 0 WHERE key = ?', passage).changes) return;
  db.run('INSERT OR REPLACE INTO vectors VALUES (?, ?)', passage, toBytes(vector));
  db.run('INSERT OR REPLACE INTO sketches VALUES (?, ?)', passage, toBits(vector));
}

export type Pace = { deadline?: number; onProgress?: (done: number) => void };

/** Embeds what is waiting, saves and memories first, then newest first. Returns how many it did. */
export async function embedWaiting(
  home: Home,
  embed: Embed,
  { deadline = Number.POSITIVE_INFINITY, onProgress }: Pace = {},
): Promise<number> {
  const { db } = home;
  adoptModel(home);
  if (readMeta(db, 'model-baseline') === undefined) await measureBaseline(db, embed);
  let done = 0;
  do {
    const batch = db.all<Passage>(
      'SELECT * FROM passages WHERE waiting > 0 ORDER BY waiting DESC, key DESC LIMIT ?',
      BATCH,
    );
    if (!batch.length) break;
    const vectors = await embed(batch.map((passage) => textOfPassage(db, passage) || ' '));
    const isStillOurs = db.transaction(() => {
      if (readMeta(db, 'model') !== modelName(home.config.embedding)) return false;
      for (const [index, { key }] of batch.entries()) putVector(db, key, vectors[index] as Float32Array);
      return true;
    });
    if (!isStillOurs) break;
    done += batch.length;
    onProgress?.(done);
  } while (Date.now() < deadline);
  return done;
}
