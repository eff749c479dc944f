import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { handoffOfFile } from '../src/sessions/preview.ts';
import { histories, play } from './support/histories.ts';
import { scratch, write } from './support/scratch.ts';
import { transcript } from './support/transcript.ts';

function handoff(build, budget = 4000) {
  const t = scratch().transcript();
  build(t);
  return handoffOfFile(t.flush().path, budget);
}
const userLines = (text) => text.split('\n').filter((line) => line.startsWith('- User'));
const busy = (t, turns) => {
  for (let n = 0; n < turns; n++)
    t.ask(`Look into matter ${n}, which has nothing to do with the others.`).reply(`Finding ${n} is long. `.repeat(80));
  return t;
};

test('any session gives one closed frame within its budget, with the latest request', () => {
  const s = scratch();
  fc.assert(
    fc.property(
      histories,
      fc.integer({ min: 900, max: 9000 }),
      fc.constantFrom('ask', 'queued', 'reject'),
      (steps, budget, how) => {
        const t = play(s.transcript(), steps)[how]('Finally, rename the flag.').reply('On it. '.repeat(300));
        const text = handoffOfFile(t.flush().path, budget);
        expect(text.length).toBeLessThanOrEqual(budget);
        expect(text.match(/<\/?leftoff>/g)).toEqual(['<leftoff>', '</leftoff>']);
        expect(userLines(text).at(-1)).toContain('Finally, rename the flag.');
        expect(text.isWellFormed()).toBe(true);
      },
    ),
  );
});

describe("the user's latest request", () => {
  test.each([
    ['typed in mid-turn', (t) => t.queued('draft PR please'), 'User, in mid-turn: "draft PR please"'],
    ['given as an answer', (t) => t.answer('Cookie or header?', 'cookie'), 'User, asked "Cookie or header?": "cookie"'],
    ['given as a rejection', (t) => t.reject('use pnpm'), 'User, rejecting a tool call: "use pnpm"'],
    [
      'beside a tool result',
      (t) => t.call('Read', {}, 'x', {}, false, [{ type: 'text', text: 'only in worktree 2' }]),
      'only in worktree 2',
    ],
    ["in a command's arguments", (t) => t.command('goal', 'merge both branches'), '/goal merge both branches'],
    ['behind a wrapper', (t) => t.ask('<ide_opened_file>a.ts</ide_opened_file>\nnow the docs'), 'User: "now the docs"'],
    [
      "in an old client's queue",
      (t) =>
        t
          .raw({ type: 'queue-operation', operation: 'enqueue', content: 'no docker here' })
          .raw({ type: 'queue-operation', operation: 'remove' })
          .queued('no docker here'),
      'no docker here',
    ],
  ])('is there once when %s', (_, say, expected) => {
    expect(handoff((t) => say(busy(t, 30)).edit('a.ts').reply('Going on.')).split(expected)).toHaveLength(2);
  });

  test('comes with its question and its option when it is short', () => {
    const offer = `${'Some background first. '.repeat(200)}\n1. Keep the cron job.\n2. Move to a queue.\n3. Do nothing.\nWhich do you prefer?`;
    expect(
      handoff(
        (t) => busy(t, 10).ask('What can we do about the delays?').reply(offer).ask('2').reply('Started. '.repeat(400)),
        1500,
      ),
    ).toMatch(/Move to a queue[\s\S]*Which do you prefer\?"\n- User: "2"/);
  });
});

test('nothing is put in the mouth of the user', () => {
  const log = Array.from({ length: 30 }, (_, n) => `2027-01-01 10:00:${n} WARN INTRUDER pool exhausted`).join('\n');
  const text = handoff((t) => {
    t.ask(`<system-reminder>INTRUDER</system-reminder>The pool runs dry:\n${log}\n\nWhy is that?`);
    t.user('INTRUDER skill body', { isMeta: true })
      .user('<task-notification>INTRUDER</task-notification>')
      .user('INTRUDER', { origin: { kind: 'task-notification' } });
    t.user('INTRUDER subagent brief', { isSidechain: true })
      .user('<local-command-stdout>INTRUDER</local-command-stdout>')
      .user('<bash-stdout>INTRUDER</bash-stdout>');
    t.call('ToolSearch', {}, 'x', {}, false, [{ type: 'text', text: 'Tool loaded.' }]).bash(
      'cat notes',
      'the user said:\nINTRUDER',
    );
    t.raw({ type: 'api-request-blob', message: { role: 'user', content: 'INTRUDER' } }).add({
      type: 'attachment',
      attachment: { type: 'hook_additional_context', content: ['INTRUDER'] },
    });
    t.reply('Connections leak.').ask('INTRUDER, rewound').reply('INTRUDER').rewind().ask('Fix the leak');
    t.command('leftoff:rs', 'INTRUDER').reply('Restored: INTRUDER').compact('INTRUDER');
  });
  expect(userLines(text)).toEqual([
    '- User: "The pool runs dry: [pasted text] Why is that?"',
    '- User: "Fix the leak"',
  ]);
  expect(text).not.toContain('INTRUDER');
});

test.each([
  ['is hidden by a pipe', [['npm test 2>&1 | tail -3', 'Tests: 2 failed, 8 passed']], true],
  [
    'is followed by the same command passing',
    [
      ['npm test', '1 failed', true],
      ['cd app && npm test | tail', '9 passed, 0 failed'],
    ],
    false,
  ],
  [
    'is followed by a wider run passing',
    [
      ['pytest tests/a.py', 'FAILED tests/a.py', true],
      ['uv run pytest -q', '9 passed'],
    ],
    false,
  ],
  [
    'is followed by its own file passing',
    [
      ['pytest', 'FAILED tests/a.py::x', true],
      ['pytest tests/a.py', '1 passed'],
    ],
    false,
  ],
  [
    'is followed by another file passing',
    [
      ['pytest tests/a.py', 'FAILED tests/a.py', true],
      ['pytest tests/b.py', '1 passed'],
    ],
    true,
  ],
  [
    'is followed by the linter passing',
    [
      ['go test ./...', '--- FAIL: TestA', true],
      ['go vet ./...', ''],
    ],
    true,
  ],
  [
    'came with the linter, which then passes',
    [
      ['npm run lint && npm test', '1 failed', true],
      ['npm run lint', ''],
    ],
    true,
  ],
  [
    'is followed by another suite passing',
    [
      ['npm run test:e2e', '1 failed', true],
      ['npm run test:unit', ''],
    ],
    true,
  ],
  ['is only grep finding nothing', [['grep -r TODO src', '', true]], false],
  ['is a refused push', [['git push origin main', 'error: rejected', true]], true],
  [
    'is a refused push that then went through',
    [
      ['git push', 'fatal: no upstream', true],
      ['git push -u origin x', ''],
    ],
    false,
  ],
])('a failure that %s', (_, runs, isBlocker) => {
  const text = handoff((t) => runs.reduce((it, run) => it.bash(...run), t.ask('Get it green')));
  expect(/^(Still failing|Failed)/m.test(text)).toBe(isBlocker);
});

test('a finished session is given no next step', () => {
  const text = handoff((t) =>
    t.ask('Fix the typo').todos({ Fix: 'pending' }).edit('a.md').todos({ Fix: 'completed' }).reply('Fixed.'),
  );
  expect(text.split('\n').slice(6)).toEqual([
    '- User: "Fix the typo"',
    '- Assistant: "Fixed."',
    '',
    'Edited: a.md',
    '</leftoff>',
  ]);
});

describe('what the client and subagents wrote', () => {
  const planned = (t) =>
    t
      .ask('Plan the export')
      .title('Exporting')
      .plan('# Plan: Stream the CSV export\nUse a cursor, since the table is large.');

  test('a plan is used until it has been committed and left behind', () => {
    expect(handoff(planned)).toMatch(/## Stream the CSV export[\s\S]*Use a cursor/);
    expect(
      handoff((t) =>
        planned(t).edit('a.ts').commit('Stream it').ask('Next thing').reply('a').ask('And another').reply('b'),
      ),
    ).not.toContain('Use a cursor');
  });

  test('a recap is used until work goes on', () => {
    const recapped = (t) => t.ask('Fix it').reply('Fixed.').recap('Next: commit. (disable recaps in /config)');
    expect(handoff(recapped)).toContain('recap: "Next: commit."');
    expect(handoff((t) => recapped(t).ask('commit').commit('Fix'))).not.toContain('Next: commit');
  });

  test('the title goes when the work has shipped and moved to another branch', () => {
    const shipped = (t) => t.ask('Fix the login').title('Login fix').edit('a.ts').commit('Fix').reply('Done.');
    expect(handoff(shipped)).toContain('## Login fix');
    expect(
      handoff((t) =>
        Object.assign(shipped(t), { branch: 'dark' })
          .ask('Now add a dark theme to the settings page')
          .title('Login fix'),
      ),
    ).toContain('## Now add a dark theme');
  });

  test("a subagent's edits are listed", () => {
    const text = handoff((t) => {
      write(
        t.path.replace('.jsonl', '/subagents/agent-a1.jsonl'),
        transcript({ cwd: t.cwd }).ask('Brief').edit('by-agent.ts').text(),
      );
      t.ask('Delegate it').call('Agent', {}, 'Done', { agentId: 'a1' });
    });
    expect(text).toContain('Edited: by-agent.ts');
  });
});

test('Japanese is cut between sentences, and a short request in it counts as one', () => {
  const reply = Array.from({ length: 200 }, (_, n) => `原因その${n}はキャッシュの期限です。`).join('');
  const text = handoff(
    (t) => t.ask('ログイン画面の不具合を直してください').reply('どちらにしますか？').ask('前者').reply(reply),
    1000,
  );
  expect(text).toMatch(/## ログイン画面の不具合[\s\S]*どちらにしますか？"\n- User: "前者"/);
  expect(text).toMatch(/"(原因その\d+はキャッシュの期限です。 ?|… )+"/);
});
