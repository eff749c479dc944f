import { statSync } from 'node:fs';
import { openHome } from '../src/home.ts';
import { callerOf } from '../src/mcp/caller.ts';
import { instructionsFor } from '../src/mcp/instructions.ts';
import { afterCompaction } from '../src/sessions/hydrate.ts';
import { sessionById } from '../src/store/sessions.ts';
import {
  amount,
  bareNode,
  type Cost,
  interleaved,
  leftoff,
  type Machine,
  machine,
  type Row,
  ratio,
  sum,
  timed,
} from './measure.ts';
import { addTurn, newTranscript, payload, prose, type Transcript } from './workload.ts';

export const hook = (on: Machine, t: Transcript, event: string, fields?: object): Cost =>
  leftoff(on, ['hook', event], payload(t, event, fields));

/** Nothing has followed the transcript meanwhile, so this Stop reads the whole turn. */
export function stopAfterTurn(on: Machine, t: Transcript): Cost {
  const reply = addTurn(t);
  return hook(on, t.flush(), 'Stop', { last_assistant_message: reply });
}

export const prompt = (on: Machine, t: Transcript): Cost => hook(on, t, 'UserPromptSubmit', { prompt: prose(2) });
export const start = (on: Machine): Cost => hook(on, newTranscript(on), 'SessionStart', { source: 'startup' });

/** A finished session of `turns` turns, in the store. */
export function pastSession(on: Machine, turns: number): Transcript {
  const t = newTranscript(on, { at: Date.now() - turns * 30_000 });
  for (let turn = 0; turn < turns; turn++) addTurn(t);
  leftoff(on, ['import', t.flush().path]);
  return t;
}

export async function hookRows(): Promise<Row[]> {
  const [live, next, long] = [machine(), machine(), machine()];
  const small = newTranscript(live);
  const past = pastSession(next, 30);
  const large = pastSession(long, 2_700);
  while (statSync(large.path).size < 100e6) stopAfterTurn(long, large);
  // As in a real session, where the server keeps the store open.
  const homes = await Promise.all([live, next, long].map(({ data }) => openHome({ folder: data })));

  const costs = await interleaved(40, {
    node: () => bareNode(live),
    prompt: () => prompt(live, small),
    stop: () => stopAfterTurn(live, small),
    stopLarge: () => stopAfterTurn(long, large),
    start: () => start(next),
    status: () => leftoff(live, ['statusline'], payload(small, '')),
  });
  const home = homes[1] as (typeof homes)[number];
  const session = sessionById(home.db, past.id);
  const assembly = await timed(() => session && afterCompaction(home, { worktree: '/no git here' }, session));
  const view = callerOf(home, past.id);
  const forOthers = await timed(() => instructionsFor(home, { ...view, session: undefined }));
  return [
    ratio('Hooks of a turn, CPU, against node -e 0', sum([costs.prompt, costs.stop]).cpu, costs.node.cpu, 3.5),
    ratio('Hooks of a turn, wait, against node -e 0', sum([costs.prompt, costs.stop]).wall, costs.node.wall, 3),
    ratio('SessionStart with git, CPU, against node -e 0', costs.start.cpu, costs.node.cpu, 2.5),
    ratio('The status line, CPU, against node -e 0', costs.status.cpu, costs.node.cpu, 1.5),
    amount('Assembling a 9,000-character handoff, first call', assembly.wall, 'ms', 10),
    amount('Assembling the instructions for another MCP client, after that', forOthers.wall, 'ms', 10),
    ratio('Stop on a 100 MB transcript against a small one, CPU', costs.stopLarge.cpu, costs.stop.cpu, 1.2),
  ];
}
