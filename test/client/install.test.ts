import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { createServer } from 'node:http';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/paths.ts';
import { lab, ours } from '../support/client.ts';
import { run, scratch, write } from '../support/scratch.ts';

const SLOW = { timeout: 400_000 };

/** The working tree as a repository of its own, as someone would clone it. */
function clone(s) {
  const folder = join(s.root, 'leftoff');
  const files = execFileSync('git', ['ls-files', '-co', '--exclude-standard'], { cwd: packageRoot, encoding: 'utf8' })
    .trim()
    .split('\n');
  for (const file of files.filter((name) => existsSync(join(packageRoot, name))))
    cpSync(join(packageRoot, file), join(folder, file), { verbatimSymlinks: true });
  for (const args of [
    ['init', '-qb', 'main'],
    ['add', '.'],
    ['commit', '-qm', 'Release'],
  ])
    s.git(folder, ...args);
  return folder;
}

/** Lets npm use this machine's registry settings and cache from the scratch home. */
function allowNpm(s) {
  const certificates = Object.entries(process.env).filter(([name]) =>
    /^(NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|npm_config_registry)$/.test(name),
  );
  const cache = process.env.npm_config_cache ?? join(userInfo().homedir, '.npm');
  Object.assign(s.env, Object.fromEntries(certificates), {
    npm_config_cache: cache,
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
  });
  // The GPU libraries that this script fetches are of no use here.
  s.env.ONNXRUNTIME_NODE_INSTALL = 'skip';
}

async function succeed(s, command, args, cwd = s.root) {
  const result = await run(command, args, { cwd, env: s.env, timeout: 300_000 });
  expect(result.code, result.stderr + result.stdout).toBe(0);
  return result.stdout;
}

async function expectTheLoop(l) {
  l.model.say(
    { tools: [[ours('save_state'), { name: 'x1', summary: 'JWT token validation issue' }]] },
    { text: 'The signature check is wrong.' },
  );
  await l.print('Look into why requests are rejected');
  await l.print('what was I working on?');
  expect(l.model.seen()).toMatch(/<leftoff>[\s\S]*The signature check is wrong/);
  await l.print('/rs "auth bug"');
  expect(l.model.seen().match(/Summary by .*JWT token validation issue/g)).toHaveLength(2);
}

const copiesOfDependencies = (s) =>
  execFileSync('find', [s.root, '-type', 'd', '-path', '*/node_modules/sqlite-vec'], { encoding: 'utf8' })
    .trim()
    .split('\n');

test.each(['tarball', 'git URL'])('npm install -g from a %s, then leftoff install', SLOW, async (kind) => {
  const l = await lab({ plugin: null });
  allowNpm(l);
  const source = clone(l);
  const packed = async () => join(source, (await succeed(l, 'npm', ['pack', '--silent'], source)).trim());
  const prefix = join(l.root, 'global');
  await succeed(l, 'npm', [
    'install',
    '-g',
    '--prefix',
    prefix,
    kind === 'tarball' ? await packed() : `git+file://${source}`,
  ]);
  const leftoff = (...args) => succeed(l, join(prefix, 'bin', 'leftoff'), args);
  expect(await leftoff('install')).toContain('Search by meaning is ready');
  await expectTheLoop(l);
  expect(copiesOfDependencies(l)).toHaveLength(1);

  await leftoff('uninstall');
  await l.print('anything?');
  expect(l.model.seen()).not.toContain('<leftoff>');
  expect(await leftoff('list', '--all')).toContain('x1');
  write(join(l.data, 'not ours.txt'), '');
  await leftoff('uninstall', '--purge');
  expect(['leftoff.db', 'not ours.txt'].map((name) => existsSync(join(l.data, name)))).toEqual([false, true]);
});

test("the client's own marketplace install from a git URL", SLOW, async () => {
  const l = await lab({ plugin: null });
  allowNpm(l);
  const source = clone(l);
  const server = createServer(async (request, response) => {
    const advertise = request.method === 'GET';
    const input = Buffer.concat(await request.toArray());
    const output = execFileSync(
      'git',
      ['upload-pack', '--stateless-rpc', ...(advertise ? ['--advertise-refs'] : []), source],
      { input, maxBuffer: 1e8 },
    );
    response.setHeader('content-type', `application/x-git-upload-pack-${advertise ? 'advertisement' : 'result'}`);
    response.end(Buffer.concat([Buffer.from(advertise ? '001e# service=git-upload-pack\n0000' : ''), output]));
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  l.cleanups.push(() => server.close());
  await succeed(l, 'claude', [
    'plugin',
    'install',
    'leftoff',
    '--marketplace',
    `http://127.0.0.1:${server.address().port}/leftoff.git`,
  ]);
  // On a slow machine the client gives up on the dependencies, and the first session installs them.
  const tools = async () => (await l.print('hi')) && l.model.turns().at(-1).tools;
  await expect.poll(tools, { timeout: 200_000, interval: 5_000 }).toContain(ours('save_state'));
  await expectTheLoop(l);
});

test(
  'npm run setup on a fresh clone imports the history, can be repeated, and says when its folder has moved',
  SLOW,
  async () => {
    const l = await lab({ plugin: null });
    allowNpm(l);
    const source = clone(l);
    l.transcript().ask('Tune the nightly report query').edit('report.sql').reply('It takes 2 s now.').flush();
    const settings = join(l.config, 'settings.json');
    expect(await succeed(l, 'npm', ['run', 'setup'], source)).toMatch(
      /registered with[\s\S]*Imported 1 session[\s\S]*It takes 2 s now/,
    );
    expect(await succeed(l, 'npm', ['run', 'setup'], source)).toContain('Imported nothing new');
    expect(JSON.parse(readFileSync(settings, 'utf8')).permissions).toEqual({ defaultMode: 'default' });
    expect(l.git(source, 'status', '--porcelain')).toBe('');
    await l.print('where were we?');
    expect(l.model.seen()).toContain('It takes 2 s now.');

    renameSync(source, `${source} moved`);
    const ui = await l.open();
    await ui.shows(/which is gone\. Run/);
    await ui.end();
    await succeed(l, process.execPath, ['bin/leftoff', 'install'], `${source} moved`);
    await l.print('and now?');
    expect(l.model.seen()).toContain('It takes 2 s now.');
  },
);

test.each([
  [true, /by meaning is ready[\s\S]*Move auth to JWT[\s\S]*"users get logged out" finds:\s+7c1e5a40/],
  [false, /by keyword for now[\s\S]*Move auth to JWT[\s\S]*"refresh token" finds:\s+7c1e5a40/],
])('with no client and no history, set-up runs the example (model at hand: %s)', async (model, expected) => {
  const s = scratch({ model });
  mkdirSync(join(s.root, 'nothing'));
  const { code, stdout } = await s.cli(['setup'], { env: { PATH: join(s.root, 'nothing') } });
  expect(stdout).toMatch(expected);
  expect(stdout).toContain('Next: install Claude Code');
  expect(code).toBe(0);
  expect(await s.json(['list', '--all'])).toEqual([]);
});

test('with the dependencies missing, the user is told once and no hook fails', async () => {
  const l = await lab({ plugin: null });
  // npm finds nothing to install from, so the fault lasts.
  Object.assign(l.env, { npm_config_offline: 'true' });
  const ui = await l.open(['--plugin-dir', clone(l)]);
  await ui.turn('Look around', { tools: [['Bash', { command: 'echo looking' }]] }, {});
  await ui.turn('Again', { tools: [['Bash', { command: 'echo looking' }]] }, {});
  expect(ui.screen().match(/leftoff is not recording/g)).toHaveLength(1);
  expect(ui.screen()).not.toMatch(/hook (failed|error)/i);
});
