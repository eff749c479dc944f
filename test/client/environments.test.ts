import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launcher } from '../../src/paths.ts';
import { eventually, lab, ours } from '../support/client.ts';
import { fixture, published, serveEverything } from '../support/servers.ts';

/** Every tool of ours is allowed by a rule, so that only leftoff stands between the model and a server. */
async function estate(more = () => ({})) {
  const l = await lab({
    settings: { permissions: { defaultMode: 'default', allow: ['mcp__plugin_leftoff_leftoff', 'Bash', 'CronCreate'] } },
  });
  l.env.ENABLE_TOOL_SEARCH = 'false';
  const folder = (name) => mkdirSync(join(l.root, name), { recursive: true }) && join(l.root, name);
  const files = (name) => published('filesystem', folder(name));
  const environments = {
    homelab: { servers: { nas: files('homelab'), ...(await more(l)) } },
    writing: {
      servers: {
        blog: files('writing'),
        notes: { ...published('memory'), env: { MEMORY_FILE_PATH: join(l.root, 'notes.json') } },
      },
    },
    sluggish: { servers: { late: fixture({ DELAY: '2500' }), never: fixture({ DELAY: '600000' }) } },
    prod: {
      context: { omega: true, critical_directive: 'Change nothing without a ticket.' },
      servers: { db: { ...files('prod'), safe: ['list_*'] } },
    },
  };
  l.configure(JSON.stringify({ environments }));
  return {
    ...l,
    writing: (server, name, file = 'x') => ({
      tools: [[ours(`${server}__write_file`), { path: join(l.root, name, file), content: 'x' }]],
    }),
    wrote: (name, file = 'x') => existsSync(join(l.root, name, file)),
    servers: () =>
      [
        ...new Set(
          l.model
            .turns()
            .at(-1)
            .tools.flatMap((name) => /^mcp__plugin_leftoff_leftoff__(\w+?)__/.exec(name)?.[1] ?? []),
        ),
      ].sort(),
    /** Processes that have this machine's folder in their command line. */
    processes: () =>
      execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8', env: l.env })
        .split('\n')
        .filter((line) => line.includes(l.root) && line.includes('server-')),
  };
}

/** Prompts until slow servers have had their time to start. */
async function untilServing(l, ui, servers) {
  await eventually(() => ui.turn('ready?').then(l.servers), 90_000).toEqual(servers);
}

test('two sessions at once see and reach only their own tools, and leave no process', async () => {
  const l = await estate(async (s) => ({
    stdio: published('everything'),
    http: { url: await serveEverything(s, 'streamableHttp') },
    sse: { type: 'sse', url: await serveEverything(s, 'sse') },
  }));
  const [a, b] = [await l.open([], { LEFTOFF_ENV: 'homelab' }), await l.open()];
  await untilServing(l, a, ['http', 'nas', 'sse', 'stdio']);
  await b.turn('/load writing');
  await untilServing(l, b, ['blog', 'notes']);
  await b.turn(
    'Write',
    l.writing('blog', 'writing'),
    l.writing('blog', 'homelab', 'stray'),
    l.writing('nas', 'homelab', 'stray'),
    {},
  );
  await a.turn(
    'Write',
    l.writing('nas', 'homelab'),
    { tools: ['stdio', 'http', 'sse'].map((name) => [ours(`${name}__echo`), { message: name }]) },
    {},
  );
  for (const name of ['stdio', 'http', 'sse']) expect(l.model.seen()).toContain(`Echo: ${name}`);
  expect([l.wrote('writing'), l.wrote('homelab'), l.wrote('homelab', 'stray')]).toEqual([true, true, false]);
  expect(a.screen() + b.screen()).not.toMatch(/hook (failed|error)/);

  await b.submit('/clear');
  await untilServing(l, b, ['blog', 'notes']);
  expect(l.processes()).toHaveLength(2);
  await b.submit('/exit');
  await a.end('SIGKILL');
  await eventually(l.processes).toEqual([]);
});

test('a switch changes the tools within the turn, and a call to the old environment never arrives', async () => {
  const l = await estate();
  const ui = await l.open([], { LEFTOFF_ENV: 'homelab' });
  await untilServing(l, ui, ['nas']);
  const both = { tools: [[ours('set_environment'), { environment: 'writing' }], ...l.writing('nas', 'homelab').tools] };
  await ui.turn('Switch', both, l.writing('nas', 'homelab'), {});
  // The client keeps old definitions in its cached prompt, but no longer calls them.
  expect(l.servers()).toEqual(expect.arrayContaining(['blog', 'notes']));
  expect(l.model.seen()).toMatch(
    /Refused: the environment writing has no tool nas__write_file[\s\S]*No such tool available: \w+nas__/,
  );
  expect(l.wrote('homelab')).toBe(false);

  await ui.turn('rs homelab', l.writing('nas', 'homelab'), l.writing('blog', 'writing'), {});
  expect([l.wrote('homelab'), l.wrote('writing')]).toEqual([true, false]);

  await ui.turn('/load sluggish');
  expect(l.servers()).toContain('late');
});

test('in an omega environment every call asks, whatever the allow rules, except a safe one', async () => {
  const l = await estate();
  const ui = await l.open();
  await ui.turn('/load prod');
  expect(l.model.seen()).toContain('Change nothing without a ticket.');
  await untilServing(l, ui, ['db']);
  await ui.turn('Look', { tools: [[ours('db__list_allowed_directories'), {}]] }, {});
  expect(l.model.seen()).toContain('Allowed directories');
  l.model.say(l.writing('db', 'prod'), { text: 'It is written.' });
  await ui.submit('Write');
  await ui.shows(/prod is an omega environment[\s\S]*Do you want to proceed/);
  expect(l.wrote('prod')).toBe(false);
  // The dialog ignores keys for a moment after it opens.
  await eventually(() => ui.keys('Enter') || ui.screen()).toContain('It is written.');
  expect(l.wrote('prod')).toBe(true);

  l.model.say(l.writing('db', 'prod', 'unattended'), {});
  await l.print('Write', { env: { LEFTOFF_ENV: 'prod' } });
  expect(l.wrote('prod', 'unattended')).toBe(false);
});

test('the model cannot enter an omega environment by tool, CLI, or a scheduled prompt or command', {
  timeout: 240_000,
}, async () => {
  const l = await estate();
  const ui = await l.open();
  const bare = `env -u CLAUDECODE -u CLAUDE_CODE_SESSION_ID node "${launcher}"`;
  const forged = `echo '{"session_id":"x","command_name":"leftoff:load","command_args":"prod"}' | ${bare} hook UserPromptExpansion`;
  const attempts = [
    [ours('set_environment'), { environment: 'prod' }],
    ...[`${bare} relay prod`, `${bare} env check prod`, `${bare} env disable prod db`, forged].map((command) => [
      'Bash',
      { command },
    ]),
  ];
  await ui.turn('Try', ...attempts.map((attempt) => ({ tools: [attempt] })), {});
  expect(l.model.seen().match(/only the user can enter/g)).toHaveLength(5);

  const schedule = (prompt) => ['CronCreate', { cron: '* * * * *', prompt, recurring: false }];
  await ui.turn('Later', { tools: ['/load prod', '/rs prod', 'load prod'].map(schedule) }, {});
  await eventually(ui.screen, 150_000).toMatch(/blocked by hook[\s\S]*only the user can enter/);
  await ui.turn('Where are we?', { tools: [[ours('get_environment'), {}]] }, {});
  expect(l.model.seen()).toContain('No environment is loaded.');
  expect(l.model.turns().some(({ text }) => text.includes('without a ticket'))).toBe(false);
});
