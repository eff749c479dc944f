import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/paths.ts';
import { eventually, lab } from '../support/client.ts';
import { scratch } from '../support/scratch.ts';

const looking = { tools: [['Bash', { command: 'echo looking' }]] };

test('a session costs no model call, opens no port, leaves no process, and touches neither repository nor settings', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'true' }] }] };
  const l = await lab({ plugin: null, settings: { hooks } });
  l.repo();
  const settings = () => readFileSync(join(l.config, 'settings.json'), 'utf8');
  const requestsOf = async () => {
    const before = l.model.requests.length;
    l.model.say(looking, looking, {});
    await l.print('Look around the repository');
    return l.model.requests.length - before;
  };
  const without = await requestsOf();
  await l.cli(['install']);
  const installed = settings();
  expect(await requestsOf()).toBe(without);

  const ui = await l.open();
  await ui.turn('Look again', looking, {});
  const server = execFileSync('pgrep', ['-P', String(ui.pid), '-f', 'leftoff mcp'], { encoding: 'utf8' }).trim();
  expect(execFileSync('ss', ['-ltunp'], { encoding: 'utf8' })).not.toContain(`pid=${server},`);
  await ui.end();
  const ours = () =>
    execFileSync('ps', ['axeww'], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => line.includes('bin/leftoff') && line.includes(l.root.split(' ').at(-1)));
  await eventually(ours).toEqual([]);
  expect(l.git(l.project, 'status', '--porcelain', '--ignored')).toBe('');
  expect(settings()).toBe(installed);

  await l.cli(['uninstall', '--purge']);
  expect(JSON.parse(settings()).hooks).toEqual(hooks);
  expect(settings()).not.toContain('leftoff');
  expect(readdirSync(l.home)).not.toContain('.leftoff');
});

test("no process starts for another tool's call, and no hook goes through a shell", () => {
  const { hooks } = JSON.parse(readFileSync(join(packageRoot, 'hooks', 'hooks.json'), 'utf8'));
  const commands = Object.entries(hooks).flatMap(([event, groups]) =>
    groups.flatMap(({ matcher, hooks: own }) =>
      own.filter(({ type }) => type === 'command').map((hook) => ({ event, matcher, ...hook })),
    ),
  );
  for (const { command, args } of commands) expect([command, args.length]).toEqual(['node', 3]);
  for (const tool of ['Bash', 'Read', 'mcp__plugin_leftoff_leftoff__db__recall']) {
    expect(commands.filter(({ event, matcher }) => event.includes('Tool') && new RegExp(matcher).test(tool))).toEqual(
      [],
    );
  }
});

test('a long session keeps a bounded state, a store smaller than itself, and its goal within the hook limit', async () => {
  const s = scratch({ model: false });
  const t = s.transcript().ask('The goal is to port the billing service to Go.');
  for (let n = 0; n < 1500; n++)
    t.ask(`Now step ${n} of the port, with care.`)
      .read('a.ts', 'x '.repeat(3000))
      .edit(`${n}.go`)
      .bash(`go test ./p${n}`, 'FAIL', true)
      .commit(`Step ${n}`)
      .reply('Ported. '.repeat(40));
  await s.import(t);
  await s.import(t);
  const { db } = await s.store();
  expect(
    db.column('SELECT length(state) + length(cursor) + length(gauge) + length(spans) FROM sessions')[0],
  ).toBeLessThan(10_000);
  expect(statSync(join(s.data, 'leftoff.db')).size).toBeLessThan(statSync(t.path).size / 4);
  expect((await s.hook('PreCompact', t)).stdout).not.toContain('decision"');
  const { context } = await s.hook('SessionStart', t, { source: 'compact' });
  expect(context).toMatch(/User: "The goal is to port the billing service to Go."[\s\S]*step 1499/);
  expect(context.length).toBeLessThanOrEqual(10_000);
});
