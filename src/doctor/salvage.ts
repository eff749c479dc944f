import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { applyRecord } from '../exchange/apply.ts';
import { findSources, transcriptFolders } from '../exchange/discover.ts';
import { memoryRecord, projectRefs, saveRecord, sessionRecord } from '../exchange/extract.ts';
import { importAll } from '../exchange/import.ts';
import { record, type StoreRecord } from '../exchange/records.ts';
import { openHome } from '../home.ts';
import { type Db, openDatabase } from '../store/driver.ts';
import { memories } from '../store/memories.ts';
import { backupFolder, storeFile } from '../store/open.ts';
import { saves } from '../store/saves.ts';
import { sessions } from '../store/sessions.ts';
import { count } from '../text/time.ts';

const SIDECARS = ['-wal', '-shm'];
/** Where the end of a table cannot be read, this many keys in a row with no row are taken for it. */
const GIVE_UP_AFTER = 20_000;

function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** A row at a time, by key, so that a bad page costs only its own rows. */
function* readable(db: Db): Generator<StoreRecord> {
  // SQLite refuses a file that is shorter than its header says, unless told this.
  attempt(() => db.exec('PRAGMA writable_schema = on'));
  const refs = attempt(() => projectRefs(db)) ?? new Map();
  for (const row of attempt(() => db.all<{ id: string; at: number }>('SELECT id, at FROM forgotten')) ?? [])
    yield { type: 'forgotten', ...row };
  for (const [key, ref] of refs)
    yield {
      type: 'project',
      ...ref,
      places: attempt(() => db.all('SELECT path, stamp FROM places WHERE project = ?', key)) ?? [],
    };
  const readers = {
    sessions: (key: number) => sessions.select(db, 'WHERE key = ?', key).map((row) => sessionRecord(db, refs, row)),
    saves: (key: number) => saves.select(db, 'WHERE key = ?', key).map((row) => saveRecord(refs, row)),
    memories: (key: number) => memories.select(db, 'WHERE key = ?', key).map((row) => memoryRecord(refs, row)),
  };
  for (const [table, read] of Object.entries(readers)) {
    const last = attempt(() => db.column<number>(`SELECT coalesce(max(key), 0) FROM ${table}`)[0]);
    for (let key = 1, found = 0; key <= (last ?? found + GIVE_UP_AFTER); key++) {
      const rows: StoreRecord[] = attempt(() => read(key)) ?? [];
      if (rows.length) found = key;
      yield* rows;
    }
  }
}

/** Sets a damaged store aside untouched, and fills a new one with what can be read from a copy of it, and from the transcripts. */
export async function salvage(folder: string): Promise<string> {
  const [file, aside] = [storeFile(folder), join(backupFolder(folder), `damaged-${Date.now()}.db`)];
  const copy = `${aside}.reading`;
  mkdirSync(backupFolder(folder), { recursive: true, mode: 0o700 });
  for (const suffix of ['', ...SIDECARS].filter((each) => existsSync(file + each))) {
    copyFileSync(file + suffix, copy + suffix);
    renameSync(file + suffix, aside + suffix);
  }
  const home = await openHome({ folder });
  const old = attempt(() => openDatabase(copy));
  let recovered = 0;
  for (const raw of old ? readable(old) : []) {
    const { data } = record.safeParse(raw);
    if (data && home.db.transaction(() => applyRecord(home.db, data))) recovered++;
  }
  attempt(() => old?.close());
  for (const suffix of ['', ...SIDECARS]) rmSync(copy + suffix, { force: true });
  const folders = transcriptFolders().filter(existsSync);
  const reread = folders.length
    ? (await importAll(home, findSources(folders))).filter(({ added }) => added.session).length
    : 0;
  home.db.close();
  return `recovered ${count(recovered, 'record')} and read ${count(reread, 'transcript')} again; the damaged file is ${aside}`;
}
