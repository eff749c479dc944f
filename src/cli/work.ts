import type { Command } from 'commander';
import { Fault } from '../fault.ts';
import { BUDGETS } from '../handoff/render.ts';
import { ownModel } from '../search/model.ts';
import { openResult } from '../search/open.ts';
import { recoverProject } from '../sessions/capture.ts';
import { atStartup } from '../sessions/hydrate.ts';
import { type Listed, listWork } from '../sessions/listing.ts';
import { handoffOfFile } from '../sessions/preview.ts';
import { lookUp, restore } from '../sessions/restore.ts';
import { readSaveArguments, savedLine, saveState } from '../sessions/save.ts';
import { shortId } from '../store/meta.ts';
import { STANDING, sessions } from '../store/sessions.ts';
import { estimateTokens } from '../text/clip.ts';
import { ago } from '../text/time.ts';
import { defineReport, type Json, openHere, wholeNumber } from './command.ts';
import { print, printJson, printTable, tell } from './output.ts';

const budgetOption = ['--budget <chars>', 'the most characters to print', wholeNumber(500, 1_000_000)] as const;

async function handoffHere(budget: number): Promise<string> {
  const { home, view } = await openHere();
  recoverProject(home, view);
  return atStartup(home, { ...view, session: undefined }, budget).text ?? '';
}

async function handoff(file: string | undefined, { budget, json }: Json & { budget: number }): Promise<void> {
  // The newline that ends the output counts too.
  const text = file ? handoffOfFile(file, budget - 1, tell) : await handoffHere(budget - 1);
  if (json) printJson({ text, characters: text.length, estimated_tokens: estimateTokens(text) });
  else if (text) print(text);
  else tell(file ? 'Nothing happened in that session.' : 'A new session here would be told nothing.');
}

async function save(words: string[], { summary, json }: Json & { summary?: string }): Promise<void> {
  const { home, view } = await openHere();
  recoverProject(home, view);
  const clause = `WHERE project = ? AND worktree = ? AND standing > ${STANDING.empty} ORDER BY standing > ${STANDING.aside} DESC, active_at DESC LIMIT 1`;
  const [latest] = view.session ? [] : sessions.select(home.db, clause, view.project?.key, view.worktree);
  const from = latest ? { ...view, session: latest.id, environment: latest.environment } : view;
  const saved = saveState(home, from, { ...readSaveArguments(words.join(' ')), summary });
  if (json)
    printJson({
      id: saved.save.id,
      name: saved.save.name,
      session_id: saved.save.session,
      replaces: saved.earlier?.id ?? null,
    });
  else print(savedLine(saved));
}

async function list({
  all,
  history,
  limit,
  json,
}: Json & { all?: boolean; history?: boolean; limit: number }): Promise<void> {
  const { home, view } = await openHere();
  const kinds: Listed['kind'][] = history ? ['session', 'save', 'checkpoint', 'snapshot'] : ['session', 'save'];
  const rows = listWork(home.db, {
    project: all ? undefined : (view.project?.key ?? null),
    kinds,
    replaced: history,
    limit,
  });
  if (json) return printJson(rows.map(({ at, ...row }) => ({ ...row, date: new Date(at).toISOString() })));
  if (!rows.length)
    return void tell(
      all
        ? 'Nothing is stored yet. `leftoff import` brings in past sessions.'
        : 'Nothing is stored for this project. Try --all.',
    );
  const titleOf = ({ name, title, reason }: Listed): string =>
    [name, title].filter(Boolean).join(': ') + (reason ? ` (${reason})` : '');
  printTable(
    ['ID', 'KIND', 'WHEN', all ? 'PROJECT' : 'BRANCH', 'TITLE'],
    rows.map((row) => [shortId(row.id), row.kind, ago(row.at), (all ? row.project : row.branch) ?? '', titleOf(row)]),
  );
}

async function show(words: string[], { budget, json }: Json & { budget: number }): Promise<void> {
  const { home, view } = await openHere();
  const opened = openResult(home.db, words.join(' '));
  if (opened) return void (json ? printJson({ text: opened }) : print(opened));
  const outsider = { ...view, session: undefined };
  const lookup = await lookUp(home, outsider, words.join(' '), ownModel);
  const { found, text } = restore(home, outsider, lookup, budget - 1);
  const [target] = lookup.targets;
  if (!found || !target) throw new Fault(text);
  const { id, title, task, context, blockers, nextSteps } = target;
  if (json)
    printJson({
      id,
      title,
      task,
      context,
      blockers,
      next_steps: nextSteps,
      ...('notes' in target ? target.notes : {}),
      text,
    });
  else print(text);
}

export function addWorkCommands(program: Command): void {
  defineReport(
    program,
    'handoff [transcript]',
    'Print what a new session here would get, or the handoff of a transcript',
    ['handoff', 'handoff session.jsonl --budget 9000'],
  )
    .option(...budgetOption, BUDGETS.start)
    .action(handoff);
  defineReport(program, 'save [words...]', 'Save the latest session here, under a name or with a note', [
    'save auth-spec',
    'save fixed the login bug',
  ])
    .option('--summary <text>', 'where the work stands')
    .action(save);
  defineReport(program, 'list', 'List sessions and saves, newest first', ['list', 'list --all --history'])
    .option('--all', 'in every project')
    .option('--history', 'with checkpoints, snapshots and replaced saves')
    .option('--limit <n>', 'the most to list', wholeNumber(1, 100_000), 30)
    .action(list);
  defineReport(program, 'show [words...]', 'Print a session or save, found as /rs finds it, or open a search result', [
    'show auth-spec',
    'show 3f4d704b@120',
    'show "the login bug"',
  ])
    .option(...budgetOption, BUDGETS.full)
    .action(show);
}
