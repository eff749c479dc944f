import { createHash } from 'node:crypto';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MIGRATIONS } from '../src/store/migrations.ts';
import { openStore } from '../src/store/open.ts';
import { scratch, write } from './support/scratch.ts';

const EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'UserPromptExpansion',
  'PreToolUse',
  'Stop',
  'PreCompact',
  'PostCompact',
  'SessionEnd',
];
const digest = (file) => createHash('sha1').update(readFileSync(file)).digest('hex');
const working = (s, options) =>
  s.transcript(options).ask('Speed up the checkout page').edit('page.ts').reply('Faster now.');

/** The fault is told by the first hook that the user can see, and by none after it. */
async function expectToldOnce(s, remedy, env) {
  const t = working(s);
  expect((await s.hook('SessionStart', t, { source: 'startup' }, env)).line).toMatch(remedy);
  for (const event of ['UserPromptSubmit', 'Stop', 'PreCompact', 'SessionEnd'])
    expect((await s.hook(event, t, {}, env)).stdout).toBe('');
  const { call } = await s.mcp({ env });
  expect(await call('watch_context', { session_id: t.id, cwd: t.cwd, transcript_path: t.path })).toBe('{}');
  expect(await call('list_states')).toMatch(remedy);
}

test.each(['', '{', '[]', '{"session_id":7}', '{"session_id":"a","cwd":5,"transcript_path":"/"}'])(
  'every hook exits 0 on the input %j',
  async (input) => {
    const s = scratch();
    for (const event of EVENTS) {
      const { code, stdout, stderr } = await s.cli(['hook', event], { input });
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      expect(stdout).not.toContain('not recording');
    }
  },
);

test('a damaged store is told once and left as it is', async () => {
  const s = scratch();
  const file = write(join(s.data, 'leftoff.db'), 'this is no database '.repeat(500));
  const before = digest(file);
  await expectToldOnce(s, /is damaged/);
  expect(digest(file)).toBe(before);
});

test('a store from a newer version is refused untouched', async () => {
  const s = scratch();
  openStore(s.data, 1000, [...MIGRATIONS, 'CREATE TABLE future (x)']).close();
  const before = digest(join(s.data, 'leftoff.db'));
  await expectToldOnce(s, /newer leftoff. Upgrade/);
  expect(digest(join(s.data, 'leftoff.db'))).toBe(before);
});

test('a migration keeps what is stored, and one that fails changes nothing', async () => {
  const s = scratch();
  await s.import(working(s));
  expect(() => openStore(s.data, 1000, [...MIGRATIONS, 'DELETE FROM sessions; NONSENSE'])).toThrow();
  const db = openStore(s.data, 1000, [...MIGRATIONS, 'ALTER TABLE sessions ADD COLUMN mood TEXT']);
  expect(db.all('SELECT task, mood FROM sessions')).toEqual([{ task: 'Speed up the checkout page', mood: null }]);
  db.close();
});

test('a data folder that cannot be written is told once', async () => {
  const s = scratch();
  await expectToldOnce(s, /cannot be written/, { LEFTOFF_HOME: join(write(join(s.root, 'a file'), ''), 'data') });
});

test('what a lock kept out is caught up afterwards', async () => {
  const s = scratch();
  const { db } = await s.store();
  const t = working(s);
  db.exec('BEGIN IMMEDIATE');
  expect((await s.hook('Stop', t)).line).toContain('another program is holding');
  db.exec('COMMIT');
  await s.hook('SessionEnd', t);
  expect((await s.start()).context).toContain('Faster now.');
});

test('a broken config names its line and key, and the last good one stays in force', async () => {
  const s = scratch();
  s.configure(`exclude: ["${s.project}"]`);
  await s.start();
  s.configure('hydrate: auto\nexclued: []');
  expect((await s.hook('Stop', working(s))).line).toContain('line 2: exclued: not a known setting');
  expect((await s.hook('Stop', working(s))).line).toBe('');
  expect(s.stored()).not.toContain('checkout page');
});

test('no git, no commits and a folder that is gone all work', async () => {
  const s = scratch();
  s.git(s.project, 'init', '-q');
  await s.hook('Stop', working(s));
  expect((await s.start()).context).toContain('Faster now.');
  expect((await s.start({}, 'startup', { PATH: '/nowhere' })).context).toContain('Faster now.');
  const gone = s.repo(join(s.root, 'gone'));
  await s.hook('Stop', working(s, { cwd: gone }));
  rmSync(gone, { recursive: true });
  expect((await s.start({ cwd: gone })).context).toContain('Faster now.');
});

test('the data is private to its owner', async () => {
  const s = scratch();
  const data = join(s.root, 'new', 'data');
  await s.hook('Stop', working(s), {}, { LEFTOFF_HOME: data });
  expect([data, join(data, 'leftoff.db')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
});
