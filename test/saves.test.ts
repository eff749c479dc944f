import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSaveArguments } from '../src/sessions/save.ts';
import { scratch } from './support/scratch.ts';

test.each([
  ['', {}],
  ['auth', { name: 'auth' }],
  ['auth-spec  half done', { name: 'auth-spec', note: 'half done' }],
  ['fixed the login bug', { note: 'fixed the login bug' }],
  ['認証', { name: '認証' }],
  ['- see the notes', { note: '- see the notes' }],
])('/ss %s', (words, expected) => {
  expect(readSaveArguments(words)).toEqual(expected);
});

test('a name is replaced within its project only, says so, and keeps the earlier version', async () => {
  const s = scratch();
  const [here, there] = [await s.mcp(), await s.mcp({ cwd: s.repo(join(s.root, 'other')) })];
  await here.call('save_state', { name: 'Auth Spec', summary: 'First version' });
  expect(await there.call('save_state', { name: 'auth-spec', summary: 'Elsewhere' })).not.toContain('replaces');
  const [, kept] = /replaces .* kept as (\w+)/.exec(
    await here.call('save_state', { name: 'auth-spec', summary: 'Second version' }),
  );
  expect(await here.call('load_state', { name: 'AUTH_SPEC' })).toContain('Second version');
  expect(await here.call('load_state', { name: kept })).toContain('First version');
  expect(await there.call('load_state', { name: 'auth-spec' })).toContain('Elsewhere');
});

test('names in any script stay apart, and deleting never guesses', async () => {
  const { call } = await scratch().mcp();
  const names = ['C++ api', 'C# api', '認証', 'Миграция', '100%'];
  for (const name of names) await call('save_state', { name, summary: `About ${name}` });
  for (const name of names) expect(await call('load_state', { name })).toContain(`About ${name}`);
  for (const name of ['api', '認', '%', '-'])
    expect(await call('delete_state', { name })).toContain('Nothing was deleted');
  expect(await call('load_state', { name: 'api' })).toContain('2 match');
  expect(await call('delete_state', { name: 'миграция' })).toBe('Deleted "Миграция".');
  expect((await call('list_states')).split('\n')).toHaveLength(4);
});

test('lists may be arrays, encoded arrays or one string, and bad input is named', async () => {
  const { call } = await scratch().mcp();
  await call('save_state', {
    name: 'x',
    summary: 'S',
    decisions: '["one", 2]',
    pending: 'just this',
    files_touched: ['a.ts'],
    work_mode: 'discovery',
  });
  expect(await call('load_state', { name: 'x' })).toMatch(
    /\(discovery\): S\nDecisions:\n- one\n- 2\n.*\n- \[ \] just this[\s\S]*a\.ts/,
  );
  expect(await call('save_state', { name: 'x' })).toMatch(/^summary: /);
  expect(await call('save_state', { name: 'x', summary: 'y'.repeat(300_000) })).toContain('at most 200,000');
  expect(await call('session_state_guide')).toContain('load_state');
});

test('a named save keeps its moment while the session goes on, and an unnamed save leaves it alone', async () => {
  const s = scratch();
  const t = s.transcript().ask('Design the billing schema for us').reply('Three tables.');
  await s.slash(t, 'ss', 'billing');
  await s.slash(t.ask('Now something else: fix the footer').reply('Footer fixed.'), 'ss', 'footer is done');
  const { context } = await s.slash(s.transcript(), 'rs', 'bill');
  expect(context).toContain('Three tables.');
  expect(context).not.toContain('Footer fixed.');
  expect(context).toContain(`/rs ${t.id.slice(0, 8)}`);
});

test('without the model, /rs searches by keyword and says so', async () => {
  const s = scratch({ model: false });
  await s.cli(['save', 'x1', '--summary', 'JWT token validation issue']);
  const { context, line } = await s.slash(s.transcript(), 'rs', 'validating tokens');
  expect(context).toContain('JWT token validation issue');
  expect(line).toContain('by keyword for now');
  expect((await s.slash(s.transcript(), 'rs', '" OR * NEAR(')).answer).toContain('Nothing matches');
});
