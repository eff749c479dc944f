import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { applyRecord } from '../src/exchange/apply.ts';
import { record } from '../src/exchange/records.ts';
import { type Home, openHome } from '../src/home.ts';
import { launcher } from '../src/paths.ts';
import { openDatabase } from '../src/store/driver.ts';
import { withServer } from '../src/sync/connection.ts';
import { syncNow } from '../src/sync/replicate.ts';
import { prepareServer } from '../src/sync/schema.ts';
import { writeSyncSettings } from '../src/sync/settings.ts';
import { POSTGRES, startPostgres } from '../test/support/postgres.ts';
import { amount, type Machine, machine, type Row, ratio, timed } from './measure.ts';
import { prose } from './workload.ts';

let made = 0;

async function replica(url: string, count: number): Promise<{ on: Machine; home: Home; bodies: string[] }> {
  const on = machine();
  const home = await openHome({ folder: on.data });
  const times = { createdAt: Date.now(), updatedAt: Date.now(), recalledAt: Date.now() };
  const records = Array.from({ length: count }, () =>
    record.parse({ type: 'memory', id: `memory-${made++}`, kind: 'note', content: prose(2), author: 'user', ...times }),
  );
  home.db.transaction(() => records.map((it) => applyRecord(home.db, it)));
  writeSyncSettings(on.data, { url, copy: true });
  return { on, home, bodies: records.map((it) => JSON.stringify(it)) };
}

export async function syncRows(): Promise<Row[]> {
  if (!POSTGRES) return [{ what: 'Sync', measured: 'not run: set POSTGRES_BIN', target: '' }];
  const postgres = await startPostgres();
  try {
    const [url, crowded] = [await postgres.database(), await postgres.database()];
    for (const each of [url, crowded]) await withServer(each, prepareServer);
    const [from, to] = [await replica(url, 100_000), await replica(url, 0)];
    await postgres.query(url, 'CREATE TABLE bare (id text PRIMARY KEY, body text)');
    const insert = await timed(() =>
      postgres.query(url, 'INSERT INTO bare SELECT * FROM unnest($1::text[], string_to_array($2, chr(10)))', [
        from.bodies.map((_, n) => `memory-${n}`),
        from.bodies.join('\n'),
      ]),
    );
    let rows: { id: string; body: string }[] = [];
    const select = await timed(async () => {
      rows = await postgres.query(url, 'SELECT * FROM bare');
    });
    const local = openDatabase(`${to.on.root}/bare.db`);
    local.exec('CREATE TABLE bare (id TEXT PRIMARY KEY, body TEXT)');
    const keep = await timed(() =>
      local.transaction(() => rows.map(({ id, body }) => local.run('INSERT INTO bare VALUES (?, ?)', id, body))),
    );
    const [push, pull] = [await timed(() => syncNow(from.home)), await timed(() => syncNow(to.home))];

    const clients = [];
    for (let n = 0; n < 20; n++) clients.push(await replica(crowded, 200));
    const together = (): Promise<unknown> =>
      Promise.all(
        clients.map(({ on }) =>
          once(spawn(process.execPath, [launcher, 'sync'], { env: on.env, stdio: 'ignore' }), 'exit'),
        ),
      );
    const crowd = await timed(() => together().then(together));
    const short = clients.filter(({ home }) => home.db.column('SELECT count(*) FROM memories')[0] !== 4_000).length;
    return [
      ratio('Sending 100,000 records, against a bare bulk insert', push.wall, insert.wall, 3),
      ratio('Receiving and indexing them, against a bare select', pull.wall, select.wall, 3),
      ratio('The same, against that select and a bare insert into SQLite', pull.wall, select.wall + keep.wall),
      amount('20 clients syncing 200 records each at once, twice', crowd.wall / 1000, 's'),
      amount('Of those, clients that lack any record', short, '', 0),
    ];
  } finally {
    await postgres.stop();
  }
}
