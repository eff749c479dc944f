import { expect, test } from 'vitest';
import { redact } from '../src/store/redact.ts';
import { scratch } from './support/scratch.ts';
import { SECRETS } from './support/secrets.ts';

test.each(SECRETS)('removes a $name', ({ text, secret }) => {
  const clean = redact(`Use ${text} for now`);
  expect(clean).not.toContain(secret.slice(0, 8));
  expect(clean).toMatch(/^Use .*\[redacted\].* for now$/s);
});

test.each([
  'commit 3f786850e387550fdab836ed7e6dc881de23001b',
  'session 0fccf939-a272-4ef8-a9d0-01c7df276089',
  'const token = await getToken(user);',
  'password: string;',
  'apiKey: process.env.API_KEY,',
  'GITHUB_TOKEN=$(gh auth token)',
  'max_tokens: 4096, "input_tokens": 123456789',
  'the token is expired',
  'src/task-list-with-a-very-long-name/sk-learn.ts',
  'https://example.com:8080/a@b and git@example.com:o/r.git',
  '--- PASS: TestRetry2',
  'token = base64.encode(raw)',
])('leaves %j alone', (text) => {
  expect(redact(text)).toBe(text);
});

test('no secret reaches the disk from a prompt, command, output, reply, title or save, cut or whole', async () => {
  const s = scratch();
  const t = s.transcript();
  for (const { text } of SECRETS) {
    t.ask(`Try ${text}`).title(text).bash(`deploy ${text}`, `error: refused ${text}`, true).reply(`I used ${text}`);
    t.bash(`deploy ${'x '.repeat(285)}${text}`)
      .todos({ [text]: 'pending' })
      .commit(text.replace(/["\n]/g, ' ').includes(text) ? text : 'x');
  }
  const all = SECRETS.map(({ text }) => text);
  await s.hook('Stop', t, { last_assistant_message: all.join('\n') });
  await s.hook('PostCompact', t, { compact_summary: all.join('\n') });
  await s.slash(t, 'ss', `keys are ${all.join(' ')}`);
  await (await s.mcp()).call('save_state', {
    name: all[0],
    summary: all.join('\n'),
    decisions: all,
    files_touched: all,
  });
  const stored = s.stored().toLowerCase();
  expect(stored).toContain('[redacted]');
  expect(
    SECRETS.filter(({ secret }) => stored.includes(secret.slice(0, 10).toLowerCase())).map(({ name }) => name),
  ).toEqual([]);
});
