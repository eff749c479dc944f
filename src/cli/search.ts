import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { openHome } from '../home.ts';
import { dataFolder } from '../paths.ts';
import { FIELDS } from '../search/filters.ts';
import { type Hit, handleOf } from '../search/hits.ts';
import { ownModel } from '../search/model.ts';
import { KINDS, type Request, recall } from '../search/request.ts';
import { adoptModel } from '../search/vectors.ts';
import { indexNow, workOffBacklog } from '../sessions/backlog.ts';
import { storeFile } from '../store/open.ts';
import { countWaiting } from '../store/passages.ts';
import { ago, count } from '../text/time.ts';
import { defineReport, type Json, openHere, wholeNumber } from './command.ts';
import { print, printJson, printStyled, shorten, styled, tell, terminalWidth, withProgress } from './output.ts';

type Options = Json & Omit<Request, 'query'> & { all?: boolean; team?: boolean; env?: string; kind?: string[] };

function kindList(text: string, before: string[] = []): string[] {
  const kinds = text
    .toLowerCase()
    .split(',')
    .flatMap((kind) => (kind.trim() === 'memory' ? KINDS.slice(2) : kind.trim()));
  if (kinds.some((kind) => !(KINDS as readonly string[]).includes(kind)))
    throw new InvalidArgumentError(`Choose from ${KINDS.join(', ')} or memory.`);
  return [...before, ...kinds];
}

export function printHits(hits: Hit[]): void {
  for (const hit of hits) {
    const handle = handleOf(hit);
    const facts = [hit.kind, ago(Date.parse(hit.date)), hit.project, hit.author].filter(Boolean).join(' · ');
    printStyled(
      `${styled('cyan', handle)}  ${styled('bold', shorten(hit.title, Math.max(20, terminalWidth() - handle.length - facts.length - 5)))}  ${styled('dim', facts)}`,
    );
    print(`  ${shorten(hit.snippet, 2 * terminalWidth() - 4)}`);
  }
}

async function find(words: string[], { all, team, env, kind, json, ...options }: Options): Promise<void> {
  const { home, view } = await openHere();
  const isBatch = words.length === 1 && words[0] === '-';
  const told = new Set<string | undefined>([undefined]);
  for await (const query of isBatch ? createInterface({ input: process.stdin }) : [words.join(' ')]) {
    const { hits, note } = await recall(
      home,
      { ...view, environment: env ?? view.environment },
      { ...options, query, kinds: kind, scope: team ? 'team' : env ? 'environment' : all ? 'global' : 'current' },
      ownModel,
    );
    if (!told.has(note)) tell(note as string);
    told.add(note);
    if (json || isBatch) printJson(hits, isBatch ? 0 : 2);
    else if (hits.length) printHits(hits);
    else tell(all ? 'Nothing matches well.' : 'Nothing in this project matches well. --all searches everywhere.');
  }
}

async function index({ json }: Json): Promise<void> {
  const home = await openHome();
  adoptModel(home);
  const waiting = countWaiting(home.db);
  await withProgress('Embedding', waiting, (onProgress) => indexNow(home, { onProgress }));
  if (json) printJson({ embedded: waiting });
  else print(waiting ? `Embedded ${count(waiting, 'passage')}.` : 'Everything is indexed.');
}

export function addSearchCommands(program: Command): void {
  defineReport(
    program,
    'search [query...]',
    'Find past work by meaning or keyword. With - for the query, read one per line',
    ['search "ssl certs" --all', 'search dns --field blockers', 'search --file src/auth.ts'],
  )
    .option('--all', 'in every project and environment')
    .option('--team', 'on the sync server, in all that you can see there')
    .option('--env <name>', 'in one environment')
    .option('--kind <kinds>', `only these: ${KINDS.join(', ')}`, kindList)
    .option('--tag <tag>', 'only with this tag')
    .option('--branch <name>', 'only on this branch')
    .option('--file <path>', 'only what touched this file; with no query, also why')
    .option('--since <date>', 'from this day, or an age such as 7d')
    .option('--until <date>', 'up to this day')
    .addOption(new Option('--field <name>', 'only in this part of saves and sessions').choices(FIELDS))
    .option('--archived', 'with archived and superseded memories')
    .option('--limit <n>', 'the most to show', wholeNumber(1, 200), 10)
    .action(find);
  defineReport(program, 'index', 'Fetch the model if need be, and embed whatever is waiting', ['index']).action(index);
  program.command('background', { hidden: true }).action(async () => {
    // The data folder may have been deleted since this process was asked for.
    if (existsSync(storeFile(dataFolder()))) await workOffBacklog(await openHome());
  });
}
