import type { Command } from 'commander';
import { findSources, importAll, type Report } from '../exchange/import.ts';
import { type Home, openHome } from '../home.ts';
import { count } from '../text/time.ts';
import { defineReport, type Json } from './command.ts';
import { print, printJson, tell, withProgress } from './output.ts';

export function importWithProgress(home: Home, paths: string[]): Promise<Report> {
  const sources = findSources(paths);
  let done = 0;
  const total = sources.reduce((sum, { bytes }) => sum + bytes, 0);
  return withProgress('Importing', total, (update) =>
    importAll(home, sources, ({ bytes }) => {
      done += bytes;
      update(done);
    }),
  );
}

export function printReport(report: Report): void {
  const added = report.reduce((sum, outcome) => sum + outcome.added, 0);
  print(`Imported ${count(added, 'session')} from ${count(report.length, 'file')}.`);
  for (const reason of new Set(report.map(({ skipped }) => skipped))) {
    if (reason)
      print(`Skipped ${count(report.filter(({ skipped }) => skipped === reason).length, 'file')}: ${reason}.`);
  }
  for (const { path, error, warning } of report) if (error ?? warning) tell(`${path}: ${error ?? warning}`);
}

async function importPaths(paths: string[], { json }: Json): Promise<void> {
  const report = await importWithProgress(await openHome(), paths);
  if (json) printJson(report);
  else printReport(report);
  if (report.some(({ error }) => error) && report.every(({ error }) => error)) process.exitCode = 1;
}

export function addExchangeCommands(program: Command): void {
  defineReport(program, 'import [paths...]', "Bring in history: files or folders, or with no path this machine's", [
    'import',
    'import ~/old/transcripts',
  ]).action(importPaths);
}
