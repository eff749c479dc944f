import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../src/paths.ts';
import { eventually, lab, ours } from '../support/client.ts';

const TASK = 'Move the API from sessions to JWT. Leave the public routes alone.';
const EDITS = ['--permission-mode', 'acceptEdits'];
const writing = (l, file) => ({ tools: [['Write', { file_path: join(l.project, file), content: 'x' }]] });
const looking = (tokens) => ({ tools: [['Bash', { command: 'echo looking' }]], tokens });
const count = (text, pattern) => text.match(pattern)?.length ?? 0;

test('the manifests validate with no warning', async () => {
  const l = await lab();
  for (const path of [packageRoot, join(packageRoot, '.claude-plugin', 'plugin.json')]) {
    const { code, stdout } = await l.claude(['plugin', 'validate', '--strict', path]);
    expect(stdout).toMatch(/Validation passed\s*$/);
    expect(stdout).not.toMatch(/[⚠✘]/);
    expect(code).toBe(0);
  }
});

test('the next session knows the work unasked, and the first one hears nothing', async () => {
  const l = await lab();
  l.repo();
  const first = await l.open(EDITS);
  await first.turn(TASK, writing(l, 'src/auth.ts'), { text: 'The middleware is in. Refresh is next.' });
  expect(l.model.seen()).not.toContain('<leftoff>');
  expect(first.screen()).not.toMatch(/leftoff:|hook (failed|error)/);
  await first.end();

  const second = await l.open();
  await second.shows(/leftoff: restored ".*", just now, about \d+ tokens/);
  await second.turn('what was I working on?');
  for (const part of [
    TASK,
    'Refresh is next.',
    'Edited: src/auth.ts',
    'branch main',
    'First commit',
    'Uncommitted: src/',
  ]) {
    expect(l.model.seen()).toContain(part);
  }
});

test('/ss saves with no prompt, and /clear then gives the whole handoff', async () => {
  const l = await lab();
  const ui = await l.open(EDITS);
  await ui.turn(TASK, writing(l, 'auth.ts'), {});
  const notes = {
    name: 'auth-spec',
    summary: 'JWT token validation issue',
    decisions: ['Cookies, against XSS'],
    pending: ['rotate keys'],
  };
  await ui.turn(`/ss auth-spec it's "half" done; $(touch pwned) \`id\``, { tools: [[ours('save_state'), notes]] }, {});
  expect(l.model.seen()).toContain('call save_state with the name "auth-spec"');
  expect(ui.screen()).toContain('leftoff: Saved "auth-spec"');
  expect((await l.json(['list', '--history'])).filter(({ kind }) => kind === 'save')).toHaveLength(1);

  await ui.submit('/clear');
  await ui.shows(/leftoff: restored "auth-spec/);
  await ui.turn(
    'Now add the refresh endpoint, please',
    { tools: [[ours('save_state'), { summary: 'After the clear' }]] },
    {},
  );
  for (const part of [TASK, 'Cookies, against XSS', '- [ ] rotate keys', `it's "half" done; $(touch pwned) \`id\``])
    expect(l.model.seen()).toContain(part);
  const [later, earlier] = (await l.json(['list'])).filter(({ kind }) => kind === 'save');
  expect(later.task).toBe('Now add the refresh endpoint, please');
  expect(later.session_id).not.toBe(earlier.session_id);
});

test('each form of /rs', async () => {
  const l = await lab();
  for (const [name, summary] of [
    ['login-spec', 'JWT token validation issue'],
    ['pg-migration', 'Moving the orders table to partitions'],
    ['pg-backups', 'Nightly dumps go to object storage'],
  ]) {
    await l.cli(['save', name, '--summary', summary]);
  }
  for (const [words, expected] of [
    ['', 'Nightly dumps'],
    ['pg-migration', 'orders table'],
    ['LOGIN', 'JWT token validation issue'],
    ['"auth bug"', 'JWT token validation issue'],
  ]) {
    await l.print(`/rs ${words}`);
    expect(l.model.seen(), `/rs ${words}`).toMatch(new RegExp(`Summary by .*${expected}`));
  }
  const turns = l.model.turns().length;
  const ui = await l.open();
  await ui.submit('/rs pg');
  await ui.shows(/2 match[\s\S]*\/rs pg-backups[\s\S]*\/rs pg-migration/);
  expect(l.model.turns()).toHaveLength(turns);
});

test('manual compaction: the summariser is told what to keep, and the snapshot comes back', async () => {
  const l = await lab();
  const ui = await l.open(EDITS);
  await ui.turn(TASK, writing(l, 'auth.ts'), { text: 'Chose cookies over headers.' });
  await ui.submit('/compact');
  await ui.shows(/Compacted/);
  expect(l.model.requests.find(({ kind }) => kind === 'compact').text).toContain(
    "the user's latest request and standing instructions",
  );
  await ui.turn('go on');
  expect(l.model.seen()).toMatch(
    /<leftoff>[\s\S]*Leave the public routes alone[\s\S]*Chose cookies[\s\S]*Edited: auth.ts/,
  );
  const snapshot = (await l.json(['list', '--history'])).find(({ kind }) => kind === 'snapshot');
  expect((await l.cli(['show', snapshot.id])).stdout).toContain('The scripted summary.');
  expect(ui.screen()).not.toMatch(/hook (failed|error)/);
});

test('both warnings come once, inside a long turn too, and automatic compaction starts a new cycle', async () => {
  const l = await lab();
  const ui = await l.open();
  await ui.turn(TASK, looking(20_000), looking(200_000), { tokens: 200_000 });
  expect(ui.screen()).not.toContain('leftoff:');
  await ui.turn('Go on with the middleware', looking(260_000), looking(261_000), { tokens: 262_000 });
  await ui.shows(/context is 7\d% full \(.* of 367,000 tokens\), about \d+ turns? left\. Now is a good time for \/ss/);
  expect(l.model.seen()).not.toContain('Call the save_state tool');

  const save = { tools: [[ours('save_state'), { summary: 'Saved before compaction' }]], tokens: 322_000 };
  await ui.turn('And the refresh route', looking(320_000), looking(320_500), looking(321_000), save, {
    tokens: 323_000,
  });
  expect(count(l.model.seen(), /Call the save_state tool/g)).toBe(1);
  expect(l.model.seen()).toContain('Saved "');
  expect(count(ui.screen(), /context is 8\d% full.*Snapshot taken/g)).toBe(1);
  expect(count(ui.screen(), /context is 7\d% full/g)).toBe(1);

  await ui.turn('Then the tests', looking(370_000), looking(30_000), { tokens: 30_000 });
  expect(l.model.requests.some(({ kind }) => kind === 'compact')).toBe(true);
  expect(l.model.seen()).toMatch(/<leftoff>[\s\S]*Saved before compaction[\s\S]*Leave the public routes alone/);
  await ui.turn('More', looking(275_000), looking(275_000), { tokens: 275_000 });
  await ui.shows(/context is 74% full/);
});

test('a subagent is never asked to save', async () => {
  const l = await lab();
  const agent = {
    tools: [
      [
        'Agent',
        { description: 'Look', prompt: 'SUBAGENT BRIEF', subagent_type: 'general-purpose', run_in_background: false },
      ],
    ],
    tokens: 330_000,
  };
  l.model.say(agent, looking(), looking(), { text: 'Found it' }, { text: 'Over', tokens: 330_000 });
  await l.print(TASK);
  const [inside, outside] = [false, true].map((isMain) =>
    l.model.turns().filter(({ text }) => text.includes(TASK) === isMain),
  );
  expect(inside).toHaveLength(3);
  for (const { text } of inside) expect(text).not.toContain('Call the save_state tool');
  expect(outside.at(-1).text).toContain('Call the save_state tool');
});

test('a long turn is captured as it goes, and survives the client being killed', async () => {
  const l = await lab();
  const ui = await l.open(EDITS);
  const awaitingPermission = { text: 'The cause is the clock skew.', tools: [['Bash', { command: 'node deploy.js' }]] };
  l.model.say(writing(l, 'auth.ts'), awaitingPermission);
  await ui.submit(TASK);
  const { db } = await l.store();
  await eventually(() => db.column('SELECT context FROM sessions')).toEqual(['The cause is the clock skew.']);
  await ui.end('SIGKILL');

  await l.print('what was I working on?');
  for (const part of [TASK, 'clock skew', 'Edited: auth.ts', 'ends in mid-turn'])
    expect(l.model.seen()).toContain(part);
});

test('a disabled session is not stored, not by an import or through a fork either', async () => {
  const l = await lab();
  const id = '11111111-1111-4111-8111-111111111111';
  await l.print('The zebrafinch plan is confidential', { env: { LEFTOFF_DISABLE: '1' }, args: ['--session-id', id] });
  await l.print('carry on', { args: ['--resume', id, '--fork-session'] });
  expect(l.model.seen()).toContain('zebrafinch');
  await l.cli(['import']);
  expect(l.stored()).not.toContain('zebrafinch');
});

test('the model remembers and recalls with no prompt, and has to ask before it forgets', async () => {
  const l = await lab();
  l.model.say(
    { tools: [[ours('remember'), { content: 'We use the outbox pattern for Kafka writes', type: 'decision' }]] },
    {},
  );
  await l.print('Remember how we write to Kafka');
  const [, id] = /Remembered as decision (\w+)/.exec(l.model.seen());
  l.model.say(
    { tools: [[ours('recall'), { query: 'publishing events reliably to the message broker' }]] },
    { tools: [[ours('forget'), { id }]] },
    {},
  );
  await l.print('How do we publish events?');
  expect(l.model.seen()).toMatch(/## Project memory\n- Decision: We use the outbox/);
  expect(l.model.seen()).toContain('by assistant) We use the outbox');
  expect(l.model.seen()).toMatch(/permissions? to use .*forget/);
  expect(await l.json(['search', 'outbox', '--kind', 'memory'])).toHaveLength(1);
});
