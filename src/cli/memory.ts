import { createInterface } from 'node:readline/promises';
import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { Fault } from '../fault.ts';
import { memoryLine } from '../memories/digest.ts';
import { forget, forgettable } from '../memories/forget.ts';
import { OVERVIEWS, overview } from '../memories/overview.ts';
import { type MemoryEdit, remember, type Scope, skillText, updateMemory } from '../memories/remember.ts';
import { nearMatches, rememberedText } from '../memories/similar.ts';
import { ownModel } from '../search/model.ts';
import { MEMORY_KINDS, type Memory } from '../store/memories.ts';
import { syncSoon } from '../sync/trigger.ts';
import { defineReport, type Json, openHere, wholeNumber } from './command.ts';
import { print, printJson } from './output.ts';

type Shared = Json & { tags?: string; importance?: number; decayDays?: number; pin?: boolean; type?: Memory['kind'] };

function share(text: string): number {
  const value = text.trim() ? Number(text.replace(',', '.')) : Number.NaN;
  if (!(value >= 0 && value <= 1)) throw new InvalidArgumentError('Give a number from 0 to 1.');
  return value;
}

const withSharedOptions = (command: Command): Command =>
  command
    .addOption(new Option('--type <kind>', 'what it is').choices(MEMORY_KINDS))
    .option('--tags <a,b>', 'comma-separated tags')
    .option('--importance <0..1>', 'how much it matters', share)
    .option('--decay-days <n>', 'archive it after this long unrecalled; 0 for never', wholeNumber(0, 100_000))
    .option('--pin', 'always show it, and never archive it');

const publicMemory = ({ id, kind, content, tags, importance, pinned, author }: Memory): object => ({
  id,
  kind,
  content,
  tags,
  importance,
  pinned,
  author,
});

async function add(
  words: string[],
  options: Shared & { scope: Scope; steps?: string; outcome?: string },
): Promise<void> {
  const { home, view } = await openHere();
  const { steps, outcome = '', type = 'note', tags, importance, decayDays, pin, scope } = options;
  const content = steps ? skillText(words.join(' '), steps, outcome) : words.join(' ');
  const author = view.session ? 'assistant' : 'user';
  const remembered = remember(home, view, {
    content,
    kind: steps ? 'skill' : type,
    tags: tags?.split(','),
    importance,
    decayDays,
    pinned: pin,
    scope,
    author,
  });
  syncSoon(home);
  const near = remembered.isNew ? await nearMatches(home, remembered.memory, ownModel) : [];
  if (options.json)
    printJson({ ...publicMemory(remembered.memory), created: remembered.isNew, similar: near.map(publicMemory) });
  else print(rememberedText(remembered, near, (old, by) => `leftoff update ${old} --superseded-by ${by}`));
}

type Flags = Record<'unpin' | 'done' | 'reopen' | 'archive' | 'unarchive', boolean | undefined>;

async function update(
  id: string,
  options: Shared & Flags & Pick<MemoryEdit, 'content' | 'supersededBy'>,
): Promise<void> {
  const { home } = await openHere();
  const { json, type, tags, pin, unpin, done, reopen, archive, unarchive, ...edit } = options;
  const either = (on?: boolean, off?: boolean): boolean | undefined => on ?? (off && false);
  const changes = {
    ...edit,
    kind: type,
    tags: tags?.split(','),
    pinned: either(pin, unpin),
    done: either(done, reopen),
    archived: either(archive, unarchive),
  };
  const memory = updateMemory(home.db, id, changes);
  if (json) printJson(publicMemory(memory));
  else print(memoryLine(memory));
}

export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) throw new Fault(`${question} Add --yes to confirm.`);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await lines.question(`${question} [y/N] `).finally(() => lines.close());
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new Fault('Nothing was changed.');
}

async function erase(
  id: string | undefined,
  { project, yes, json }: Json & { project?: boolean; yes?: boolean },
): Promise<void> {
  const { home, view } = await openHere();
  if (!id === !project) throw new Fault('Give either an id, or --project.');
  const target = id ? forgettable(home.db, view, id) : view.project && { project: view.project };
  if (!target) throw new Fault('Nothing is stored for this project.');
  if (project && !yes) await confirm(`Erase every session, save and memory of ${view.project?.name} for good?`);
  const message = forget(home, view, target);
  if (json) printJson({ erased: Object.keys(target)[0], message });
  else print(message);
}

async function context(scope: (typeof OVERVIEWS)[number], { json }: Json): Promise<void> {
  const { home, view } = await openHere();
  const text = overview(home, view, scope);
  if (json) printJson({ text });
  else print(text);
}

export function addMemoryCommands(program: Command): void {
  const examples = [
    'remember --type decision "We use the outbox pattern"',
    'remember deploy-staging --steps "make deploy" --outcome "staging is live"',
  ];
  withSharedOptions(defineReport(program, 'remember <words...>', 'Keep a lasting fact or skill', examples))
    .addOption(
      new Option('--scope <where>', 'where it holds')
        .choices(['project', 'environment', 'everywhere'])
        .default('project'),
    )
    .option('--steps <text>', 'makes it a skill, with the words as its name')
    .option('--outcome <text>', "a skill's result")
    .action(add);
  withSharedOptions(
    defineReport(program, 'update <id>', 'Change a memory', [
      'update 3f4d704b --done',
      'update 3f4d704b --superseded-by 9a1c22e0',
    ]),
  )
    .option('--content <text>', 'new text')
    .option('--unpin', 'undo --pin')
    .option('--done', 'finish a todo')
    .option('--reopen', 'undo --done')
    .option('--archive', 'hide it')
    .option('--unarchive', 'bring back one that is archived or superseded')
    .option('--superseded-by <id>', 'hide it in favour of another')
    .action(update);
  defineReport(program, 'context', "Print this project's memory", ['context', 'context all'])
    .addArgument(new Argument('[scope]').choices(OVERVIEWS).default('current'))
    .action(context);
  defineReport(program, 'forget [id]', 'Erase a memory, save, session or project for good', [
    'forget 3f4d704b',
    'forget --project',
  ])
    .option('--project', 'everything of the project that you are in')
    .option('--yes', 'do not ask first')
    .action(erase);
}
