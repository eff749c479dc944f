import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Fault, messageOf } from '../fault.ts';
import { type Db, openDatabase } from './driver.ts';
import { MIGRATIONS } from './migrations.ts';

export const storeFile = (folder: string): string => join(folder, 'leftoff.db');

export const backupFolder = (folder: string): string => join(folder, 'backups');

const versionOf = (db: Db): number => db.column<number>('PRAGMA user_version')[0] ?? 0;
export const isBusy = (error: unknown): boolean => /database is (locked|busy)/i.test(messageOf(error));
export const isDamage = (error: unknown): boolean => /malformed|not a database|corrupt/i.test(messageOf(error));

/** SQLite's and the file system's errors, reworded with a remedy. Anything else is returned as it is. */
export function explainStoreError(error: unknown, folder: string): unknown {
  const message = messageOf(error);
  const file = storeFile(folder);
  if (error instanceof Fault) return error;
  if (isBusy(error)) return new Fault(`another program is holding ${file}. leftoff catches up once it lets go.`);
  if (isDamage(error)) return new Fault(`${file} is damaged. Run \`leftoff doctor --fix\` to recover what is in it.`);
  if (/disk is full|ENOSPC|disk I\/O/.test(message))
    return new Fault(`the disk under ${folder} is full or failing. Free some space.`);
  if (
    /readonly|unable to open database|EACCES|EROFS|EPERM|ENOTDIR|EEXIST/i.test(message) &&
    !/'\/[^']*\.jsonl'/.test(message)
  ) {
    return new Fault(`${folder} cannot be written. Fix its permissions, or point LEFTOFF_HOME elsewhere.`);
  }
  return error;
}

/** The switch ignores the busy timeout when several processes create the file together. */
function switchToWal(db: Db, deadline: number): void {
  for (;;) {
    try {
      db.exec('PRAGMA journal_mode = wal');
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2 + Math.random() * 20);
    }
  }
}

/** A consistent copy of the store, while other processes write to it. It appears whole or not at all. */
export function backUp(db: Db, path: string): void {
  const partial = `${path}.${process.pid}.partial`;
  try {
    closeSync(openSync(partial, 'w', 0o600));
    db.run('VACUUM INTO ?', partial);
    // Of several processes that race to migrate, the first one's copy is the one from before.
    if (!existsSync(path)) renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}

export function assertReadable(db: Db, folder: string, known: number = MIGRATIONS.length): number {
  const version = versionOf(db);
  if (version > known)
    throw new Fault(`${storeFile(folder)} was written by a newer leftoff. Upgrade leftoff, and restart Claude Code.`);
  return version;
}

function migrate(db: Db, migrations: string[]): void {
  db.transaction(() => {
    for (const sql of migrations.slice(versionOf(db))) db.exec(sql);
    if (versionOf(db) < migrations.length) db.exec(`PRAGMA user_version = ${migrations.length}`);
  });
}

/** Opens the store, creating or upgrading it. `patience` is how long to wait for a lock, in milliseconds. */
export function openStore(folder: string, patience: number, migrations: string[] = MIGRATIONS): Db {
  const file = storeFile(folder);
  let db: Db | undefined;
  try {
    if (!existsSync(file)) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      closeSync(openSync(file, 'a', 0o600));
    }
    db = openDatabase(file, { patience });
    const version = assertReadable(db, folder, migrations.length);
    db.exec(
      'PRAGMA synchronous = normal; PRAGMA foreign_keys = on; PRAGMA secure_delete = on; PRAGMA temp_store = memory',
    );
    if (version < migrations.length) {
      const backup = join(backupFolder(folder), `version-${version}.db`);
      if (version && !existsSync(backup)) {
        mkdirSync(backupFolder(folder), { recursive: true, mode: 0o700 });
        backUp(db, backup);
      }
      switchToWal(db, Date.now() + patience);
      migrate(db, migrations);
    }
    return db;
  } catch (error) {
    db?.close();
    throw explainStoreError(error, folder);
  }
}

/** A store that leaves nothing on disk. */
export function openScratchStore(): Db {
  const db = openDatabase(':memory:');
  db.exec('PRAGMA foreign_keys = on');
  migrate(db, MIGRATIONS);
  return db;
}
