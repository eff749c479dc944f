import { appendFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DEFAULTS } from '../src/config/settings.ts';
import { capture } from '../src/sessions/capture.ts';
import { workOfSession } from '../src/sessions/work.ts';
import { eventsOf } from '../src/store/events.ts';
import { openScratchStore } from '../src/store/open.ts';
import { histories, play } from './support/histories.ts';
import { scratch, write } from './support/scratch.ts';

const inMemory = (s) => ({ folder: s.data, db: openScratchStore(), config: DEFAULTS });
const sourceOf = (t) => ({ id: t.id, cwd: t.cwd, transcript: t.path });
const texts = (home, session) => eventsOf(home.db, session.spans).flatMap((event) => event.text ?? []);
const outcome = (home, session) => ({
  state: session.state,
  gauge: session.gauge,
  events: workOfSession(home.db, session).events,
  checkpoints: home.db.all('SELECT reason, spans FROM saves ORDER BY key'),
});

test('a transcript read in random pieces gives what it gives whole', () => {
  const s = scratch();
  fc.assert(
    fc.property(histories, fc.array(fc.double({ min: 0, max: 1, noNaN: true }), { maxLength: 12 }), (steps, cuts) => {
      const t = play(s.transcript(), steps);
      const bytes = Buffer.from(t.text());
      const [pieces, whole] = [inMemory(s), inMemory(s)];
      for (const cut of [...cuts.sort((a, b) => a - b), 1]) {
        write(t.path, bytes.subarray(0, Math.floor(cut * bytes.length)));
        capture(pieces, sourceOf(t));
      }
      const [a, b] = [pieces, whole].map((home) => outcome(home, capture(home, sourceOf(t), { close: true }).session));
      expect(a).toEqual(b);
    }),
  );
});

test.each([
  ['the watcher reads it first', ['write', 'watch', 'stop']],
  ['Stop finds it on disk', ['write', 'stop', 'watch']],
  ['Stop comes before it is written', ['stop', 'write', 'watch']],
  ['the watcher runs in between', ['stop', 'watch', 'write', 'watch']],
  ['it is never written', ['stop', 'watch']],
])('the last reply is there once when %s', (_, order) => {
  const s = scratch();
  const home = inMemory(s);
  const t = s.transcript().ask('Fix the login').edit('a.ts').flush().reply('Fixed the login.');
  const acts = {
    write: () => t.flush(),
    watch: () => capture(home, sourceOf(t)),
    stop: () => capture(home, sourceOf(t), { reply: 'Fixed the login.' }),
  };
  for (const act of order) acts[act]();
  const work = workOfSession(home.db, capture(home, sourceOf(t)).session);
  expect(work.events.filter(({ kind }) => kind === 'reply').map(({ text }) => text)).toEqual(['Fixed the login.']);
  expect(work.state.phase).toBe('replied');
});

test('a rewind behind the cursor takes its words, files, checkpoint and passages with it', async () => {
  const s = scratch();
  const t = s.transcript().ask('Add a cache to the product page').edit('cache.ts').reply('Added.');
  await s.hook('Stop', t.ask('Rewrite it in Haskell').edit('Main.hs').commit('Port it').reply('Rewritten.'));
  expect(await s.json(['search', 'Haskell'])).toHaveLength(1);
  await s.hook('Stop', t.rewind().ask('Add an expiry instead').reply('It expires.'));
  expect((await s.cli(['show', t.id])).stdout).not.toMatch(/Haskell|Main.hs|Port it/);
  expect(await s.json(['search', 'Haskell'])).toEqual([]);
  expect((await s.json(['list', '--history'])).map(({ kind }) => kind)).toEqual(['session']);
});

describe('a transcript that is not as it should be', () => {
  const started = () => {
    const s = scratch();
    const [home, t] = [inMemory(s), s.transcript().ask('one').reply('two').ask('three').reply('four').flush()];
    capture(home, sourceOf(t));
    return { t, read: () => texts(home, capture(home, sourceOf(t)).session) };
  };
  const STORED = ['one', 'two', 'three', 'four'];

  test('a half-written line waits for its end', () => {
    const { t, read } = started();
    const line = t.ask('five').text(4);
    appendFileSync(t.path, line.slice(0, 50));
    expect(read()).toEqual(STORED);
    appendFileSync(t.path, line.slice(50));
    expect(read()).toEqual([...STORED, 'five']);
  });

  test('unknown records, odd shapes and lines that are not JSON are passed over', () => {
    const { t, read } = started();
    appendFileSync(
      t.path,
      'not json\n\n7\nnull\n{"type":"hologram"}\n{"type":"user","message":{"content":[null,3]}}\n{"type":"assistant"}\n',
    );
    t.ask('five').flush();
    expect(read()).toEqual([...STORED, 'five']);
  });

  test('a missing, shortened or rewritten file loses and doubles nothing', () => {
    const { t, read } = started();
    truncateSync(t.path, t.text().indexOf('three'));
    expect(read()).toEqual(STORED);
    rmSync(t.path);
    expect(read()).toEqual(STORED);
    writeFileSync(t.path, `\ufeff${t.reply('five').ask('six').text().replaceAll('\n', '\r\n')}`);
    expect(read()).toEqual([...STORED, 'five', 'six']);
  });

  test('a line over the limit is skipped, and reading goes on', () => {
    const { t, read } = started();
    appendFileSync(t.path, `{"type":"user","message":{"content":"${'x'.repeat(33 * 1024 * 1024)}"}}\n`);
    t.ask('five').flush();
    expect(read()).toEqual([...STORED, 'five']);
  });
});

test('task, context, blockers and next steps are fields', async () => {
  const s = scratch();
  const t = s
    .transcript()
    .ask('Make the resolver retry on a DNS timeout')
    .todos({ 'Add backoff': 'pending', Read: 'completed' });
  await s.hook('Stop', t.bash('go test ./...', '--- FAIL: TestResolve', true), {
    last_assistant_message: 'One test fails.',
  });
  expect((await s.json(['list']))[0]).toMatchObject({
    task: 'Make the resolver retry on a DNS timeout',
    context: 'One test fails.',
    blockers: ['go test ./...: --- FAIL: TestResolve'],
    next_steps: ['Add backoff'],
    branch: 'main',
  });
});

test('each break point makes a checkpoint; old ones are thinned, and a save is left alone', async () => {
  const s = scratch();
  const t = s.transcript().ask('Ship the importer').todos({ Parse: 'pending' }).bash('npm test', '1 failed', true);
  t.bash('npm test', '5 passed')
    .todos({ Parse: 'completed' })
    .commit('Add the importer')
    .bash('gh pr create --fill', 'https://example.com/o/r/pull/7');
  await s.slash(t, 'ss', 'importer');
  const checkpoints = async () =>
    (await s.json(['list', '--history'])).filter(({ kind }) => kind === 'checkpoint').map(({ reason }) => reason);
  expect((await checkpoints()).sort()).toEqual([
    'a pull request is open',
    'committed "Add the importer"',
    'the last todo is done',
    'the tests pass again',
  ]);
  for (let n = 0; n < 30; n++) t.commit(`Step ${n}`);
  await s.hook('Stop', t);
  expect(await checkpoints()).toHaveLength(8);
  expect(await checkpoints()).toContain('committed "Step 29"');
  expect((await s.cli(['show', 'importer'])).stdout).not.toContain('Step 29');
});

test('sixteen processes create and write one store at once', async () => {
  const s = scratch();
  const all = Array.from({ length: 16 }, (_, n) =>
    s.transcript().ask(`Task number ${n}`).edit(`${n}.ts`).reply('Done.'),
  );
  const results = await Promise.all(all.map((t) => s.hook('Stop', t)));
  expect(results.map(({ stdout }) => stdout).join('')).toBe('');
  const { db } = await s.store();
  expect(db.column("SELECT count(*) FROM events WHERE kind = 'said'")).toEqual([16]);
  expect(db.column('SELECT count(*) FROM projects')).toEqual([1]);
  expect(db.column('PRAGMA integrity_check')).toEqual(['ok']);
});

test('private spans, excluded folders and disabled sessions are not stored by a hook or an import', async () => {
  const s = scratch();
  s.configure(`exclude:\n  - ${join(s.root, 'clients')}\n`);
  const open = s.transcript().ask('Use the key <private>CANARY-span</private> for staging').reply('Will do.');
  open.user('CANARY-visit', { cwd: join(s.root, 'clients', 'a') }).ask('And <PRIVATE>CANARY-unclosed');
  const excluded = s.transcript({ cwd: join(s.root, 'clients', 'a') }).ask('CANARY-folder');
  const disabled = s.transcript().ask('CANARY-disabled');
  await Promise.all([
    s.hook('Stop', open),
    s.hook('Stop', excluded),
    s.hook('Stop', disabled, {}, { LEFTOFF_DISABLE: '1' }),
  ]);
  expect((await s.slash(excluded, 'ss', 'CANARY note')).answer).toContain('not recorded');
  await s.hook('Stop', disabled);
  expect((await s.cli(['import'])).stdout).toContain('Skipped 2 files');
  expect(s.stored()).toContain('for staging');
  expect(s.stored()).not.toMatch(/canary/i);
});

test('nothing of a visit to an excluded folder comes in through the last reply or a summary', async () => {
  const s = scratch();
  s.configure(`exclude: ["${join(s.project, 'secret')}"]`);
  const t = s.transcript().ask('Look around');
  await s.hook('Stop', t);
  t.cwd = join(s.project, 'secret');
  await s.hook('Stop', t.reply('CANARY'), { last_assistant_message: 'CANARY' });
  t.cwd = s.project;
  await s.hook('PostCompact', t.compact('CANARY'), { compact_summary: 'CANARY' });
  expect(s.stored()).not.toMatch(/canary/i);
});

test('a fork that begins at a compaction shares the history before it, and a rewound save does not lead', async () => {
  const s = scratch();
  const origin = s
    .transcript()
    .ask('Convert the billing module')
    .reply('Done.')
    .compact()
    .ask('Now the invoices')
    .reply('Done.');
  await s.import(origin);
  const fork = s.transcript({ at: origin.at });
  fork.records.push(...origin.records.slice(2));
  fork.leaf = origin.leaf;
  await s.slash(fork.ask('Use Redis').reply('Yes.'), 'ss', 'we chose Redis');
  await s.hook('Stop', fork.rewind().ask('Use memcached'));
  const { stdout } = await s.cli(['show', fork.id]);
  expect(stdout).toMatch(/billing[\s\S]*invoices[\s\S]*memcached/);
  expect(stdout).not.toContain('Redis');
});

test('a session that is just starting is not swept away by another that starts with it', async () => {
  const s = scratch();
  const [first, second] = [s.transcript(), s.transcript()];
  for (const t of [first, second]) await s.hook('SessionStart', t, { source: 'startup' });
  const { db } = await s.store();
  expect(db.column('SELECT id FROM sessions WHERE ended_at IS NULL ORDER BY key')).toEqual([first.id, second.id]);
});
