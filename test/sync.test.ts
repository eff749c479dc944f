import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { forget } from '../src/memories/forget.ts';
import { remember, updateMemory } from '../src/memories/remember.ts';
import { locate } from '../src/sessions/place.ts';
import { saveState } from '../src/sessions/save.ts';
import { memories } from '../src/store/memories.ts';
import { connectionOptions } from '../src/sync/connection.ts';
import { syncNow } from '../src/sync/replicate.ts';
import { HOW_TO_GET_POSTGRES, POSTGRES, startPostgres } from './support/postgres.ts';
import { scratch } from './support/scratch.ts';

test.each([
  ['postgres://u@db.example.com/d', { rejectUnauthorized: true }],
  ['postgres://u@db.example.com/d?sslmode=require', { rejectUnauthorized: true }],
  ['postgres://u@localhost/d?host=db.example.com', { rejectUnauthorized: true }],
  ['postgres://u@db.example.com/d?sslmode=no-verify', { rejectUnauthorized: false }],
  ['postgres://u@db.example.com/d?sslmode=disable', false],
  ['postgres://u@127.0.0.1/d', false],
])('TLS for %s', (url, ssl) => {
  expect(connectionOptions(url).ssl).toEqual(ssl);
});

const isSkipped = !POSTGRES && !process.env.CI;
if (isSkipped) process.stderr.write(`Skipping test/sync.test.ts: ${HOW_TO_GET_POSTGRES}\n`);

describe.skipIf(isSkipped)('sync', () => {
  let postgres = null;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  /** Machines that each have their own clone of one repository, at their own path. */
  async function machines(urls, options = { model: false }) {
    const all = urls.map(() => scratch(options));
    all[0].repo();
    for (const s of all.slice(1)) s.git(s.root, 'clone', '-q', all[0].project, s.project);
    for (const [index, s] of all.entries())
      expect((await s.cli(['sync', 'init', ...[urls[index]].flat()])).stderr).toBe('');
    return all;
  }
  async function syncAll(all) {
    for (const s of [...all, ...all]) expect((await s.cli(['sync'])).stderr).toBe('');
  }
  async function member(admin, name) {
    return /'(.*)'/.exec((await admin.cli(['sync', 'members', 'add', name])).stdout)[1];
  }
  const everything = async (url) =>
    JSON.stringify(
      await postgres.query(url, 'SELECT body FROM leftoff.records UNION ALL SELECT words || hit FROM leftoff.passages'),
    );

  test('stop on the laptop, start on the server: the handoff is there, with nothing typed', async () => {
    const url = await postgres.database();
    const [laptop, server] = await machines([url, url]);
    await laptop.hook(
      'SessionEnd',
      laptop.transcript().ask('Move the API to JWT').edit('README.md').reply('The middleware is in.'),
    );
    await expect.poll(() => everything(url), { timeout: 30_000 }).toContain('The middleware is in.');
    expect(await everything(url)).not.toContain(laptop.root);
    // On a loaded machine the first start may not wait long enough, and the next one has it.
    await expect
      .poll(async () => (await server.start()).context, { timeout: 30_000 })
      .toMatch(/on another machine[\s\S]*The middleware is in[\s\S]*Edited: README.md/);
  });

  test('offline work is queued, two edits converge with the loser kept, and forget reaches everyone', async () => {
    const url = await postgres.database();
    const [a, b] = await machines([url, url], {});
    const { id } = await a.json(['remember', 'The codename is zebrafinch']);
    await a.cli(['index']);
    await syncAll([a, b]);
    await postgres.crash();
    for (const [s, word] of [
      [a, 'first'],
      [b, 'second'],
    ]) {
      await s.cli(['update', id, '--content', `The ${word} codename is zebrafinch`]);
      await s.cli(['save', 'plan', '--summary', `The ${word} plan`]);
    }
    const offline = await a.cli(['sync']);
    expect(offline.stderr).toContain('ECONNREFUSED');
    expect(await a.json(['sync', 'status'])).toMatchObject({ waiting: 2, problem: expect.any(String) });
    await postgres.start();
    await syncAll([a, b]);
    for (const s of [a, b]) {
      const { db } = await s.store();
      expect(db.column('SELECT content FROM memories ORDER BY superseded_by')).toEqual([
        'The second codename is zebrafinch',
        'The first codename is zebrafinch',
      ]);
      expect(db.column('SELECT title FROM saves ORDER BY replaced')).toEqual(['The second plan', 'The first plan']);
    }
    await b.cli(['forget', id]);
    await syncAll([b, a]);
    expect(a.stored() + b.stored() + (await everything(url))).not.toMatch(/ebrafinch/);
  });

  test('a team sees only what is shared, with its author; a non-member sees and writes nothing', async () => {
    const url = await postgres.database();
    const [admin] = await machines([url]);
    const urls = [await member(admin, 'ops'), await member(admin, 'web'), await member(admin, 'gone')];
    const [ops, web, thin] = await machines([urls[0], urls[1], [urls[1], '--no-copy']], {});
    await ops.import(ops.transcript().ask('A private session').edit('a.ts'));
    await ops.cli(['remember', 'A private memory']);
    await ops.cli(['remember', '--type', 'gotcha', 'The proxy certificate expires every March']);
    await ops.cli(['index']);
    await ops.cli(['sync', 'share', (await ops.json(['search', 'certificate']))[0].id]);
    await syncAll([ops, web, thin]);
    expect((await web.start()).context).toMatch(/Gotcha: The proxy certificate expires every March \(\w+, ops, /);
    expect(web.stored() + thin.stored()).not.toContain('A private');
    expect(thin.stored()).not.toContain('certificate');
    expect(await thin.json(['search', 'when does TLS need renewing', '--team'])).toMatchObject([
      { kind: 'gotcha', author: 'ops' },
    ]);
    expect(await thin.json(['search', 'private session', '--team'])).toEqual([]);

    const asWeb = (sql) => postgres.query(urls[1], sql);
    expect(await asWeb('SELECT space FROM leftoff.records UNION SELECT space FROM leftoff.passages')).toEqual([
      { space: '' },
    ]);
    for (const sql of [
      "INSERT INTO leftoff.records (space, id) VALUES ('ops', 'x')",
      "INSERT INTO leftoff.records (space, id, writer) VALUES ('', 'x', 'ops')",
      'DELETE FROM leftoff.records',
    ]) {
      await expect(asWeb(sql)).rejects.toThrow(/row-level security|permission denied/);
    }
    expect((await web.cli(['sync', 'members', 'add', 'friend'])).stderr).toContain(
      'Only the role that set the server up',
    );
    await admin.cli(['sync', 'members', 'remove', 'gone']);
    expect((await admin.json(['sync', 'members'])).map(({ name }) => name)).toEqual(['admin', 'ops', 'web']);
    for (const sql of ['SELECT * FROM leftoff.records', "INSERT INTO leftoff.records (space, id) VALUES ('', 'x')"]) {
      await expect(postgres.query(urls[2], sql)).rejects.toThrow('permission denied');
    }
  });

  test("neither an edited-out version nor a teammate's choice of name publishes anything", async () => {
    const url = await postgres.database();
    const [admin] = await machines([url]);
    const [a, b] = await machines([await member(admin, 'api'), await member(admin, 'app')]);
    const { id } = await a.json(['remember', 'Deploy on Fridays. PRIVATE']);
    await a.cli(['update', id, '--tags', 'ops']);
    await a.cli(['sync']);
    await a.cli(['update', id, '--content', 'Deploy on Fridays.']);
    await a.cli(['save', 'wip', '--summary', 'For the team']);
    for (const what of [id, 'wip']) await a.cli(['sync', 'share', what]);
    await syncAll([b]);
    await b.cli(['save', 'wip', '--summary', 'PRIVATE']);
    await b.cli(['search', 'deploy']);
    expect((await a.cli(['save', 'wip', '--summary', 'More for the team'])).stdout).toContain('shared with the team');
    await syncAll([a, b]);
    const shared = await postgres.query(url, "SELECT writer, body FROM leftoff.records WHERE space = ''");
    expect(shared.map(({ writer }) => writer)).toEqual(['api', 'api', 'api']);
    expect(JSON.stringify(shared)).not.toContain('PRIVATE');
  });

  test('the password is in no listing or error, and TLS is not dropped quietly', async () => {
    const url = await postgres.database();
    const [s] = await machines([url]);
    const attempts = [
      ['status'],
      ['status', '--json'],
      ['init', url.replace('admin', 'nobody')],
      ['init', url.replace('//', '')],
      ['init', `${url}?sslmode=verify-full`],
    ];
    const results = await Promise.all(attempts.map((args) => s.cli(['sync', ...args])));
    expect(JSON.stringify(results)).not.toContain('hunter2222');
    expect(results.map(({ code }) => code)).toEqual([0, 0, 1, 1, 1]);
  });

  test('a commit that comes late is not skipped', async () => {
    const url = await postgres.database();
    const [a, b] = await machines([url, url]);
    await a.cli(['remember', 'first']);
    await syncAll([a]);
    const slow = await postgres.connect(url);
    await slow.query(
      `BEGIN; INSERT INTO leftoff.records (space, id, body) SELECT space, 'late-one', (body::jsonb || '{"id":"late-one","content":"late"}')::text FROM leftoff.records`,
    );
    await a.cli(['remember', 'quick']);
    const overtaking = a.cli(['sync']);
    await sleep(1000);
    await b.cli(['sync']);
    await slow.query('COMMIT');
    await Promise.all([slow.end(), overtaking]);
    await syncAll([b]);
    expect((await b.store()).db.column('SELECT content FROM memories ORDER BY 1')).toEqual(['first', 'late', 'quick']);
  });

  test('three replicas converge, with the server and the clients killed in mid-sync', {
    timeout: 300_000,
  }, async () => {
    const url = await postgres.database();
    const all = await machines([url, url, url]);
    const homes = await Promise.all(all.map((s) => s.store()));
    const [made, saved, forgotten] = [new Set(), [], new Set()];
    const step = fc.record({
      who: fc.nat(2),
      pick: fc.nat(1000),
      act: fc.constantFrom('remember', 'remember', 'edit', 'edit', 'save', 'forget', 'sync', 'sync', 'kill', 'crash'),
    });
    for (const [n, { who, pick, act }] of fc.sample(step, { numRuns: 120, unbiased: true }).entries()) {
      // With no sync.json in this folder, a change starts no sync of its own.
      const home = { ...homes[who], folder: join(all[who].root, 'quiet') };
      const view = locate(home.db, all[who].project, { create: true });
      const known = memories.select(home.db, 'WHERE superseded_by IS NULL');
      const memory = known[pick % known.length];
      if (act === 'remember')
        made.add(remember(home, view, { content: `Fact ${n}`, kind: 'note', author: 'user' }).memory.id);
      if (act === 'edit' && memory) updateMemory(home.db, memory.id, { content: `Edit ${n}` });
      if (act === 'save') saved.push(saveState(home, view, { name: `name-${pick % 3}`, summary: `Save ${n}` }).save.id);
      if (act === 'forget' && memory && pick % 2) forgotten.add(memory.id) && forget(home, view, { memory });
      if (act === 'sync') await syncNow(homes[who]);
      if (act !== 'kill' && (act !== 'crash' || pick % 2)) continue;
      const running = all[who].cli(['sync']);
      const connected = () =>
        postgres
          .query(url, "SELECT 1 FROM pg_stat_activity WHERE application_name = 'leftoff'")
          .then((rows) => rows.length);
      while (running.child.exitCode === null && !(await connected()));
      await sleep(pick % 25);
      await (act === 'kill' ? running.child.kill('SIGKILL') : postgres.crash().then(postgres.start));
      await running;
    }
    await syncAll([...all, ...all]);
    const contents = homes.map(({ db }) => [
      db.all('SELECT id, content, superseded_by FROM memories ORDER BY id'),
      db.all('SELECT id, name, replaced FROM saves ORDER BY id'),
    ]);
    expect(contents[1]).toEqual(contents[0]);
    expect(contents[2]).toEqual(contents[0]);
    const [facts, saves] = contents[0];
    expect(facts.filter((row) => !row.superseded_by).map(({ id }) => id)).toEqual(
      [...made].filter((id) => !forgotten.has(id)).sort(),
    );
    expect(saves.map(({ id }) => id)).toEqual(saved.sort());
    expect(saves.filter(({ replaced }) => !replaced)).toHaveLength(3);
    expect(forgotten.size).toBeGreaterThan(0);
  });
});
