import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULTS, type Embedding } from '../src/config/settings.ts';
import { packageRoot } from '../src/paths.ts';
import { type Embed, loadModel } from '../src/search/model.ts';
import { openDatabase } from '../src/store/driver.ts';

export const cacheFolder: string = join(packageRoot, '.cache');

/** A model, with its vectors kept by content between runs. */
export async function cachedModel(embedding: Embedding = DEFAULTS.embedding): Promise<Embed> {
  mkdirSync(cacheFolder, { recursive: true });
  const embed = await loadModel(cacheFolder, embedding, { download: true });
  const db = openDatabase(join(cacheFolder, `${encodeURIComponent(embedding.model)}.db`));
  db.exec(
    'PRAGMA journal_mode = wal; PRAGMA synchronous = off; CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)',
  );
  const stored = (text: string): Uint8Array | undefined =>
    db.column<Uint8Array>('SELECT vector FROM vectors WHERE text = ?', hash('sha1', text))[0];
  return async (texts) => {
    const missing = texts.filter((text) => !stored(text));
    for (const [index, vector] of (missing.length ? await embed(missing) : []).entries()) {
      const bytes = new Uint8Array(Float32Array.from(vector).buffer);
      db.run('INSERT OR IGNORE INTO vectors VALUES (?, ?)', hash('sha1', missing[index] as string), bytes);
    }
    return texts.map((text) => new Float32Array(Uint8Array.from(stored(text) as Uint8Array).buffer));
  };
}
