import { createWriteStream, existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { findSources } from '../exchange/discover.ts';
import { exportLines } from '../exchange/export.ts';
import { type Counts, type Importing, importAll, type Outcome } from '../exchange/import.ts';
import { writeToRepository } from '../exchange/repository.ts';
import { Fault } from '../fault.ts';
import { type Home, openHome } from '../home.ts';
import { backUp } from '../store/open.ts';
import { saveNamed } from '../store/saves.ts';
import { count } from '../text/time.ts';
import { define, defineReport, type Json, openHere } from './command.ts';
import { print, printJson, tell, withProgress } from './output.ts';

export function importWithProgress(home: Home, paths: string[], options: Importing = {}): Promise<Outcome[]> {
  const sources = findSources(paths);
  let done = 0;
  const total = sources.reduce((sum, { bytes }) => sum + bytes, 0);
  return withProgress('Importing', total, (update) =>
    importAll(home, sources, {
      ...options,
      onDone({ bytes }) {
        done += bytes;
        update(done);
      },
    }),
  );
}

function tally(outcomes: Outcome[]): string {
  const kinds: (keyof Counts)[] = ['session', 'save', 'memory', 'server'];
  const totals = kinds
    .map((kind) => [kind, outcomes.reduce((sum, { added }) => sum + (added[kind] ?? 0), 0)] as const)
    .filter(([, n]) => n);
  return (
    totals.map(([kind, n]) => count(n, kind, kind === 'memory' ? 'memories' : undefined)).join(', ') || 'nothing new'
  );
}

export function printReport(report: Outcome[], isDry = false): void {
  const read = report.filter(({ skipped, format }) => format && !skipped);
  if (!report.length) print('No history was found.');
  for (const format of new Set(read.map((outcome) => outcome.format))) {
    const own = read.filter((outcome) => outcome.format === format);
    print(`${isDry ? 'Would import' : 'Imported'} ${tally(own)} from ${format} (${count(own.length, 'source')}).`);
  }
  for (const reason of new Set(report.flatMap(({ skipped }) => skipped ?? []))) {
    print(`Skipped ${count(report.filter(({ skipped }) => skipped === reason).length, 'file')}: ${reason}.`);
  }
  for (const { path, error, notes } of report)
    for (const message of error ? [error, ...notes] : notes) tell(`${path}: ${message}`);
}

async function importPaths(
  paths: string[],
  { json, dryRun, env }: Json & { dryRun?: boolean; env?: string },
): Promise<void> {
  const report = await importWithProgress(await openHome(), paths, { isDry: dryRun, environment: env });
  if (json) printJson(report);
  else printReport(report, dryRun);
  if (report.some(({ error }) => error)) process.exitCode = 1;
}

async function exportStore(
  file: string | undefined,
  options: { project?: boolean; backup?: boolean; save?: string; format: 'md' | 'json' },
): Promise<void> {
  const { home, view } = await openHere();
  if (options.save) {
    const save = saveNamed(home.db, view, options.save);
    if (!save) throw new Fault(`No save here is named "${options.save}".`);
    return void print(
      `Wrote ${writeToRepository(view.worktree, save, options.format)}. Once it is committed, /rs ${save.name} finds it in any clone.`,
    );
  }
  if (options.backup && !file) throw new Fault('Give the file to back up to.');
  if (file && existsSync(file)) throw new Fault(`${file} exists already.`);
  if (options.project && !view.project) throw new Fault('Nothing is stored for this project.');
  if (options.backup) backUp(home.db, resolve(file as string));
  else
    await pipeline(
      Readable.from(exportLines(home.db, options.project ? view.project?.key : undefined)),
      file ? createWriteStream(file, { flags: 'wx', mode: 0o600 }) : process.stdout,
    );
  if (file) tell(`Wrote ${file}. \`leftoff import ${file}\` reads it.`);
}

export function addExchangeCommands(program: Command): void {
  defineReport(
    program,
    'import [paths...]',
    "Bring in history from files, folders or a Qdrant URL; with none, this machine's",
    ['import --dry-run', 'import ~/old/transcripts backup.jsonl', 'import http://localhost:6333'],
  )
    .option('--dry-run', 'only show what would be imported')
    .option('--env <name>', "the environment for relay-mcp's servers")
    .action(importPaths);
  define(
    program,
    'export [file]',
    'Write everything as JSON lines, take a backup, or put one save into the repository',
    ['export > all.jsonl', 'export --backup copy.db', 'export --save auth-spec'],
  )
    .option('--project', 'only the project that you are in')
    .addOption(new Option('--backup', 'a copy of the SQLite file, vectors included').conflicts(['project', 'save']))
    .option('--save <name>', 'write this save into .leftoff/ in the repository')
    .addOption(new Option('--format <format>', "that file's format").choices(['md', 'json']).default('md'))
    .action(exportStore);
}
