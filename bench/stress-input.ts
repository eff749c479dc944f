import assert from 'node:assert/strict';
import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatOutput, parseInput } from '../hooks/input.ts';
import { parseConfig } from '../src/config/parse.ts';
import { DEFAULTS } from '../src/config/settings.ts';
import { readStateMarkdown } from '../src/exchange/formats/state-file.ts';
import { importAll } from '../src/exchange/import.ts';
import { Fault } from '../src/fault.ts';
import { ownSentences, sentencesOf } from '../src/handoff/sentences.ts';
import { forbiddenAddress } from '../src/relay/networks.ts';
import { pointersFor } from '../src/search/pointers.ts';
import { search } from '../src/search/search.ts';
import { indexedWords } from '../src/search/terms.ts';
import { readSaveArguments } from '../src/sessions/save.ts';
import { openScratchStore } from '../src/store/open.ts';
import { redact } from '../src/store/redact.ts';
import { readPrompt } from '../src/transcript/prompts.ts';
import { readOutcome } from '../src/transcript/shell.ts';
import { hook } from './hooks.ts';
import { exec, leftoff, machine, timed } from './measure.ts';
import { addTurn, newTranscript, random } from './workload.ts';

const FRAGMENTS = [
  ...[
    'a',
    'A',
    'aB',
    '1',
    '1.',
    '1:',
    ' ',
    '\t',
    '\n',
    '\n\n',
    ' \n',
    '"',
    "'",
    '`',
    '```',
    '<',
    '(',
    '[',
    '{',
    '-',
    '_',
    '.',
    '. ',
    ':',
    '/',
    '\\',
    '*',
    '#',
    '# ',
    '- ',
    '|',
    '&&',
    '@',
    '設',
    '。',
    '\u001b[',
    '\0',
    '\ud800',
  ],
  ...[
    '<private>',
    '<system-reminder>',
    '<command-name>',
    '[Image: source: ',
    'password',
    'password=',
    'token: "',
    '://',
    '://a:',
    'eyJaaaaaaaa',
    'eyJaaaaaaaa.',
    'sk-',
    'curl ',
    'mysql ',
    'Bearer ',
    '-----BEGIN PRIVATE KEY-----',
    'npm test ',
    'git commit -m ',
    'error',
    'at ',
    '---\n',
  ],
];
const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)] as Item;

function parsers(): Record<string, (text: string) => unknown> {
  const home = { folder: machine().data, db: openScratchStore(), config: DEFAULTS };
  const guarded = { name: '', paths: [], omega: false, networks: { allowed: ['0.0.0.0/0', '::/0'], forbidden: [] } };
  return {
    redaction: redact,
    prompt: readPrompt,
    output: (text) => readOutcome('npm test && git commit -m x && gh pr create', text, true),
    command: (text) => readOutcome(text.slice(0, 600), '', false),
    sentences: (text) => [sentencesOf(text), ownSentences(text, true)],
    index: indexedWords,
    arguments: readSaveArguments,
    query: (text) => search(home, text, { by: 'keyword' }, () => Promise.reject()),
    pointers: (text) => pointersFor(home, { worktree: '/' }, text, []),
    'save file': readStateMarkdown,
    networks: (text) => forbiddenAddress(guarded, text),
    'hook input': (text) => [parseInput({ session_id: text, cwd: text }), formatOutput('Stop', { line: text })],
    config: (text) => parseConfig(text.slice(0, 2_000), 'config.yaml'),
  };
}

/** A Fault is a parser's way of saying no. Anything else thrown is a bug. */
const timeOf = async (parse: (text: string) => unknown, text: string): Promise<number> =>
  (
    await timed(async () =>
      Promise.resolve()
        .then(() => parse(text))
        .catch((error) => assert.ok(error instanceof Fault, error)),
    )
  ).cpu;

/** Each parser on runs of every fragment, and of random pairs. Eight times the input may take at most 24 times as long; a square would take 64. */
export async function linearity(): Promise<string> {
  const units = [...FRAGMENTS, ...Array.from({ length: 60 }, () => pick(FRAGMENTS) + pick(FRAGMENTS))];
  const all = Object.entries(parsers());
  const slow: string[] = [];
  for (const [name, parse] of all) {
    for (const unit of units) {
      const run = (length: number): Promise<number> => timeOf(parse, `x ${unit.repeat(length / unit.length)}!`);
      const isSteep = async (): Promise<boolean> => (await run(64_000)) > 24 * Math.max(2, await run(8_000));
      if ((await isSteep()) && (await isSteep())) slow.push(`${name} on ${JSON.stringify(unit)}`);
    }
  }
  assert.deepEqual(slow, []);
  return `${all.length} parsers on ${units.length} repeated patterns: all linear`;
}

function mutated(value: unknown): unknown {
  if (random() < 0.04)
    return pick<unknown>([
      null,
      -1,
      1e300,
      '',
      [],
      {},
      [null],
      true,
      Array.from({ length: 9 }, () => pick(FRAGMENTS)).join(''),
    ]);
  if (Array.isArray(value)) return value.map(mutated);
  return value && typeof value === 'object'
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mutated(inner)]))
    : value;
}

/** Random text through each parser, and damaged files through `import`, where a transcript may never fail. */
export async function fuzz(): Promise<string> {
  const all = Object.values(parsers());
  for (let n = 0; n < 5_000; n++)
    for (const parse of all) await timeOf(parse, Array.from({ length: 30 }, () => pick(FRAGMENTS)).join(''));
  const on = machine();
  const home = { folder: on.data, db: openScratchStore(), config: DEFAULTS };
  const session = (): ReturnType<typeof newTranscript> =>
    newTranscript(on)
      .ask('Fix it')
      .todos({ a: 'pending' })
      .answer('Which?', 'b')
      .plan('# Plan')
      .bash('npm test', '1 failed', true)
      .queued('also')
      .commit('x')
      .compact()
      .reply('Done.');
  leftoff(on, ['import', session().flush().path]);
  const exported = leftoff(on, ['export'])
    .stdout.trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const documents = [
    { name: 'a', summary: 'b', pending: ['c'], created_at: '2026-01-01' },
    {
      result: {
        points: [
          { id: 1, payload: { task: 'a', tags: ['b'] } },
          { id: 2, payload: { content: 'c' } },
        ],
      },
    },
  ];
  for (let n = 0; n < 3_000; n++) {
    const [name, lines] = [
      ['a.jsonl', session().records],
      ['b.jsonl', exported],
      ['c.json', [pick<object>(documents)]],
    ][n % 3] as [string, object[]];
    writeFileSync(join(on.root, name), lines.map((line) => JSON.stringify(mutated(line))).join('\n'));
    const [outcome] = await importAll(home, [{ path: join(on.root, name), bytes: 0 }]);
    assert.doesNotMatch(
      outcome?.error ?? '',
      name === 'a.jsonl' ? /./ : /undefined|not a function|SQLITE|constraint|bind/i,
    );
  }
  assert.deepEqual(home.db.column('PRAGMA integrity_check'), ['ok']);
  return `${5_000 * all.length} random texts and 3,000 damaged files: no crash`;
}

/** A 200 MB line and a 2 GB transcript, with the heap capped at 200 MB. */
export function giants(): string {
  const on = machine();
  on.env.NODE_OPTIONS = '--max-old-space-size=200';
  const t = newTranscript(on).ask('Before the line').flush();
  appendFileSync(t.path, `{"type":"user","message":{"content":"${'x'.repeat(200e6)}"}}\n`);
  assert.match(JSON.stringify(hook(on, t.ask('After the line').flush(), 'Stop')), /over 32 MB/);
  const bulk = 'a line of a long file that was read\n'.repeat(25_000);
  while (statSync(t.path).size < 2.2e9) {
    addTurn(t.read('big.log', bulk));
    for (const record of t.flush().records.slice(-25)) record.message = undefined;
  }
  const waited = hook(on, t.ask('The very last request').flush(), 'UserPromptSubmit', { prompt: 'go on' }).wall;
  assert.ok(waited < 1_000);
  leftoff(on, ['import', t.path]);
  assert.match(leftoff(on, ['show', t.id]).stdout, /The very last request/);
  exec(on, 'rm', [t.path]);
  return `A 200 MB line is skipped with a notice; a 2 GB backlog holds a prompt for ${Math.round(waited)} ms, and is then read whole`;
}
