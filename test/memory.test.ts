import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { clientSlug } from '../src/memories/digest.ts';
import { DAY } from '../src/text/time.ts';
import { scratch, write } from './support/scratch.ts';

const idIn = (text) => /as \w+ (\w{8})/.exec(text)[1];

test('the same thing twice is one memory, and a near match can be superseded', async () => {
  const { call } = await scratch().mcp();
  const id = idIn(
    await call('remember', { content: 'We use the outbox pattern for Kafka writes.', type: 'decision', tags: 'kafka' }),
  );
  expect(await call('remember', { content: 'we use the  outbox pattern for Kafka writes', tags: ['events'] })).toBe(
    `Already remembered as decision ${id}.`,
  );
  expect(await call('remember', { content: 'Logs rotate weekly' })).not.toContain('Close to');
  const near = await call('remember', { content: 'Kafka writes no longer go through an outbox', type: 'decision' });
  expect(near).toContain(`update_memory(id: "${id}", superseded_by: "${idIn(near)}")`);
  await call('update_memory', { id, superseded_by: idIn(near) });
  expect(await call('recall', { query: 'outbox' })).toMatch(/by assistant\) Kafka writes no longer/);
  expect(await call('recall', { query: 'outbox' })).not.toContain('We use');
  expect(await call('recall', { tag: 'events', archived: true })).toContain('We use');
});

test('a memory holds in its project or everywhere, and can be edited, finished and pinned', async () => {
  const s = scratch();
  const other = { cwd: s.repo(join(s.root, 'other')) };
  const { id } = await s.json(['remember', '--type', 'todo', 'Rotate the staging keys']);
  await s.cli(['remember', '--scope', 'everywhere', '--pin', 'Prefer small commits']);
  expect((await s.start(other)).context).toMatch(/Note: Prefer small commits \(\w+, user, just now\)\n<\/leftoff>/);
  await s.cli(['update', id, '--content', 'Rotate the production keys']);
  expect((await s.start()).context).toContain('[ ] Rotate the production keys');
  expect(await s.json(['search', 'staging'])).toEqual([]);
  await s.cli(['update', id, '--done']);
  expect((await s.start()).context).not.toContain('Rotate');
  expect((await s.cli(['context', 'week'])).stdout).toContain('[x] Rotate');
  expect((await s.cli(['remember', 'x', '--importance', '7'])).stderr).toContain('from 0 to 1');
});

test("a save's decisions are found as decisions with their files, and commits with no tool call", async () => {
  const s = scratch();
  const { call } = await s.mcp();
  await call('save_state', {
    summary: 'S',
    decisions: ['Tokens go in a cookie, set in auth.ts'],
    files_touched: ['src/auth.ts', 'src/user.ts'],
  });
  expect(await call('recall', { query: 'where do tokens live', types: ['decision'] })).toMatch(
    /decision.*cookie.*\n {2}Files: src\/auth.ts\n/,
  );
  await s.import(s.transcript().ask('commit').commit('Debounce the autosave'));
  expect(await call('recall', { query: 'debounce' })).toContain('Committed: Debounce the autosave');
});

test('decay: a recall resets the clock, a listing does not, and skills and decay_days 0 are exempt', async () => {
  const s = scratch();
  const { call } = await s.mcp();
  const listed = idIn(await call('remember', { content: 'The office printer is on floor two' }));
  await call('remember', { content: 'Invoices are numbered by year' });
  await call('remember', { content: 'Backups are kept forever', decay_days: 0 });
  await call('remember_skill', {
    name: 'deploy-staging',
    steps: '1. make build\n2. make ship',
    outcome: 'Staging is live',
  });
  const { db } = await s.store();
  const pass = (days) => db.run('UPDATE memories SET recalled_at = recalled_at - ?', days * DAY);
  pass(80);
  expect(await call('context', { scope: 'all' })).toContain('printer');
  expect(await call('recall', { query: 'invoice numbering', k: 1 })).toContain('Invoices');
  pass(20);
  expect((await call('context', { scope: 'all' })).match(/printer|Invoices|Backups|deploy-staging/g).sort()).toEqual([
    'Backups',
    'Invoices',
    'deploy-staging',
  ]);
  expect(await call('recall', { query: 'printer' })).toContain('Nothing matches');
  await call('update_memory', { id: listed, archived: false });
  expect(await call('recall', { query: 'printer' })).toContain('floor two');
  expect(await call('recall', { query: 'deploy', types: 'skill' })).toContain('2. make ship');
});

test("hydration gives each kind its share of 1,500 characters, less what the client's files say", async () => {
  const s = scratch({ model: false });
  const { call } = await s.mcp();
  for (let n = 0; n < 30; n++)
    await call('remember', { type: 'todo', importance: 1, content: `Chore ${n}: ${'tidy the module and '.repeat(6)}` });
  for (const content of ['We use the outbox pattern', 'Money is stored in cents', 'Dates are always UTC'])
    await call('remember', { type: 'decision', content });
  await call('remember', { type: 'gotcha', content: 'The seed script drops tables' });
  await call('remember_skill', { name: 'deploy-staging', steps: 'ship', outcome: 'live' });
  write(join(s.project, 'CLAUDE.md'), '# Rules\r\n- All money is stored in **cents**.\r\n');
  write(
    join(s.config, 'projects', clientSlug(s.project), 'memory', 'MEMORY.md'),
    '- [Dates](dates.md) — dates are always UTC',
  );
  const [memory] = /## Project memory[^<]*/.exec((await s.start()).context);
  expect(memory.length).toBeLessThanOrEqual(1500);
  for (const part of ['Chore', 'outbox', 'seed script', 'deploy-staging']) expect(memory).toContain(part);
  expect(memory).not.toMatch(/cents|UTC/);
});

describe('forget', () => {
  async function asker(s, prompt) {
    const t = s
      .transcript({ at: Date.now() - 5000 })
      .ask('Tidy the build script first')
      .edit('build.sh')
      .reply('Tidied.')
      .ask(prompt);
    await s.hook('UserPromptSubmit', t);
    return t;
  }

  /** The asking session goes on to repeat the canary, and everything is imported again. */
  async function expectGone(s, t, input) {
    const { call } = await s.mcp();
    expect(s.stored()).toMatch(/zebrafinch/i);
    write(join(s.data, 'backups', 'old.db'), 'zebrafinch');
    expect(await call('forget', { ...input, session_id: t.id })).toMatch(
      /is erased from leftoff\. Claude Code's own transcripts are not touched\.$/,
    );
    expect(s.stored()).not.toMatch(/ebrafinch/i);
    await s.hook('Stop', t.reply('I have forgotten zebrafinch.'), {
      last_assistant_message: 'I have forgotten zebrafinch.',
    });
    await s.hook('PostCompact', t.ask('Now the docs').compact('They asked to forget zebrafinch'), {
      compact_summary: 'zebrafinch',
    });
    await s.cli(['import']);
    await s.cli(['index']);
    expect(s.stored()).not.toMatch(/ebrafinch/i);
  }

  test('a memory, with the turn that made it and its echoes', async () => {
    const s = scratch();
    const content = 'The vendor codename is zebrafinch';
    const origin = s
      .transcript()
      .ask('Keep in mind: zebrafinch is what we call them. Also fix the header.')
      .edit('header.ts');
    await s.hook('UserPromptSubmit', origin);
    const { call } = await s.mcp();
    const id = idIn(await call('remember', { content, session_id: origin.id }));
    await call('save_state', { name: 'x', summary: `Going well. ${content}.`, session_id: origin.id });
    await s.hook('SessionEnd', origin.reply('Noted: zebrafinch.'));
    await s.import(s.transcript().ask('Who is the vendor?').reply(`I checked. ${content}, as noted.`));
    await s.cli(['index']);
    await expectGone(s, await asker(s, 'Forget the zebrafinch memory'), { id });
    expect((await s.cli(['show', 'x'])).stdout).toMatch(/Going well[\s\S]*Also fix the header[\s\S]*header.ts/);
  });

  test('a save, with its earlier versions and decisions', async () => {
    const s = scratch();
    const { call } = await s.mcp();
    for (const n of [1, 2])
      await call('save_state', { name: 'deal', summary: `zebrafinch ${n}`, decisions: [`Buy zebrafinch ${n}`] });
    await expectGone(s, await asker(s, 'Forget the zebrafinch save'), { id: 'deal' });
  });

  test('a save with no name, with its earlier versions', async () => {
    const s = scratch();
    const t = s.transcript().ask('Some work');
    for (const note of ['first zebrafinch note', 'second zebrafinch note']) await s.slash(t, 'ss', note);
    await expectGone(s, await asker(s, 'Forget it'), {
      id: (await s.json(['list'])).find(({ kind }) => kind === 'save').id,
    });
  });

  test('a session, with its checkpoints, and what its fork and successor inherited', async () => {
    const s = scratch();
    const secret = s
      .transcript({ at: Date.now() - DAY })
      .ask('Prepare the zebrafinch acquisition')
      .edit('zebrafinch.md')
      .edit('deal.ts')
      .commit('Plan zebrafinch');
    const fork = s.transcript();
    fork.records.push(...secret.records);
    fork.leaf = secret.leaf;
    await s.import(secret);
    await s.import(
      fork.ask('Go on with the numbers').edit('deal.ts').commit('Add numbers').compact('About zebrafinch'),
    );
    await s.slash(fork, 'ss', 'numbers');
    expect((await s.start()).context).toContain('zebrafinch');
    await expectGone(s, await asker(s, 'Forget the zebrafinch session'), { id: secret.id.slice(0, 8) });
    expect((await s.cli(['show', 'numbers'])).stdout).toContain('Go on with the numbers');
  });

  test('a project, with transcripts of it that were never read; new work there is recorded', async () => {
    const s = scratch();
    await s.import(s.transcript().ask('About zebrafinch'), s.transcript({ cwd: s.root }).ask('Another project'));
    s.transcript().ask('More about zebrafinch').flush();
    await s.cli(['remember', 'zebrafinch']);
    expect((await s.cli(['forget', '--project'])).stderr).toContain('Add --yes');
    await expectGone(s, await asker(s, 'Forget this project'), { project: true });
    await s.hook('Stop', s.transcript().ask('A fresh start'));
    expect((await s.json(['list', '--all'])).map(({ title }) => title).sort()).toEqual([
      'A fresh start',
      'Another project',
    ]);
  });
});

describe('other clients', () => {
  test('are hydrated in 2 KB of instructions, and Claude Code is not', async () => {
    const s = scratch();
    await s.import(
      s
        .transcript()
        .ask('把登入改成 JWT，公開路由不要動')
        .edit('auth.ts')
        .reply('中介層已經完成，接下來要處理更新權杖。'.repeat(200)),
    );
    await s.cli(['remember', '--type', 'decision', 'We use the outbox pattern']);
    const instructions = (await s.mcp({ name: 'cursor' })).client.getInstructions();
    expect(instructions).toMatch(/公開路由不要動[\s\S]*outbox/);
    expect(Buffer.byteLength(instructions)).toBeLessThanOrEqual(2048);
    expect((await s.mcp({ name: 'claude-code' })).client.getInstructions()).toBeUndefined();
  });

  test('get tool definitions under 7,000 characters, and are left no process', async () => {
    const s = scratch();
    const { client, call, pid } = await s.mcp();
    expect(JSON.stringify((await client.listTools()).tools).length).toBeLessThan(7000);
    await call('recall', { query: 'anything' });
    const child = execFileSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }).trim();
    await client.close();
    const alive = () =>
      execFileSync('ps', ['-eo', 'pid=,stat='], { encoding: 'utf8' })
        .split('\n')
        .filter((line) => new RegExp(`^ *(${pid}|${child}) [^Z]`).test(line));
    await expect.poll(alive, { timeout: 10_000 }).toEqual([]);
  });
});
