import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newGauge } from '../src/gauge/gauge.ts';
import { compactionPoint } from '../src/gauge/limit.ts';
import { scratch, write } from './support/scratch.ts';

const OPUS = { model: 'claude-opus-5-6', window: 1_000_000 };

test.each([
  ['a current model', OPUS, {}, [], 367_000],
  ['no window reported', { model: 'claude-opus-5-6' }, {}, [], 367_000],
  ['an older model', { model: 'claude-sonnet-4-5-20250929' }, {}, [], 167_000],
  ['an older model seen past 200k', { model: 'claude-opus-4-6', peak: 250_000 }, {}, [], 967_000],
  ['the 1M suffix', { model: 'claude-opus-4-6[1m]' }, {}, [], 967_000],
  ['1M switched off', { model: 'claude-opus-5-6' }, { CLAUDE_CODE_DISABLE_1M_CONTEXT: '1' }, [], 167_000],
  ['a window from the environment', OPUS, { CLAUDE_CODE_AUTO_COMPACT_WINDOW: '200000' }, [], 167_000],
  ['a percentage', OPUS, { CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: '50' }, [], 490_000],
  ['compaction off by variable', OPUS, { DISABLE_AUTO_COMPACT: '1' }, [], 1_000_000],
  ['compaction off by setting', OPUS, {}, [{}, { autoCompactEnabled: false }], 1_000_000],
  [
    "a model's own setting",
    OPUS,
    {},
    [{ autoCompactWindow: 500_000, modelSettings: { 'claude-opus-5-6': { autoCompactWindow: 300_000 } } }],
    267_000,
  ],
])('the compaction point with %s', (_, gauge, env, files, expected) => {
  expect(compactionPoint({ ...newGauge(), ...gauge }, env, files)).toBe(expected);
});

const turn = (s, t, tokens) => s.hook('Stop', t.ask('Go on').use(tokens).reply('Done.'));

test('each level is told once a cycle, Stop never forces a turn, and the next prompt asks for the save', async () => {
  const s = scratch();
  const t = s.transcript();
  const lines = [];
  for (const tokens of [200_000, 230_000, 260_000, 290_000, 320_000, 330_000]) {
    const { line, output } = await turn(s, t, tokens);
    expect(Object.keys(output)).toEqual(line ? ['systemMessage'] : []);
    lines.push(line.match(/\d+% full.*left/)?.[0]);
  }
  expect(lines).toEqual([
    undefined,
    undefined,
    '70% full (260,000 of 367,000 tokens), about 4 turns left',
    undefined,
    '87% full (320,000 of 367,000 tokens), about 2 turns left',
    undefined,
  ]);
  expect((await s.hook('UserPromptSubmit', t, { prompt: 'more' })).context).toContain('save_state');
  expect((await s.hook('UserPromptSubmit', t, { prompt: 'more' })).context).toBe('');
  expect((await s.hook('Stop', t.compact())).line).toBe('');
  expect((await turn(s, t, 270_000)).line).toContain('73% full');
});

test('a break point is told only far enough in', async () => {
  const s = scratch();
  const t = s.transcript();
  const commit = (tokens) => s.hook('Stop', t.ask('Commit').use(tokens).commit('Add search').reply('Done.'));
  expect((await commit(100_000)).line).toBe('');
  expect((await turn(s, t, 155_000)).line).toBe('');
  expect((await commit(160_000)).line).toMatch(/committed "Add search", and context is 43% full/);
  expect((await commit(170_000)).line).toBe('');
});

test("the thresholds follow the config, and the limit the client's settings", async () => {
  const s = scratch();
  s.configure('\ufeffwarn:\r\n  warning: 30\r\n');
  write(join(s.project, '.claude', 'settings.json'), '{"autoCompactWindow": 133000}');
  expect((await turn(s, s.transcript(), 35_000)).line).toContain('35% full (35,000 of 100,000 tokens)');
});

test('status shows the gauge and what fills the context', async () => {
  const s = scratch();
  await s.hook(
    'Stop',
    s
      .transcript()
      .ask('Read the log')
      .use(73_400)
      .read('app.log', 'a long log line <|endoftext|>\n'.repeat(3000))
      .reply('Read.'),
  );
  const { session } = await s.json(['status']);
  expect(session).toMatchObject({ percent: 20, compacts_at: 367_000 });
  expect(session.estimated_filling.find(({ what }) => what === 'Read results').tokens).toBeGreaterThan(20_000);
  expect((await s.cli(['status'])).stdout).toMatch(/20%: 73,400 of 367,000[\s\S]*ESTIMATE/);
});
