import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launcher, packageRoot } from '../src/paths.ts';
import { openDatabase } from '../src/store/driver.ts';
import { MIGRATIONS } from '../src/store/migrations.ts';
import { openStore } from '../src/store/open.ts';
import { run, scratch, write } from './support/scratch.ts';

const working = (s) =>
  s.transcript().ask('Speed up the checkout page').edit('page.ts').reply('Faster now. '.repeat(3000)).flush();

/** The Stop hook, behind a program that limits it. */
async function stopUnder(s, t, [program, ...args]) {
  const input = JSON.stringify({ session_id: t.id, transcript_path: t.path, cwd: t.cwd });
  const { code, stdout } = await run(program, [...args, launcher, 'hook', 'Stop'], { input, env: s.env });
  expect(code).toBe(0);
  return stdout;
}

test.each([
  [
    'a disk with no room',
    () => undefined,
    ['sh', '-c', 'ulimit -f 40; exec "$0" "$@"', process.execPath],
    /full or failing/,
  ],
  [
    'a read-only folder',
    (s) => chmodSync(s.data, 0o500),
    process.getuid() ? [process.execPath] : ['setpriv', '--bounding-set=-dac_override', process.execPath],
    /cannot be written/,
  ],
])('with %s the user is told once, and nothing is lost', async (_, prepare, limiter, remedy) => {
  const s = scratch();
  await s.cli(['remember', 'Stored before']);
  const t = working(s);
  prepare(s);
  expect(await stopUnder(s, t, limiter)).toMatch(remedy);
  expect(await stopUnder(s, t, limiter)).toBe('');
  chmodSync(s.data, 0o700);
  await s.hook('Stop', t);
  expect((await s.start()).context).toMatch(/Faster now[\s\S]*Edited: page.ts/);
  expect(await s.json(['search', 'stored before', '--kind', 'note'])).toHaveLength(1);
});

test('a half-downloaded model leaves keyword search working, and is fetched again', async () => {
  const s = scratch({ model: false });
  write(join(s.data, 'models', 'Xenova', 'all-MiniLM-L6-v2', 'onnx', 'model_quantized.onnx'), 'half');
  await s.cli(['save', 'x1', '--summary', 'JWT token validation issue']);
  const mirror = createServer((request, response) => {
    const path = join(packageRoot, '.cache', 'models', request.url.replace('/resolve/main', ''));
    response.writeHead(existsSync(path) ? 200 : 404).end(existsSync(path) ? readFileSync(path) : '');
  });
  await new Promise((done) => mirror.listen(0, '127.0.0.1', done));
  s.cleanups.push(() => mirror.close());
  s.env.HF_ENDPOINT = `http://127.0.0.1:${mirror.address().port}`;
  const { stdout, stderr } = await s.cli(['search', 'token']);
  expect(stdout + stderr).toMatch(/x1[\s\S]*by keyword for now: the embedding model is damaged/);
  await s.cli(['index']);
  expect(await s.json(['search', 'auth bug'])).toHaveLength(1);
});

test.skipIf(!process.env.OTHER_NODE && !process.env.CI)(
  'a store and its bundles survive a switch to the Node in OTHER_NODE and back',
  async () => {
    const s = scratch();
    await s.import(s.transcript().ask('Before the switch'));
    expect(execFileSync(process.env.OTHER_NODE, ['-v'], { encoding: 'utf8' }).trim()).not.toBe(process.version);
    expect(await stopUnder(s, working(s), [process.env.OTHER_NODE])).toBe('');
    expect(await s.json(['list'])).toHaveLength(2);
  },
);

test('an upgrade backs the store up first, and a session that is still running stops writing and says why', async () => {
  const s = scratch();
  const { call } = await s.mcp();
  await call('remember', { content: 'Money is in cents' });
  const upgraded = openStore(s.data, 5000, [...MIGRATIONS, "UPDATE memories SET content = 'migrated'"]);
  s.cleanups.push(() => upgraded.close());
  expect(await call('remember', { content: 'Too late' })).toContain('newer leftoff');
  expect(upgraded.column('SELECT content FROM memories')).toEqual(['migrated']);
  const backup = openDatabase(join(s.data, 'backups', readdirSync(join(s.data, 'backups'))[0]));
  expect(backup.column('SELECT content FROM memories')).toEqual(['Money is in cents']);
  backup.close();
});

test('a save that was acknowledged survives a kill', async () => {
  const s = scratch();
  const { call, pid } = await s.mcp();
  await call('save_state', { name: 'plan', summary: 'Use cookies' });
  process.kill(pid, 'SIGKILL');
  expect((await s.cli(['show', 'plan'])).stdout).toContain('Use cookies');
});

test("a transcript from Windows is not taken for the current folder's", async () => {
  const s = scratch();
  s.repo();
  await s.import(
    s
      .transcript({ cwd: 'C:\\Users\\dev\\café' })
      .ask('On Windows')
      .call('Edit', { file_path: 'C:\\Users\\dev\\café\\src\\a.ts' }, 'ok'),
  );
  expect(await s.json(['list'])).toEqual([]);
  expect(await s.json(['search', '--all', '--file', 'src/a.ts'])).toMatchObject([{ project: 'café' }]);
});
