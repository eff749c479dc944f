import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { birthOf } from '../src/store/terminals.ts';
import { run, scratch } from './support/scratch.ts';
import { fixture, published, serveEverything, startRelay, TOOLS } from './support/servers.ts';
import { serveUpstream } from './support/upstream.ts';

const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 100 });
const TOKEN = 'a-token-for-this-test';

async function relayed(environments, { env, s = scratch(), ...options } = {}) {
  s.configure(JSON.stringify({ environments }));
  const mcp = await s.mcp({ env: { LEFTOFF_ENV: Object.keys(environments)[0], ...env }, ...options });
  const names = async () =>
    (await mcp.client.listTools()).tools.map(({ name }) => name).filter((name) => name.includes('__'));
  return { s, ...mcp, names, has: (name) => soon(names).toContain(name) };
}
const lines = (file) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);

test('everything passes through, on one lasting connection', async () => {
  const s = scratch();
  const LOG = join(s.root, 'calls');
  const { client, call, names, has } = await relayed(
    { lab: { servers: { up: fixture({ LOG, KEY: '${KEY}' }), all: published('everything') } } },
    { s, env: { KEY: 'hunter2222' } },
  );
  await has('all__echo');
  await has('up__test_elicitation_sep1330_enums');
  const input = { snake_case: [1, null], session_id: 'theirs' };
  expect((await client.callTool({ name: 'up__echo', arguments: input })).structuredContent).toEqual(input);
  expect(await client.callTool({ name: 'up__test_error_handling' })).toMatchObject({ isError: true });
  expect((await client.callTool({ name: 'up__test_image_content' })).content[0].type).toBe('image');
  await expect(call('up__refuse')).rejects.toMatchObject({
    code: -32042,
    message: 'MCP error -32042: bad key [redacted]',
  });
  expect((await client.listTools()).tools.find(({ name }) => name === 'up__echo').annotations).toEqual({
    readOnlyHint: true,
  });
  expect(await call('up__pid')).toBe(await call('up__pid'));

  const long = (await names()).find((name) => name.startsWith('up__dotted_'));
  expect(`mcp__plugin_leftoff_leftoff__${long}`).toHaveLength(128);
  expect(await call(long)).toBe('long');

  const progress = [];
  await client.callTool({ name: 'up__test_tool_with_progress' }, undefined, {
    onprogress: (step) => progress.push(step.progress),
  });
  expect(progress).toEqual([0, 50, 100]);
  await expect(
    client.callTool({ name: 'up__wait' }, undefined, { signal: AbortSignal.timeout(500) }),
  ).rejects.toThrow();
  await soon(() => lines(LOG)).toContain('cancelled');
  await call('up__grow');
  await has('up__grown');

  expect(
    (await client.getPrompt({ name: 'up__test_prompt_with_arguments', arguments: { arg1: 'a', arg2: 'b' } }))
      .messages[0].content.text,
  ).toBe('With a and b');
  expect((await client.readResource({ uri: 'test://template/7/data' })).contents[0].text).toContain('/7/');
  const theirs = (await client.listResources()).resources.find(({ uri }) => !uri.startsWith('test:'));
  expect((await client.readResource({ uri: theirs.uri })).contents[0].uri).toBe(theirs.uri);
});

test("each kind of auth works, no secret shows, and one server's variables never reach another", async () => {
  const s = scratch();
  const env = { PASS: 'hunter2222', OTHER: 'swordfish99' };
  const expected = [`Basic ${btoa('me:hunter2222')}`, 'Bearer hunter2222'];
  const { url, close } = await serveUpstream({
    accepts: (headers) => expected.includes(headers.authorization) || headers['x-key'] === 'hunter2222',
  });
  s.cleanups.push(close);
  const servers = {
    basic: { url: `${url}/mcp`, auth: { type: 'basic', username: 'me', password: '${PASS}' } },
    bearer: { type: 'sse', url: `${url}/mcp/sse`, auth: { type: 'bearer', token: '${PASS}' } },
    header: { url: `${url}/mcp/sse`, headers: { 'X-Key': '${UNSET:-hunter2222}' } },
    wrong: { url: `${url}/mcp`, auth: { type: 'bearer', token: '${OTHER}' } },
    all: { ...published('everything'), env: { MINE: 'visible' } },
  };
  const { call, has } = await relayed({ lab: { servers } }, { s, env });
  for (const name of ['basic', 'bearer', 'header', 'all']) await has(`${name}__echo`);
  const variables = await call('all__get-env');
  expect(variables).toContain('visible');
  const shown = await Promise.all([
    call('get_environment'),
    call('wrong__echo'),
    ...[['check'], ['show', 'lab', '--json']].map((args) => s.cli(['env', ...args], { env })),
  ]);
  expect(shown[1]).toMatch(/not connected.*refused Bearer \[redacted\]/);
  expect(JSON.stringify([variables, shown, s.stored()])).not.toMatch(/hunter2222|swordfish99/);
});

test('a slow or dead server delays nothing, a call is never retried, and lost servers come back', async () => {
  const s = scratch();
  const LOG = join(s.root, 'calls');
  const remote = await serveUpstream();
  const servers = {
    never: fixture({ DELAY: '600000' }),
    dead: { command: '/no/such/program' },
    up: fixture({ LOG }),
    remote: { url: `${remote.url}/mcp` },
  };
  const { call, has, names } = await relayed({ lab: { servers } }, { s });
  expect(await call('list_states')).toContain('Nothing');
  await has('up__crash');
  await has('remote__echo');
  await expect(call('up__crash')).rejects.toThrow('closed');
  await has('up__echo');
  expect(lines(LOG)).toEqual(['crash']);

  await remote.close();
  await call('remote__echo').catch(() => undefined);
  await soon(names).not.toContain('remote__echo');
  s.cleanups.push((await serveUpstream({ port: remote.port })).close);
  await has('remote__echo');
});

test('a switch closes the old servers and refuses their tools; lists and edits apply live, a broken edit does not', async () => {
  const environments = {
    lab: { servers: { up: fixture() } },
    blog: { servers: { site: { ...fixture(), allow: ['test_*', 'echo'], deny: ['test_*'] } } },
  };
  const { s, call, names, has } = await relayed(environments);
  await has('up__pid');
  const pid = Number(await call('up__pid'));
  expect(await call('set_environment', { environment: 'nope' })).toContain('no environment named "nope"');
  await call('set_environment', { environment: 'blog' });
  expect(await call('up__pid')).toBe('Refused: the environment blog has no tool up__pid.');
  await soon(names).toEqual(['site__echo']);
  expect(await call('site__pid')).toContain('Refused');
  await soon(() => birthOf(pid)).toBeUndefined();

  s.configure(JSON.stringify({ environments }).replace('"allow"', '"alow"'));
  expect(await names()).toEqual(['site__echo']);
  const later = await s.mcp({ env: { LEFTOFF_ENV: 'blog' } });
  expect(await later.call('site__pid')).toContain('Refused');
  s.configure(JSON.stringify({ environments }).replace('"echo"', '"pid"'));
  await soon(names).toEqual(['site__pid']);
});

describe('omega', () => {
  const prod = (LOG) => ({
    prod: {
      context: { omega: true, networks: { forbidden: ['10.0.0.0/8'] } },
      servers: { db: { ...fixture({ LOG }), safe: ['echo'] } },
    },
    lab: {},
  });

  test('a call that the guard did not put to the user is refused, as is a forbidden address', async () => {
    const s = scratch();
    const LOG = join(s.root, 'calls');
    const { client, call, has } = await relayed(prod(LOG), { s, name: 'claude-code' });
    await has('db__pid');
    const attempt = async (id) =>
      (await client.callTool({ name: 'db__pid', _meta: { 'claudecode/toolUseId': id } })).isError;
    expect(await attempt('a')).toBe(true);
    expect(await call('guard_call', { tool_name: 'mcp__plugin_leftoff_leftoff__db__pid', tool_use_id: 'a' })).toContain(
      '"ask"',
    );
    expect([await attempt('b'), await attempt('a'), await attempt('a')]).toEqual([true, undefined, true]);
    expect(await call('db__echo', { host: '10.1.1.1' })).toContain('outside the networks');
    expect(await call('db__echo', { host: 'db' })).toBe('{"host":"db"}');
    await expect(client.readResource({ uri: 'test://static-text' })).rejects.toThrow('not approved');
    expect(lines(LOG)).toEqual(['pid', 'echo']);
  });

  test('our own approval is for exact names only', async () => {
    const s = scratch();
    const decide = async (tool) =>
      (await s.hook('PreToolUse', s.transcript(), { tool_name: `mcp__plugin_leftoff_leftoff__${tool}` })).output
        .hookSpecificOutput?.permissionDecision;
    expect(
      await Promise.all(['recall', 'db__recall', 'recall__x', 'forget', 'delete_state', 'set_environment'].map(decide)),
    ).toEqual(['allow', ...Array(5).fill(undefined)]);
  });
});

describe('leftoff relay', () => {
  const status = (url, headers) =>
    new Promise((done) =>
      request(url, { method: 'POST', headers }, (response) => done(response.resume().statusCode)).end('{}'),
    );

  test("needs its token, checks Host and Origin, and serves another machine's url; so does a legacy SSE relay", async () => {
    const there = scratch();
    there.configure(JSON.stringify({ environments: { lab: { servers: { up: fixture() } } } }));
    const url = await startRelay(there, ['lab'], TOKEN);
    const authorization = `Bearer ${TOKEN}`;
    expect(url).toMatch(/^http:\/\/127.0.0.1:/);
    const attempts = [
      {},
      { authorization: 'Bearer no' },
      { authorization, host: 'evil.example' },
      { authorization, origin: 'http://evil.example' },
    ];
    expect(await Promise.all(attempts.map((headers) => status(url, headers)))).toEqual([401, 401, 403, 403]);

    const legacy = await serveUpstream({ legacy: true });
    there.cleanups.push(legacy.close);
    const { call, has } = await relayed(
      { remote: { url: new URL(url).origin, auth: { type: 'bearer', token: '${TOKEN}' } }, old: { url: legacy.url } },
      { env: { TOKEN } },
    );
    await has('up__echo');
    expect(await call('up__echo', { a: 1 })).toBe('{"a":1}');
    await call('set_environment', { environment: 'old' });
    await has('relay__echo');
  });

  /** The scenarios that pass. The suite cannot send a token, so a proxy adds it. */
  async function conformance(s, url) {
    const proxy = createServer((incoming, outgoing) => {
      const headers = { ...incoming.headers, authorization: `Bearer ${TOKEN}` };
      const forwarded = request(url, { method: incoming.method, headers }, (response) => {
        outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
        response.pipe(outgoing);
      });
      incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
    });
    await new Promise((done) => proxy.listen(0, '127.0.0.1', done));
    s.cleanups.push(() => proxy.close().closeAllConnections());
    // Node 20 has no fs.globSync, which the suite imports and these scenarios do not use.
    const suite = join(TOOLS, '@modelcontextprotocol', 'conformance', 'dist', 'index.js');
    writeFileSync(`${suite}.mjs`, readFileSync(suite, 'utf8').replace('globSync as ', 'readdirSync as '));
    const { stdout } = await run(
      process.execPath,
      [`${suite}.mjs`, 'server', '--url', `http://127.0.0.1:${proxy.address().port}/mcp`],
      { cwd: s.root, env: s.env },
    );
    return [...stdout.matchAll(/^✓ (\S+):/gm)].map(([, name]) => name);
  }

  test.each([
    ['our test server', 29],
    ['server-everything', 10],
  ])('passes every conformance scenario that %s passes directly', async (kind, least) => {
    const s = scratch();
    const own = await serveUpstream();
    s.cleanups.push(own.close);
    const url = kind === 'server-everything' ? await serveEverything(s, 'streamableHttp') : `${own.url}/mcp`;
    const direct = await conformance(s, url);
    s.configure(JSON.stringify({ environments: { lab: { servers: { up: { url } } } } }));
    const through = await conformance(s, await startRelay(s, ['lab', '--no-prefix'], TOKEN));

    expect(direct.length).toBeGreaterThanOrEqual(least);
    expect(direct.filter((name) => !through.includes(name))).toEqual([]);
  });
});
