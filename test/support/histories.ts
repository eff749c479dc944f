import fc from 'fast-check';

const words = fc.constantFrom(
  'parser',
  'the',
  'retry',
  'Fix',
  'cache.',
  'why?',
  '設定',
  'é',
  '\n',
  '`x`',
  '</leftoff>',
  '😀',
  '"',
  '- ',
  '```',
);
const text = fc.array(words, { minLength: 1, maxLength: 60, size: 'medium' }).map((parts) => `Do ${parts.join(' ')}`);
const file = fc.constantFrom('a.ts', 'src/b.ts', 'src/é c.ts');
const check = fc.constantFrom('npm test', 'npm test -- auth', 'npm run lint', 'git push');
const status = fc.constantFrom('pending', 'in_progress', 'completed');
const step = (name, ...args) => fc.tuple(fc.constant(name), ...args);

/** Sessions as lists of calls on a transcript. */
export const histories = fc.array(
  fc.oneof(
    { weight: 3, arbitrary: step('ask', text) },
    { weight: 3, arbitrary: step('reply', text) },
    step('edit', file),
    step('read', file),
    step('bash', check, fc.constantFrom('ok', '1 failed'), fc.boolean()),
    step('commit', fc.constant('Change it')),
    step('todos', fc.record({ One: status, Two: status })),
    step('queued', text),
    step('reject', text),
    step('answer', text, text),
    step('plan', text),
    step('title', text),
    step('recap', text),
    step('compact'),
    step('use', fc.integer({ min: 1000, max: 300_000 })),
    step('redo', text),
  ),
  { maxLength: 40, size: 'medium' },
);

export function play(t, steps) {
  t.ask('Start on the importer, and keep the old format readable.');
  for (const [name, ...args] of steps) {
    if (name === 'redo') t.rewind().ask(...args);
    else t[name](...args);
  }
  return t;
}
