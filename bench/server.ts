import { setTimeout as sleep } from 'node:timers/promises';
import { hook } from './hooks.ts';
import { amount, cpuOf, machine, memoryOf, type Row, ratio } from './measure.ts';
import { ourServer } from './relay.ts';
import { pidOf } from './session.ts';
import { addTurn, newTranscript } from './workload.ts';

/** V8 gives memory back some seconds after a process falls quiet. */
const SETTLE_MS = 25_000;

export async function serverRows(): Promise<Row[]> {
  const on = machine();
  const t = newTranscript(on);
  hook(on, t, 'SessionStart', { source: 'startup' });
  const server = await ourServer(on);
  const pid = pidOf(server);
  async function idleAfter(turns: number): Promise<number> {
    for (let n = 0; n < turns; n++) {
      addTurn(t);
      await server.callTool({
        name: 'watch_context',
        arguments: { session_id: t.id, cwd: t.cwd, transcript_path: t.flush().path },
      });
    }
    await sleep(SETTLE_MS);
    return memoryOf(pid);
  }
  await server.callTool({ name: 'recall', arguments: { query: 'anything at all' } });
  const [early, late] = [await idleAfter(100), await idleAfter(900)];
  const before = cpuOf(pid, 'own');
  await sleep(10_000);
  const idle = cpuOf(pid, 'own') - before;
  await server.close();
  return [
    amount('Idle server, after a search and 100 turns', early, 'MB', 80),
    ratio('After 1,000 turns, against that', late, early, 1.1),
    amount('Its CPU in 10 idle seconds', idle, 'ms', 10),
  ];
}
