import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULTS } from '../src/config/settings.ts';
import { findSources } from '../src/exchange/discover.ts';
import { importAll } from '../src/exchange/import.ts';
import { packageRoot } from '../src/paths.ts';
import { openStore } from '../src/store/open.ts';
import { machine } from './measure.ts';
import { withMigrations } from './stress-worker.ts';
import { random } from './workload.ts';

const JOBS = ['capture', 'save', 'import', 'forget', 'migrate'];
const KILLS_PER_STORE = 50;

/** Returns what the worker acknowledged. With `killAfter`, it is killed that many milliseconds into its work. */
async function work(bundle: string, args: (string | number)[], killAfter?: number): Promise<string[]> {
  const child = spawn(process.execPath, [
    '-e',
    'require(process.argv[1]).main(process.argv.slice(2))',
    bundle,
    ...args.map(String),
  ]);
  let [output, errors] = ['', ''];
  child.stdout.on('data', (chunk) => {
    if (!output && killAfter !== undefined) setTimeout(() => child.kill('SIGKILL'), killAfter);
    output += chunk;
  });
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  await once(child, 'close');
  assert.equal(errors, '');
  return output.split('\n').slice(1, -1);
}

/** The store is sound, and holds each acknowledged write exactly once, also after everything is imported again. */
async function verify(folder: string, migrations: number, acknowledged: string[]): Promise<void> {
  const db = openStore(folder, 30_000, withMigrations(migrations));
  const check = (): void => {
    assert.deepEqual(db.column('PRAGMA integrity_check'), ['ok']);
    assert.deepEqual(db.all('PRAGMA foreign_key_check'), []);
    assert.deepEqual(db.column('SELECT count(*) FROM terms'), db.column('SELECT count(*) FROM passages'));
    const stored = db.column<string>(
      "SELECT body ->> 'text' FROM events WHERE kind = 'said' UNION ALL SELECT notes ->> 'summary' FROM saves UNION ALL SELECT content FROM memories",
    );
    const distinct = new Set(stored);
    assert.equal(distinct.size, stored.length);
    for (const text of acknowledged) assert.equal(distinct.has(text), !text.startsWith('forget'), text);
  };
  check();
  if (existsSync(join(folder, 'transcripts')))
    await importAll({ folder, db, config: DEFAULTS }, findSources([join(folder, 'transcripts')]));
  check();
  assert.deepEqual(db.column("SELECT count(*) FROM meta WHERE key LIKE 'migration %'"), [migrations]);
  assert.ok((db.column<number>('SELECT count(*) FROM saves WHERE NOT replaced')[0] ?? 0) <= 1);
  db.close();
}

const workerBundle = (): string =>
  require(join(packageRoot, 'bin', 'bootstrap.js')).bundleScript(packageRoot, 'bench/stress-worker.ts');

export async function crowd(): Promise<string> {
  const [bundle, { data }] = [workerBundle(), machine()];
  const acknowledged: string[] = [];
  for (const migrations of [0, 1]) {
    const results = await Promise.all(
      Array.from({ length: 32 }, (_, n) => work(bundle, [data, JOBS[n % 4] as string, migrations, 10])),
    );
    acknowledged.push(...results.flat());
    await verify(data, migrations, acknowledged);
  }
  assert.equal(acknowledged.length, 640);
  return `32 processes at once, on a new store and then through a migration: ${acknowledged.length} writes, no error, none lost or doubled`;
}

export async function kills(total: number): Promise<string> {
  const bundle = workerBundle();
  let writes = 0;
  async function lane(stores: number): Promise<void> {
    for (let store = 0; store < stores; store++) {
      const [{ data }, acknowledged] = [machine(), [] as string[]];
      let migrations = 0;
      for (let n = 0; n < KILLS_PER_STORE; n++) {
        const job = JOBS[n % JOBS.length] as string;
        migrations += Number(job === 'migrate');
        // A migration is over within the first few milliseconds.
        acknowledged.push(
          ...(await work(bundle, [data, job, migrations, 1e9], random() * (job === 'migrate' ? 15 : 70))),
        );
      }
      await verify(data, migrations, acknowledged);
      writes += acknowledged.length;
    }
  }
  await Promise.all([0, 1].map(() => lane(total / KILLS_PER_STORE / 2)));
  return `${total} kills during ${JOBS.join(', ')}: every store sound, and all ${writes} acknowledged writes there`;
}
