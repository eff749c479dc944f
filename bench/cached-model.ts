import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULTS } from '../src/config/settings.ts';
import { packageRoot } from '../src/paths.ts';
import { type Embed, loadModel } from '../src/search/model.ts';
import { openDatabase } from '../src/store/driver.ts';

export const cacheFolder: string = join(packageRoot, '.cache');

/** The default model, with its vectors kept by content between runs. */
export async function cachedModel(): Promise<Embed> {
  mkdirSync(cacheFolder, { recursive: true });
  const embed = await loadModel(cacheFolder, DEFAULTS.embedding, { download: true });
  const db = openDatabase(join(cacheFolder, 'vectors.db'));
  db.exec(
    'PRAGMA journal_mode = wal; PRAGMA synchronous = off; CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)',
  );
  return async (texts) => {
    const vectors: Float32Array[] = [];
    for (const text of texts) {
      const [known] = db.column<Uint8Array>('SELECT vector FROM vectors WHERE text = ?', hash('sha1', text));
      const vector = known
        ? new Float32Array(Uint8Array.from(known).buffer)
        : ((await embed([text]))[0] as Float32Array);
      if (!known)
        db.run(
          'INSERT OR IGNORE INTO vectors VALUES (?, ?)',
          hash('sha1', text),
          new Uint8Array(Float32Array.from(vector).buffer),
        );
      vectors.push(vector);
    }
    return vectors;
  };
}
