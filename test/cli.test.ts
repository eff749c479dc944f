import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, rmSync, utimesSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { launcher } from '../src/paths.ts';
import { DAY } from '../src/text/time.ts';
import { lab } from './support/client.ts';
import { run, scratch, write } from './support/scratch.ts';

const ESCAPE = '\u001b';

/** Runs a command on a terminal 60 columns wide. */
const onTerminal = async (s, args, env = {}) =>
  (
    await run('script', ['-qec', `stty cols 60; node '${launcher}' ${args}`, '/dev/null'], {
      cwd: s.project,
      env: { ...s.env, TERM: 'xterm', ...env },
    })
  ).stdout;

test('every command has help with examples', async () => {
  const s = scratch();
  const names = [...(await s.cli(['--help'])).stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  expect(names).toEqual(
    expect.arrayContaining(
      'install uninstall status doctor handoff save list show search remember forget import export index watch env relay sync ui statusline mcp'.split(
        ' ',
      ),
    ),
  );
  for (const name of names) expect((await s.cli([name, '--help'])).stdout, name).toContain('Examples:\n  $ leftoff ');
});

test("a user's mistake gets a suggestion or a reason, an exit code, and no stack", async () => {
  const s = scratch();
  for (const [args, code, expected] of [
    [['serach'], 2, 'Did you mean search?'],
    [['list', '--limit', 'x'], 2, 'whole number'],
    [['handoff', 'nope.jsonl'], 1, 'not a file'],
    [['show', 'nope'], 1, 'Nothing matches'],
    [['export', '/no/such/folder/x'], 1, 'no such file'],
  ]) {
    const result = await s.cli(args);
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(expected) });
    expect(result.stderr).not.toMatch(/\n +at /);
  }
});

test('tables fit the terminal, colour needs one, and stored text cannot steer it', async () => {
  const s = scratch();
  await s.import(
    s.transcript().ask(`Retitle ${ESCAPE}]0;owned\u0007 and clear ${ESCAPE}[2J \u009b2J 画面 ${'long '.repeat(30)}`),
  );
  for (const args of [['list'], ['handoff'], ['search', 'retitle'], ['status'], ['list', '--json']]) {
    const { stdout } = await s.cli(args);
    expect(stdout).toContain('Retitle');
    for (const control of [ESCAPE, '\u0007', '\u009b']) expect(stdout).not.toContain(control);
  }
  expect(await onTerminal(s, 'list')).toContain(`${ESCAPE}[36m`);
  const plain = await onTerminal(s, 'list', { NO_COLOR: '1' });
  expect(plain).not.toContain(ESCAPE);
  expect(plain).toContain('minutes ago');
  for (const line of plain.split('\r\n')) expect(line.length).toBeLessThanOrEqual(60);
});

test('bash completes commands, subcommands and options', async () => {
  const { stdout } = await scratch().cli(['completion', 'bash']);
  const complete = (words) =>
    execFileSync(
      'bash',
      [
        '-c',
        `${stdout}\nCOMP_WORDS=(leftoff ${words}); COMP_CWORD=$((\${#COMP_WORDS[@]}-1)); _leftoff; echo "\${COMPREPLY[*]}"`,
      ],
      { encoding: 'utf8' },
    ).trim();
  expect(['doc', 'sync members a', 'search --fi'].map(complete)).toEqual(['doctor', 'add', '--file --field']);
});

test("watch shows a live session's gauge", async () => {
  const s = scratch();
  await s.hook(
    'UserPromptSubmit',
    s.transcript().ask('Tune the cache').use(183_500).reply('Tuning.'),
    {},
    s.terminal().env,
  );
  const watching = s.cli(['watch']);
  s.cleanups.push(() => watching.child.kill() && watching);
  expect(await new Promise((done) => watching.child.stdout.once('data', done))).toMatch(
    /shop +█+░+ 50% .*Tune the cache/,
  );
});

test("the status line joins the user's own in the real client, and uninstall puts theirs back", async () => {
  const statusLine = { type: 'command', command: 'echo my own line', padding: 1 };
  const l = await lab({ plugin: null, settings: { statusLine } });
  l.configure('default_environment: lab\nenvironments: { lab: { statusline: { bg_rgb: "30;90;160", icon: L } } }');
  for (const _ of [1, 2])
    expect((await l.cli(['install', '--statusline'])).stdout).toContain('below the one that you had');
  const ui = await l.open();
  await ui.turn('Work a while', { tokens: 183_600 });
  await ui.turn('/ss here', { tokens: 183_600 });
  await ui.shows(/my own line.*\n.*L lab +· █+░+ 50% to compaction · saved just now/);
  const input = JSON.stringify({ session_id: (await l.json(['list']))[0].session_id });
  expect((await l.cli(['statusline'], { input })).stdout).toContain('48;2;30;90;160');
  await l.cli(['uninstall']);
  expect(JSON.parse(readFileSync(join(l.config, 'settings.json'), 'utf8')).statusLine).toEqual(statusLine);
});

describe('doctor', () => {
  const failing = async (s, ...flags) =>
    (await s.json(['doctor', ...flags])).filter(({ ok, remedy }) => !ok && remedy).map(({ check }) => check);

  test('registers the plugin, proves the loop, and notices hooks that have stopped', async () => {
    const l = await lab({ plugin: null });
    expect(await failing(l)).toEqual(['Plugin']);
    expect(await failing(l, '--fix')).toEqual([]);
    await l.print('Say hello to the team');
    const { stdout, code } = await l.cli(['doctor']);
    expect(stdout).toMatch(/read it back[\s\S]*Stop just now[\s\S]*1 of the latest 1[\s\S]*384 dimensions/);
    expect(code).toBe(0);
    const then = (Date.now() - 85 * DAY) / 1000;
    for (const event of readdirSync(join(l.data, 'ran'))) utimesSync(join(l.data, 'ran', event), then, then);
    l.transcript().ask('Missed').reply('Yes.').flush();
    expect(await failing(l)).toEqual(['Last run']);
  });

  test("notices a change in the client's format, a broken model, a dead server and a bad config", async () => {
    const s = scratch({ model: false });
    const t = s.transcript().ask('a').reply('b');
    write(t.path, t.text().replaceAll('"type":"assistant"', '"type":"model"'));
    write(join(s.data, 'models', 'Xenova', 'all-MiniLM-L6-v2', 'onnx', 'model_quantized.onnx'), 'half');
    s.configure('environments: { lab: { servers: { dead: { command: /no/such/program } } } }');
    expect(await failing(s)).toEqual(['Plugin', 'Transcripts', 'Model', 'Environments']);
    s.configure('hydrate: maybe');
    expect(await failing(s)).toContain('Config');
  });

  test('sets a damaged store aside untouched, and recovers what it can', async () => {
    const s = scratch({ model: false });
    const [gone, kept] = ['Its transcript is gone', 'Its transcript is here'].map((text) =>
      s.transcript().ask(text).reply('Yes.'),
    );
    await s.import(gone, kept);
    rmSync(gone.path);
    await s.cli(['remember', 'Money is in cents']);
    const { db } = await s.store();
    const [page] = db.column("SELECT rootpage FROM sqlite_schema WHERE name = 'passages'");
    db.close();
    s.cleanups.pop();
    const fd = openSync(join(s.data, 'leftoff.db'), 'r+');
    writeSync(fd, Buffer.alloc(4096, 0xff), 0, 4096, (page - 1) * 4096);
    closeSync(fd);
    const damaged = readFileSync(join(s.data, 'leftoff.db'));
    expect(await failing(s)).toContain('Store');
    expect(await failing(s, '--fix')).not.toContain('Store');
    const [aside] = readdirSync(join(s.data, 'backups'));
    expect(readFileSync(join(s.data, 'backups', aside)).equals(damaged)).toBe(true);
    expect([(await s.json(['search', 'transcript'])).length, (await s.json(['search', 'cents'])).length]).toEqual([
      2, 1,
    ]);
  });
});
