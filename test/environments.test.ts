import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { parseConfig, settingsOf } from '../src/config/parse.ts';
import { configFile } from '../src/config/schema.ts';
import { packageRoot } from '../src/paths.ts';
import { forbiddenAddress } from '../src/relay/networks.ts';
import { scratch, write } from './support/scratch.ts';
import { fixture } from './support/servers.ts';

const CONTEXTS_MCP = `default_environment: homelab
environments:
  homelab:
    url: http://127.0.0.1:9
    description: The rack in the cellar
    statusline: { bg_rgb: "30;90;160", icon: H }
    context:
      owner: me
      networks: { allowed: [192.168.1.0/24], forbidden: [10.0.0.0/8] }
  prod:
    context: { omega: true, critical_directive: Change nothing without a ticket. }
qdrant: { url: "http://qdrant:6333", collections: { sessions: session-memory } }
embedding: { model: all-MiniLM-L6-v2 }
auto_context: { enabled: true, thresholds: { warning: 60, critical: 80 }, hooks: { git_commit: true } }
`;
const settings = (text) => settingsOf(parseConfig(text, 'config.yaml'));
const work = (s, task, options) => s.transcript(options).ask(task).edit('a.ts').reply('Done.');

test('a contexts-mcp file works as it is, however it was saved', () => {
  expect(settings(CONTEXTS_MCP)).toMatchObject({
    warn: { warning: 60, critical: 80 },
    embedding: { model: 'Xenova/all-MiniLM-L6-v2' },
    environments: [
      { name: 'homelab', colour: '30;90;160', facts: 'owner: me' },
      { name: 'prod', omega: true },
    ],
  });
  expect(settings(`\ufeff${CONTEXTS_MCP.replaceAll('\n', '\r\n\r\n')}`)).toEqual(settings(CONTEXTS_MCP));
});

test.each([
  ['omega: true', 'omgea: true', 'line 11: environments.prod.context.omgea: did you mean omega?'],
  ['omega: true', 'omega: ', 'line 11: environments.prod.context.omega'],
  ['10.0.0.0/8', '10.0.0/8', 'line 9: environments.homelab.context.networks.forbidden.0: must be an address'],
  ['environment: homelab', 'environment: lab', 'line 1: default_environment: there is no such environment'],
  [
    '    url: http',
    '    servers: { db: { comand: x } }\n    url: http',
    'line 4: environments.homelab.servers.db.comand: not a known setting',
  ],
  ['  prod:', '  prod:\n    deny: [drop_*]', 'line 11: environments.prod.deny: belongs under a server'],
  ['  prod:', ' prod:', 'line 10: not valid YAML'],
])('the mistake %j → %j is reported with its line and key', (from, to, expected) => {
  expect(() => settings(CONTEXTS_MCP.replace(from, to))).toThrow(expected);
});

test('the JSON Schema is that of the parser (vitest -u writes it)', async () => {
  await expect(`${JSON.stringify(z.toJSONSchema(configFile, { io: 'input' }), null, 2)}\n`).toMatchFileSnapshot(
    join(packageRoot, 'config.schema.json'),
  );
});

test.each([
  [{ host: '192.168.1.7' }, undefined],
  [{ a: [{ command: 'ssh root@10.1.2.3.' }] }, '10.1.2.3'],
  [{ '10.0.0.1': 'as a key' }, '10.0.0.1'],
  [{ url: 'http://167772161/x' }, '10.0.0.1'],
  [{ host: '012.0.0.1' }, '10.0.0.1'],
  [{ host: '::ffff:10.0.0.1' }, '10.0.0.1'],
  [{ host: '[fd00::1]:22' }, 'fd00::1'],
  [{ scan: '192.168.1.0/16' }, '192.168.1.0'],
  [{ host: '192.168.2.1' }, '192.168.2.1'],
  [{ text: 'std::cout at 10:30:15, v1.2.3, https://example.com' }, undefined],
])('networks on %j', (input, refused) => {
  expect(forbiddenAddress(settings(CONTEXTS_MCP).environments[0], input)).toBe(refused);
});

test('the environment comes from LEFTOFF_ENV, the folder or the default, and an unknown one is none', async () => {
  const s = scratch();
  const blog = join(s.root, 'blog');
  s.configure(CONTEXTS_MCP.replace('  prod:', `  writing: { paths: ["${blog}"] }\n  prod:`));
  const started = async (options, env) => (await s.start(options, 'startup', { ...s.terminal().env, ...env })).line;
  expect(await started()).toBe('leftoff: environment homelab');
  expect(await started({ cwd: join(blog, 'posts') })).toBe('leftoff: environment writing');
  expect(await started({ cwd: blog }, { LEFTOFF_ENV: 'Homelab' })).toBe('leftoff: environment homelab');
  expect(await started({}, { LEFTOFF_ENV: 'prdo' })).toContain(
    'no environment is loaded. There is no environment named "prdo"',
  );
});

test('an environment brings its rules, pinned knowledge and notes, again after compaction, /clear and resume', async () => {
  const s = scratch();
  s.configure(CONTEXTS_MCP.replace('default_environment: homelab\n', ''));
  write(join(s.config, 'env', 'homelab.md'), `\ufeffThe NAS is slow.\r\n${'More notes. '.repeat(2000)}`);
  await s.cli(['remember', '--scope', 'environment', '--pin', 'DNS runs on the Pi'], {
    env: { LEFTOFF_ENV: 'homelab' },
  });
  const { env } = s.terminal();
  const t = work(s, 'Upgrade the NAS').reply('A long finding. '.repeat(900));
  const BRIEF =
    /homelab \(The rack in the cellar\)[\s\S]*Forbidden networks: 10.0.0.0\/8\nowner: me[\s\S]*DNS runs on the Pi[\s\S]*\nThe NAS is slow/;
  expect((await s.hook('UserPromptSubmit', t, { prompt: 'load balancer' }, env)).stdout).toBe('');
  expect((await s.hook('UserPromptSubmit', t, { prompt: 'load homelab' }, env)).context).toMatch(BRIEF);
  const compacted = await s.hook('SessionStart', t, { source: 'compact' }, env);
  expect(compacted.context).toMatch(BRIEF);
  expect(compacted.context.length).toBeLessThanOrEqual(10_000);
  expect((await s.start({}, 'clear', env)).context).toMatch(BRIEF);
  expect((await s.hook('SessionStart', t, { source: 'resume' }, s.terminal().env)).context).toMatch(BRIEF);
  expect((await s.start({}, 'startup', s.terminal().env)).stdout).toBe('');
});

test('hydration never crosses environments; earlier work stays visible; /rs and search cross when asked', async () => {
  const s = scratch();
  await s.import(work(s, 'Work from before', { at: Date.now() - 9e6 }));
  s.configure('environments: { homelab: {}, writing: {}, spare: {} }');
  const terminal = s.terminal();
  const t = s.transcript();
  await s.slash(t, 'load', 'homelab', terminal.env);
  await s.hook('Stop', t.ask('Plan the postgres migration').edit('pg.sql').reply('Planned.'), {}, terminal.env);
  await s.slash(t, 'load', 'writing', terminal.env);
  await s.hook('SessionEnd', t.ask('Draft the autumn post').edit('post.md').reply('Drafted.'), {}, terminal.env);

  const seenFrom = async (LEFTOFF_ENV) => [
    ...new Set((await s.start({}, 'startup', { LEFTOFF_ENV })).context.match(/postgres|autumn|from before/g)),
  ];
  expect(await seenFrom('homelab')).toEqual(['postgres', 'from before']);
  expect(await seenFrom('writing')).toEqual(['autumn', 'from before']);
  expect(await seenFrom('spare')).toEqual(['from before']);
  for (const words of ['homelab', 'homelab "database migration"']) {
    expect((await s.slash(s.transcript({ cwd: s.root }), 'rs', words)).context).toMatch(
      /Environment: homelab[\s\S]*## Plan the postgres migration/,
    );
  }
  const found = async (...flags) =>
    (await s.json(['search', 'postgres', ...flags], { env: { LEFTOFF_ENV: 'writing' } })).length;
  expect([await found(), await found('--all'), await found('--env', 'homelab')]).toEqual([0, 1, 1]);
  const { call } = await s.mcp({ env: { LEFTOFF_ENV: 'writing' } });
  expect(await call('load_state', { name: 'postgres' })).not.toContain('migration');
});

test('leftoff env adds, checks, disables and removes servers, keeping comments and refusing secrets', async () => {
  const s = scratch();
  const file = s.configure('# mine\nenvironments:\n');
  const { command, args } = fixture();
  await s.cli(['env', 'add', 'lab', 'one', '--', command, ...args]);
  await s.cli([
    'env',
    'add',
    'lab',
    'two',
    '--url',
    'http://127.0.0.1:9/mcp',
    '--header',
    'Authorization: Bearer ${NOPE}',
  ]);
  expect((await s.cli(['env', 'add', 'lab', 'three', '--env', 'DB_PASSWORD=hunter22', '--', 'x'])).stderr).toContain(
    'looks like a secret',
  );
  const { code, stdout } = await s.cli(['env', 'check', '--json']);
  expect(JSON.parse(stdout)).toMatchObject([
    { server: 'one', status: 'up', tools: 19, latency_ms: expect.any(Number) },
    { status: 'down', problem: 'the variable NOPE is not set' },
  ]);
  expect(code).toBe(1);
  await s.cli(['env', 'disable', 'lab', 'one']);
  await s.cli(['env', 'remove', 'lab', 'two']);
  expect((await s.cli(['env', 'check', 'lab'])).stdout).toMatch(/lab +one +disabled\n$/);
  expect(readFileSync(file, 'utf8')).toMatch(/^# mine\n/);
});

test('one name in two environments is two saves', async () => {
  const s = scratch();
  s.configure('environments: { homelab: {}, prod: {} }');
  for (const LEFTOFF_ENV of ['homelab', 'prod'])
    await s.cli(['save', 'deploy', '--summary', `In ${LEFTOFF_ENV}`], { env: { LEFTOFF_ENV } });
  for (const LEFTOFF_ENV of ['homelab', 'prod'])
    expect((await s.cli(['show', 'deploy'], { env: { LEFTOFF_ENV } })).stdout).toContain(`In ${LEFTOFF_ENV}`);
});
