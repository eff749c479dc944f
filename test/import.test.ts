import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findSources } from '../src/exchange/discover.ts';
import { readAhead } from '../src/exchange/read-ahead.ts';
import { clientSlug } from '../src/memories/digest.ts';
import { openDatabase } from '../src/store/driver.ts';
import { scratch, write } from './support/scratch.ts';
import { SECRETS } from './support/secrets.ts';
import { TOOLS } from './support/servers.ts';

const [{ text: KEY, secret: SECRET }] = SECRETS;

function database(path, sql) {
  mkdirSync(dirname(path), { recursive: true });
  const db = openDatabase(path);
  db.exec(`PRAGMA journal_mode = wal; ${sql}`);
  db.close();
  return path;
}

/** A dry run stores nothing, an import leaves its source's folder as it was, and a second one adds nothing. */
async function importOnce(s, folder, args = []) {
  const snapshot = () =>
    readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => [name, readFileSync(join(folder, name), 'latin1')]);
  const before = snapshot();
  const dry = await s.cli(['import', '--dry-run', ...args]);
  const first = await s.cli(['import', ...args]);
  expect(dry.stdout.replaceAll('Would import', 'Imported')).toBe(first.stdout);
  expect((await s.cli(['import', ...args])).stdout).not.toMatch(/Imported \d/);
  expect(snapshot()).toEqual(before);
  expect(s.stored()).not.toContain(SECRET);
  return first;
}

function rollout(s) {
  let at = Date.now() - 60_000;
  const line = (type, payload) => `${JSON.stringify({ timestamp: new Date(++at).toISOString(), type, payload })}\n`;
  const event = (type, fields) => line('event_msg', { type, ...fields });
  const call = (name, input, output) =>
    line('response_item', { type: 'function_call', name, arguments: JSON.stringify(input), call_id: 'c' }) +
    line('response_item', { type: 'function_call_output', call_id: 'c', output });
  const start = [
    line('session_meta', {
      id: 'c0de0000-0000-7000-8000-000000000000',
      cwd: s.project,
      source: 'cli',
      git: { branch: 'main' },
    }),
    line('response_item', {
      type: 'message',
      role: 'user',
      content: [{ type: 'input_text', text: '# AGENTS.md instructions' }],
    }),
    event('user_message', { message: `Add retries to the uploader, using ${KEY}` }),
    call(
      'apply_patch',
      { input: `*** Begin Patch\n*** Update File: ${s.project}/upload.ts\n` },
      'Success. Updated the following files',
    ),
    call('update_plan', { plan: [{ step: 'Add jitter', status: 'pending' }] }, 'ok'),
    call('exec_command', { cmd: 'npm test' }, 'Wall time: 1\nProcess exited with code 1\nOutput:\nFAIL upload retries'),
    event('user_message', { message: 'Rewrite it in Haskell' }),
    event('thread_rolled_back', { num_turns: 1 }),
    event('user_message', { message: 'Why does it fail?' }),
  ].join('');
  return {
    path: write(join(s.home, '.codex', 'sessions', '2027', 'rollout-1.jsonl'), start),
    more: start + event('agent_message', { message: 'The mock never resets.' }),
  };
}

test('/rs picks up work begun in Codex, and watch keeps following it', async () => {
  const s = scratch();
  const { path, more } = rollout(s);
  expect((await importOnce(s, dirname(path))).stdout).toBe('Imported 1 session from Codex (1 source).\n');
  const { context } = await s.slash(s.transcript(), 'rs');
  expect(context).toMatch(
    /Add retries[\s\S]*Why does it fail[\s\S]*`npm test`: FAIL upload retries[\s\S]*Add jitter[\s\S]*Edited: upload.ts/,
  );
  expect(context).not.toMatch(/AGENTS|Haskell/);
  const watching = s.cli(['watch']);
  s.cleanups.push(() => watching.child.kill() && watching);
  write(path, more);
  s.transcript().ask('Begun in Claude Code').flush();
  await expect
    .poll(async () => JSON.stringify(await s.json(['list'])), { timeout: 30_000 })
    .toMatch(/(?=.*The mock never resets)(?=.*Begun in Claude Code)/);
});

test("session-state-mcp's files, with one that is broken", async () => {
  const s = scratch();
  s.env.CLAUDE_STATES_DIR = join(s.root, 'states');
  const state = {
    name: '認証',
    slug: '',
    created_at: '2026-03-04T09:30:00.123456',
    summary: `Halfway, with ${KEY}`,
    decisions: [{ a: 1 }],
    pending: ['Rotate'],
    files_touched: [],
    work_mode: '',
  };
  write(join(s.root, 'states', '.json'), `\ufeff${JSON.stringify(state, null, 2).replaceAll('\n', '\r\n')}`);
  write(join(s.root, 'states', 'bad.json'), '{\n"name": "x" "summary"');
  const { stdout, stderr, code } = await importOnce(s, s.env.CLAUDE_STATES_DIR);
  expect([stdout, code]).toEqual(['Imported 1 save from session-state-mcp (1 source).\n', 1]);
  expect(stderr).toContain('bad.json: it is not valid JSON at line 2');
  expect((await s.slash(s.transcript(), 'rs', '認証')).context).toMatch(/Halfway[\s\S]*\{"a":1\}[\s\S]*\[ \] Rotate/);
});

test("ContextOS's databases, undoing version 4's wrong archiving", async () => {
  const s = scratch();
  const path = database(
    join(s.home, '.contextos', 'abc.db'),
    `PRAGMA user_version = 4;
     CREATE TABLE workspaces (id, root_path, name, repo_url, created_at); INSERT INTO workspaces VALUES ('w', '${s.project}', 'shop', NULL, 1);
     CREATE TABLE memories (id, workspace_id, type, content, source, tags, importance, created_at, archived_at, embedding, last_recalled_at, decay_days);
     INSERT INTO memories VALUES ('1', 'w', 'decision', 'Use the outbox with ${KEY}', NULL, 'kafka, events', 0.9, 1700000000000, 1710000000000, NULL, NULL, 90),
       ('2', 'w', 'gotcha', 'Rightly archived', NULL, NULL, 0.5, 1700000000000, 1710000000000, NULL, '2024-01-01T00:00:00.000Z', 90),
       ('3', 'w', 'skill', 'Skill: deploy' || char(10) || 'Steps: ship', NULL, NULL, 0.8, 1700000000000, NULL, NULL, NULL, 0)`,
  );
  expect((await importOnce(s, dirname(path))).stdout).toContain('3 memories from ContextOS');
  expect((await s.start()).context).toMatch(/memory\n- Decision: Use the outbox.*ContextOS.*\nSkills.*deploy\n</);
  expect(await s.json(['search', '--tag', 'events'])).toHaveLength(1);
});

test('a database that claude-mem made', async () => {
  const s = scratch();
  await s.import(s.transcript().ask('So that the project is known'));
  const path = join(s.home, '.claude-mem', 'claude-mem.db');
  mkdirSync(dirname(path));
  const script = `
    const store = new (require(${JSON.stringify(join(TOOLS, 'claude-mem', 'plugin', 'sqlite', 'SessionStore.js'))}).SessionStore)(${JSON.stringify(path)});
    const id = store.createSDKSession('client-1', 'shop', 'Speed up the invoice export');
    store.saveUserPrompt('client-1', 1, 'Speed up the invoice export with ${KEY}', id);
    store.updateMemorySessionId(id, 'memory-1');
    store.storeObservation('memory-1', 'shop', { type: 'decision', title: 'Stream rows with a cursor', subtitle: '', narrative: 'The table is large.', facts: ['9M rows'], concepts: ['trade-off'], files_read: [], files_modified: ['export.ts'] }, 1);
    store.storeSummary('memory-1', 'shop', { request: 'Faster export', investigated: '', learned: 'Sorting spills to disk', completed: '', next_steps: 'Add an index', notes: null }, 1);
    store.close();`;
  const bun = join(TOOLS, '@oven', `bun-${process.platform}-${process.arch.replace('arm64', 'aarch64')}`, 'bin', 'bun');
  execFileSync(bun, ['--no-install', '-e', script], { env: { HOME: s.home, DO_NOT_TRACK: '1' }, cwd: s.root });
  for (const suffix of ['-wal', '-shm']) expect(readdirSync(dirname(path))).not.toContain(`claude-mem.db${suffix}`);
  expect((await importOnce(s, dirname(path))).stdout).toContain('1 session, 1 save, 1 memory from claude-mem');
  for (const [query, kind] of [
    ['invoice', 'session'],
    ['sorting spills', 'save'],
    ['cursor', 'decision'],
  ]) {
    expect((await s.json(['search', query]))[0]).toMatchObject({ kind, project: 'shop' });
  }
});

test("Claude Code's memory files are searchable, and not injected a second time", async () => {
  const s = scratch();
  await s.import(s.transcript().ask('So that the project is known'));
  const folder = join(s.config, 'projects', clientSlug(s.project), 'memory');
  write(join(folder, 'MEMORY.md'), '# Memory\n- [Money](money.md) — cents\nDeploys are on Tuesdays.');
  write(
    join(folder, 'money.md'),
    `---\r\nname: money\r\ndescription: Money: always in cents\r\nmetadata:\r\n  type: project\r\n---\r\nFloats lost a penny. ${KEY}`,
  );
  expect((await importOnce(s, folder)).stdout).toContain('2 memories from Claude Code memory');
  expect((await s.json(['search', 'penny', '--tag', 'project']))[0].snippet).toContain('Money: always in cents');
  expect((await s.json(['search', 'deploys']))[0].snippet).not.toContain('money.md');
  expect((await s.start()).context).not.toMatch(/penny|Tuesdays/);
});

test("relay-mcp's servers go into an environment, without their secrets", async () => {
  const s = scratch();
  const path = database(
    join(s.root, 'data', 'mcp_relay.db'),
    `CREATE TABLE mcp_servers (id, name, url, transport, description, enabled, auth_config);
     INSERT INTO mcp_servers VALUES (1, 'grafana', 'http://127.0.0.1:9/sse', 'sse', NULL, 1, '{"type":"bearer","token":"hunter2222"}'), (2, 'old one', 'http://127.0.0.1:9/mcp', 'http', NULL, 0, NULL)`,
  );
  expect((await importOnce(s, dirname(path), [path, '--env', 'homelab'])).stderr).toContain('set GRAFANA_SECRET');
  expect((await s.json(['env', 'show', 'homelab'])).servers).toMatchObject([
    { name: 'grafana', disabled: false },
    { name: 'old-one', disabled: true },
  ]);
  expect(readFileSync(join(s.data, 'config.yaml'), 'utf8')).not.toContain('hunter2222');
});

test("contexts-mcp's collections, by URL page by page and from a dump", async () => {
  const s = scratch();
  s.configure('environments: { homelab: {} }');
  const shared = { environment: 'homelab', timestamp: '2026-02-03T10:00:00.123456+00:00', tags: [] };
  const collections = {
    'session-memory': [
      {
        id: 1,
        payload: {
          ...shared,
          task: 'Migrate postgres',
          context: `With ${KEY}`,
          blockers: 'DNS is down',
          next_steps: null,
        },
      },
      { id: 2, payload: { ...shared, timestamp: '2026-02-04T10:00:00+00:00', task: 'Commit abc', git_commit: true } },
    ],
    'global-context': [
      {
        id: 1,
        payload: { ...shared, category: 'network', title: 'Router', content: 'It is the Pi', tags: ['global'] },
      },
    ],
  };
  const server = createServer(async (request, response) => {
    const { offset = 0 } = JSON.parse(Buffer.concat(await request.toArray()));
    const points = collections[request.url.split('/')[2]];
    response.end(
      JSON.stringify({
        result: { points: [points[offset]], next_page_offset: offset + 1 < points.length ? offset + 1 : null },
      }),
    );
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  s.cleanups.push(() => server.close());
  expect((await importOnce(s, s.project, [`http://127.0.0.1:${server.address().port}`])).stdout).toContain(
    '2 saves, 1 memory from contexts-mcp',
  );
  expect((await s.slash(s.transcript(), 'rs', 'homelab')).context).toMatch(
    /Router: It is the Pi[\s\S]*## Migrate postgres[\s\S]*DNS is down/,
  );
  const dump = write(join(s.root, 'dump.json'), JSON.stringify({ result: { points: collections['session-memory'] } }));
  expect((await s.cli(['import', dump])).stdout).toBe('Imported nothing new from contexts-mcp (1 source).\n');
});

test('a large import, which reads ahead on a second thread, stores what reading each file alone does', async () => {
  const s = scratch({ model: false });
  const paths = [0, 1, 2].map((file) => {
    const t = s.transcript();
    for (let turn = 0; turn < 60; turn++)
      t.ask(`Step ${file}.${turn} with ${KEY}`)
        .bash('npm test', `FAIL case ${turn}\n${'. '.repeat(25_000)}`, true)
        .reply('Still failing.');
    appendFileSync(t.flush().path, '{"cut off\n');
    return t.ask('And the last?').flush().path;
  });
  const folder = dirname(paths[0]);
  write(join(folder, '5-other.jsonl'), '{"some": "log"}\n');
  const reader = readAhead((await s.store()).db, findSources(paths));
  expect(reader.pieceAt(findSources(paths)[2].path, 0).entries.length).toBeGreaterThan(0);
  await reader.close();

  const [together, alone] = ['together', 'alone'].map((name) => ({ env: { LEFTOFF_HOME: join(s.root, name) } }));
  expect((await s.cli(['import', folder], together)).stderr.match(/skipped 1 line of invalid JSON/g)).toHaveLength(3);
  for (const path of paths) await s.cli(['import', path], alone);
  const sessionsIn = async (options) =>
    (await s.cli(['export'], options)).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ type }) => type === 'session')
      .map(({ id, events, turns, local }) => ({ id, events, turns, cursor: local.cursor }))
      .sort((a, b) => a.id.localeCompare(b.id));
  const stored = await sessionsIn(together);
  expect(stored).toHaveLength(3);
  expect(stored).toEqual(await sessionsIn(alone));
  expect(JSON.stringify(stored)).not.toContain(SECRET);
});
