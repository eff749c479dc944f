import { existsSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { bar, percentOf, turnsLeft } from '../gauge/gauge.ts';
import { isRegistered } from '../install/client.ts';
import { hasModel, modelName } from '../search/model.ts';
import { recoverProject } from '../sessions/capture.ts';
import { limitOf } from '../sessions/limit.ts';
import { storeFile } from '../store/open.ts';
import { countWaiting } from '../store/passages.ts';
import { latestSave } from '../store/saves.ts';
import { STANDING, sessionById, sessions } from '../store/sessions.ts';
import { ago, count, grouped } from '../text/time.ts';
import { fillingOf } from '../transcript/filling.ts';
import { defineReport, type Json, openHere } from './command.ts';
import { print, printJson, printTable } from './output.ts';

async function status({ json }: Json): Promise<void> {
  const { home, view } = await openHere();
  const { db, folder, config } = home;
  recoverProject(home, { ...view, session: undefined });
  const total = (from: string): number => db.column<number>(`SELECT count(*) FROM ${from}`)[0] ?? 0;
  const clause = `WHERE project = ? AND standing > ${STANDING.empty} ORDER BY active_at DESC LIMIT 1`;
  const session = sessionById(db, view.session) ?? sessions.select(db, clause, view.project?.key)[0];
  const limit = session ? (session.gauge.limit ?? limitOf(session)) : 0;
  const report = {
    registered: isRegistered(),
    store: {
      path: storeFile(folder),
      bytes: statSync(storeFile(folder)).size,
      sessions: total(`sessions WHERE standing > ${STANDING.empty}`),
      saves: total("saves WHERE kind = 'save' AND NOT replaced"),
    },
    search: {
      model: modelName(config.embedding),
      ready: hasModel(folder, config.embedding),
      waiting: countWaiting(db),
    },
    config_problem: config.problem ?? null,
    session: session && {
      id: session.id,
      title: session.title,
      active: new Date(session.activeAt).toISOString(),
      tokens: session.gauge.tokens,
      compacts_at: limit,
      percent: percentOf(session.gauge, limit),
      turns_left: turnsLeft(session.gauge, limit, session.state.turns),
      estimated_filling:
        session.transcript && existsSync(session.transcript) ? fillingOf(session.transcript, session.gauge.tokens) : [],
    },
  };
  if (json) return printJson({ ...report, session: report.session ?? null });

  const { store, search } = report;
  print(`Plugin   ${report.registered ? 'registered with Claude Code' : 'not registered: run `leftoff install`'}`);
  print(
    `Store    ${count(store.sessions, 'session')}, ${count(store.saves, 'save')}, ${(store.bytes / 1e6).toFixed(1)} MB in ${store.path}`,
  );
  print(
    `Search   ${search.ready ? `by meaning and keyword (${search.model})` : 'by keyword until `leftoff index` has fetched the model'}${search.waiting ? `; ${count(search.waiting, 'passage')} to embed` : ''}`,
  );
  if (config.problem) print(`Config   ${config.problem}`);
  if (!session || !report.session) return void print('Session  none in this project yet');
  const { tokens, percent, turns_left, estimated_filling } = report.session;
  const save = latestSave(db, session.id);
  print(
    `Session  "${session.title}", active ${ago(session.activeAt)}, ${save ? `saved ${ago(save.at)}` : 'captured automatically'}`,
  );
  print(
    `Context  ${bar(percent)} ${percent}%: ${grouped(tokens)} of ${grouped(limit)} tokens before compaction${tokens ? `, about ${count(turns_left, 'turn')} left` : ''}\n`,
  );
  if (estimated_filling.length)
    printTable(
      ['WHAT FILLS IT', 'TOKENS (ESTIMATE)'],
      estimated_filling.slice(0, 8).map((share) => [share.what, grouped(share.tokens)]),
    );
}

export function addStatusCommand(program: Command): void {
  defineReport(program, 'status', 'Show the store, the context gauge and what is filling the context', [
    'status',
  ]).action(status);
}
