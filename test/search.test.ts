import { createServer } from 'node:http';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadModel, ownModel } from '../src/search/model.ts';
import { periodOf } from '../src/search/period.ts';
import { parseDate } from '../src/search/request.ts';
import { search } from '../src/search/search.ts';
import { DAY } from '../src/text/time.ts';
import { scratch } from './support/scratch.ts';

async function history(options) {
  const s = scratch(options);
  const at = (days) => Date.now() - days * DAY;
  const t = {
    tls: s
      .transcript({ cwd: join(s.root, 'homelab'), at: at(400) })
      .ask("The Let's Encrypt certificate for the proxy expired")
      .reply('Renewed it with certbot and reloaded nginx.'),
    config: s
      .transcript({ at: at(30), branch: 'settings' })
      .ask('Why does startup crash on an empty file?')
      .edit('src/config/load.ts')
      .reply('parseConfigFile assumed a mapping.'),
    dns: s
      .transcript({ at: at(2) })
      .ask('Deploy the worker')
      .bash('make test', 'error: EAI_AGAIN dns lookup of queue.internal', true)
      .reply('It cannot resolve the queue.'),
    cjk: s
      .transcript({ at: at(1) })
      .ask('請幫我新增複製的快捷鍵，然後升級依賴')
      .reply('已新增。'),
  };
  await s.import(...Object.values(t));
  const names = Object.fromEntries(Object.entries(t).map(([name, { id }]) => [id, name]));
  const find = async (...args) => (await s.json(['search', ...args])).map((hit) => names[hit.session_id] ?? hit.title);
  return { s, t, find };
}

test('finds by meaning, identifier, path, error and two-character word; and says when nothing matches', async () => {
  const { s, t, find } = await history();
  const queries = {
    'when did I last deal with SSL certs?': 'tls',
    parseconfigfile: 'config',
    'parse config': 'config',
    'config/load.ts': 'config',
    EAI_AGAIN: 'dns',
    升級: 'cjk',
  };
  const { stdout } = await s.cli(['search', '-', '--all'], {
    input: `${Object.keys(queries).join('\r\n')}\r\nsourdough hydration\n\n`,
  });
  const firsts = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line)[0]?.session_id);
  expect(firsts).toEqual([...Object.values(queries).map((name) => t[name].id), undefined, undefined]);
  expect(await find('certbot')).toEqual([]);
  expect((await s.cli(['search', 'sourdough'])).stderr).toContain('Nothing in this project matches well');
});

test('a result is short, and one more call opens the turns around it', async () => {
  const { s, t } = await history();
  const { call } = await s.mcp();
  const found = await call('recall', { query: 'certbot', scope: 'global' });
  const [handle] = found.match(
    new RegExp(`${t.tls.id.slice(0, 8)}@\\d+(?= \\(session, \\d{4}-\\d\\d-\\d\\d, homelab\\))`),
  );
  expect(await call('recall', { open: handle })).toMatch(/User: The Let's Encrypt.*\nAssistant: Renewed it/);
  expect((await s.cli(['show', handle])).stdout).toContain('Assistant: Renewed it');
});

test('filters', async () => {
  const { s, find } = await history();
  await s.cli(['remember', 'DNS is served by the router', '--tags', 'Network, home']);
  expect((await find('dns')).sort()).toEqual(['DNS is served by the router', 'dns']);
  expect(await find('dns', '--field', 'blockers')).toEqual(['dns']);
  expect(await find('dns', '--kind', 'session')).toEqual(['dns']);
  expect(await find('dns', '--tag', 'network')).toEqual(['DNS is served by the router']);
  expect(await find('--branch', 'settings')).toEqual(['config']);
  expect(await find('--since', '40d', '--until', '10d')).toEqual(['config']);
  expect(await find('--file', 'oad.ts')).toEqual([]);
  const [why] = await s.json(['search', '--file', join(s.project, 'src/config/load.ts')]);
  expect(why.snippet).toBe('Edited src/config/load.ts. Asked: "Why does startup crash on an empty file?"');
});

test('a filter applies before the cut, and age never buries an exact match', async () => {
  const s = scratch({ model: false });
  const noise = s.transcript();
  for (let n = 0; n < 600; n++) noise.ask('The retry budget, the retry limit').reply('Changed the retry.');
  const old = s
    .transcript({ at: Date.now() - 900 * DAY, branch: 'old' })
    .ask(`Use a retry with exponential jitter. ${'Other words. '.repeat(40)}`);
  await s.import(noise, old);
  expect((await s.json(['search', 'retry', '--branch', 'old']))[0].id).toBe(old.id);
  expect((await s.json(['search', 'retry exponential jitter']))[0].id).toBe(old.id);
});

test('any text is a valid query', async () => {
  const { s } = await history();
  const home = await s.store();
  const syntax = fc
    .array(fc.constantFrom('"', '*', 'AND', 'NEAR(', 'a:b', '-', '^', '\0', '級', 'dns', '\u0301', '('))
    .map((parts) => parts.join(' '));
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.string({ unit: 'binary' }), syntax), async (query) => {
      const { hits, note } = await search(home, query, {}, ownModel);
      expect(note).toBeUndefined();
      expect(new Set(hits.map(({ id }) => id)).size).toBe(hits.length);
    }),
  );
});

test('dates are read in any clear spelling, and refused when they could be read two ways', () => {
  for (const text of ['2026-03-04', '2026/3/4', '4 March 2026', 'Mar 4, 2026'])
    expect(parseDate(text)).toBe(new Date(2026, 2, 4).getTime());
  for (const text of ['03/04/2026', '2026-02-31', 'soon']) expect(() => parseDate(text)).toThrow('Write it as');
});

describe('a time in the query', () => {
  const wednesday = new Date(2026, 2, 11, 15);
  const day = (at) => new Date(at).toLocaleDateString('sv');

  test.each([
    ['certs Yesterday', '2026-03-10', '2026-03-11'],
    ['certs last week', '2026-03-02', '2026-03-09'],
    ['certs this month', '2026-03-01', '2026-04-01'],
    ['certs on Wednesday', '2026-03-04', '2026-03-05'],
    ['certs two months ago', '2026-01-01', '2026-02-01'],
    ['certs a few days ago', '2026-03-06', '2026-03-10'],
    ['certs past 3 days', '2026-03-08', '2026-03-12'],
    ['certs in May', '2025-05-01', '2025-06-01'],
    ['certs 4th of March', '2026-03-04', '2026-03-05'],
    ['certs Dec 31, 2024', '2024-12-31', '2025-01-01'],
    ['certs OCTOBER 2023', '2023-10-01', '2023-11-01'],
    ['certs 2026-01-05', '2026-01-05', '2026-01-06'],
    ['certs in 2024', '2024-01-01', '2025-01-01'],
  ])('%s', (query, from, to) => {
    const { since, until, rest } = periodOf(query, wednesday);
    expect([day(since), day(until), rest.trim()]).toEqual([from, to, 'certs']);
  });

  test('is not read into other words, file names, the future or an ambiguous date', () => {
    const queries = [
      'it may fail',
      'sat solver',
      'after 30 seconds',
      'in 2048 bytes',
      'db/2024-01-15_users.sql',
      '03/04/2026',
      '2026-02-31',
      'in markdown',
    ];
    expect(queries.filter((query) => periodOf(query, wednesday))).toEqual([]);
  });

  test('favours work from then, lists it when asked for nothing else, and hides nothing', async () => {
    const s = scratch();
    const [old, recent] = [40, 0].map((days) =>
      s
        .transcript({ at: new Date().setHours(12) - days * DAY })
        .ask('The upload test is flaky')
        .reply('Raised its timeout.'),
    );
    const report = s.transcript({ at: Date.now() - 300 * DAY }).ask('Add a "last week" column to the sales report');
    await s.import(old, recent, report);
    const find = async (query) => (await s.json(['search', query])).map(({ id }) => id);
    expect(await find('flaky upload test')).toEqual([recent.id, old.id]);
    expect(await find('flaky upload test 40 days ago')).toEqual([old.id, recent.id]);
    expect(await find('what did we work on today?')).toEqual([recent.id]);
    expect((await s.slash(s.transcript(), 'rs', '40 days ago')).context).toContain('## The upload test is flaky');
    expect((await find('"last week" column'))[0]).toBe(report.id);
  });
});

test('a change to an OpenAI-compatible endpoint embeds everything again', async () => {
  const { s, find } = await history();
  await s.cli(['index']);
  const home = await s.store();
  const embed = await loadModel(s.data, home.config.embedding);
  const server = createServer(async (request, response) => {
    const { input } = JSON.parse(Buffer.concat(await request.toArray()));
    if (request.url !== '/v1/embeddings' || request.headers.authorization !== 'Bearer open sesame')
      return response.writeHead(401).end();
    response.end(
      JSON.stringify({
        // The last dimension puts any two texts close together, as many models do.
        data: (await embed(input)).map((vector, index) => ({ index, embedding: [...vector.slice(0, 299), 1.5] })),
      }),
    );
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  s.cleanups.push(() => server.close());
  s.configure(`embedding: { model: short, url: "http://127.0.0.1:${server.address().port}/v1", api_key_env: KEY }`);
  expect((await s.cli(['index'])).stderr).toContain('KEY is not set');
  s.env.KEY = 'open sesame';
  await s.cli(['index']);
  expect(home.db.column('SELECT DISTINCT length(vector) FROM vectors')).toEqual([300]);
  expect((await find('SSL certs', '--all'))[0]).toBe('tls');
  expect(await find('sourdough hydration', '--all')).toEqual([]);
});

describe('recall without asking', () => {
  const submit = async (s, t, prompt) => (await s.hook('UserPromptSubmit', t, { prompt })).context;

  test('points once to a strong match, and is otherwise silent', async () => {
    const { s, t } = await history({ model: false });
    const now = s.transcript();
    for (const prompt of [
      'yes',
      'fix the tests please',
      'what about the worker?',
      'renew the proxy certificate with certbot',
      '<task-notification>startup crash on an empty file</task-notification>',
    ]) {
      expect(await submit(s, now, prompt), prompt).toBe('');
    }
    expect(await submit(s, now, 'startup crashes on an empty file')).toContain(t.config.id.slice(0, 8));
    expect(await submit(s, now, 'startup crashes on an empty file')).toBe('');
  });

  test('offers a gotcha, unless hydration already gave it', async () => {
    const s = scratch({ model: false });
    const early = s.transcript();
    await s.hook('SessionStart', early, { source: 'startup' });
    await s.cli(['remember', '--type', 'gotcha', 'Kafka consumers need a restart after a schema change']);
    const late = s.transcript();
    await s.hook('SessionStart', late, { source: 'startup' });
    expect(await submit(s, early, 'Add a field to the Kafka schema for orders')).toContain('need a restart');
    expect(await submit(s, late, 'Add a field to the Kafka schema for orders')).toBe('');
  });
});
