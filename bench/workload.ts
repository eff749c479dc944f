import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { transcript } from '../test/support/transcript.ts';
import type { Machine } from './measure.ts';

export type Transcript = ReturnType<typeof transcript>;

let seed = 1;
export function random(): number {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

const COMMON = 'the to and of a in is it that for with this on not test file error function token request'.split(' ');
const SYLLABLES = 'ba co de fi gu ha jo ki lu me no pa qui re so ta vu wi xo ze'.split(' ');

/** Words by Zipf's law, from a vocabulary of 50,000. */
export function word(): string {
  const rank = Math.floor(50_000 ** random()) - 1;
  return COMMON[rank] ?? [...rank.toString(20)].map((digit) => SYLLABLES[Number.parseInt(digit, 20)]).join('');
}

export const sentence = (words: number): string => `Then ${Array.from({ length: words }, word).join(' ')}.`;
export const prose = (sentences: number): string => Array.from({ length: sentences }, () => sentence(12)).join(' ');

export function newTranscript({ root, project }: Machine, options: object = {}): Transcript {
  const id = randomUUID();
  return transcript({ id, cwd: project, path: join(root, '.claude', 'projects', 'p', `${id}.jsonl`), ...options });
}

/** Ten tool calls: four reads, two edits, two commands, a search and a write. */
export const TOOL_CALLS: ((t: Transcript) => unknown)[] = [
  ...Array.from({ length: 4 }, () => (t: Transcript) => t.read(`src/${word()}.ts`, prose(60))),
  ...Array.from({ length: 2 }, () => (t: Transcript) => t.edit(`src/${word()}.ts`)),
  (t) => t.bash('npm test 2>&1 | tail -20', `${prose(10)}\n42 passed`),
  (t) => t.bash('git status --short', ' M src/app.ts'),
  (t) => t.call('Grep', { pattern: word() }, prose(10)),
  (t) => t.call('Write', { file_path: `${t.cwd}/src/${word()}.ts`, content: prose(20) }, 'File created.'),
];

/** Adds a whole turn, and returns its last reply. */
export function addTurn(t: Transcript): string {
  t.ask(prose(2));
  for (const call of TOOL_CALLS) call(t);
  const reply = prose(8);
  t.reply(reply);
  return reply;
}

export const payload = (t: Transcript, event: string, fields: object = {}): string =>
  JSON.stringify({
    session_id: t.id,
    transcript_path: t.path,
    cwd: t.cwd,
    hook_event_name: event,
    permission_mode: 'default',
    ...fields,
  });
