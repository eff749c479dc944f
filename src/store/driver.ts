import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { dependencyFolder } from '../paths.ts';

export type Value = string | number | bigint | Uint8Array | null | undefined;

/** The part of SQLite that both drivers do alike. Parameters are positional. */
export type Db = {
  get<Row>(sql: string, ...values: Value[]): Row | undefined;
  all<Row>(sql: string, ...values: Value[]): Row[];
  /** The first column of every row. */
  column<Cell>(sql: string, ...values: Value[]): Cell[];
  run(sql: string, ...values: Value[]): { changes: number; lastInsertRowid: number };
  exec(sql: string): void;
  /** Takes the write lock first, so that what `work` reads is still true when it writes. Nests. */
  transaction<Result>(work: () => Result): Result;
  /** Calls `finish` once, just before the running transaction commits or just after it has failed. */
  atEnd(finish: (isCommitting: boolean) => void): void;
  loadExtension(file: string): void;
  close(): void;
};

type Statement = Record<'get' | 'all' | 'run', (...values: Value[]) => unknown>;
type Connection = Pick<Db, 'exec' | 'loadExtension' | 'close'> & { prepare(sql: string): Statement };
type Opener<Extra> = new (file: string, options: object) => Connection & Extra;

function addon<Exports>(file: string): Exports {
  const module = { exports: {} };
  process.dlopen(module, file);
  return module.exports as Exports;
}

let bindings: object | undefined;

/** Loads the binary by its path where that is certain: the packages' own search costs a hook 10 ms. */
function connect(file: string, readOnly: boolean): Connection {
  const target = `${process.platform}-${process.arch}`;
  const musl = process.platform === 'linux' && existsSync('/etc/alpine-release');
  // better-sqlite3 crashes the process below Node-API 10.
  if (Number(process.versions.napi) >= 10) {
    const name = musl ? target.replace('linux', 'linuxmusl') : target;
    bindings ??= addon(join(dependencyFolder('better-sqlite3'), 'prebuilds', `${name}.node`));
    const Database: Opener<unknown> = require('better-sqlite3');
    return new Database(file, { nativeBinding: bindings, readonly: readOnly });
  }
  const name = `@photostructure+sqlite.${musl ? 'musl' : 'glibc'}.node`;
  bindings ??= addon(join(dependencyFolder('@photostructure/sqlite'), 'prebuilds', target, name));
  const { DatabaseSync } = bindings as { DatabaseSync: Opener<{ enableLoadExtension(on: boolean): void }> };
  const connection = new DatabaseSync(file, { allowExtension: true, readOnly });
  connection.enableLoadExtension(true);
  return connection;
}

export function openDatabase(file: string, { readOnly = false, patience = 10_000 } = {}): Db {
  const connection = connect(file, readOnly);
  connection.exec(`PRAGMA busy_timeout = ${Math.round(patience)}`);
  const statements = new Map<string, Statement>();
  let writing = false;
  const finishers: ((isCommitting: boolean) => void)[] = [];

  function call<Result>(method: keyof Statement, sql: string, values: Value[]): Result {
    const statement = statements.get(sql) ?? connection.prepare(sql);
    statements.set(sql, statement);
    return statement[method](...values.map((value) => value ?? null)) as Result;
  }

  function transaction<Result>(work: () => Result): Result {
    if (writing) return work();
    connection.exec('BEGIN IMMEDIATE');
    writing = true;
    try {
      const result = work();
      for (const finish of finishers.splice(0)) finish(true);
      connection.exec('COMMIT');
      return result;
    } catch (error) {
      try {
        connection.exec('ROLLBACK');
      } catch {
        // After some errors, a full disk among them, SQLite has already rolled back.
      }
      throw error;
    } finally {
      writing = false;
      for (const finish of finishers.splice(0)) finish(false);
    }
  }

  return {
    get: (sql, ...values) => call('get', sql, values),
    all: (sql, ...values) => call('all', sql, values),
    column: (sql, ...values) => call<object[]>('all', sql, values).map((row) => Object.values(row)[0]),
    run: (sql, ...values) => call('run', sql, values),
    exec: (sql) => connection.exec(sql),
    transaction,
    atEnd: (finish) => finishers.push(finish),
    loadExtension: (extension) => connection.loadExtension(extension),
    close: () => connection.close(),
  };
}
