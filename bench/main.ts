import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { cachedModel } from './cached-model.ts';
import { hookRows } from './hooks.ts';
import { importRows, realRows } from './import.ts';
import { leftoff, machine, type Row } from './measure.ts';
import { redactionRows } from './redaction.ts';
import { relayRows } from './relay.ts';
import { scaleRows } from './scale.ts';
import { searchRows } from './search.ts';
import { serverRows } from './server.ts';
import { sessionRows } from './session.ts';
import { syncRows } from './sync.ts';

/** `npm run bench -- [part…] [--transcripts FOLDER] [--peer PLUGIN]` prints one table. Every figure is compared within this run. */
export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { transcripts: { type: 'string' }, peer: { type: 'string' } },
  });
  const parts: Record<string, () => Row[] | Promise<Row[]>> = {
    hooks: hookRows,
    session: () => sessionRows(values.peer && resolve(values.peer)),
    scale: scaleRows,
    server: serverRows,
    search: () => searchRows(100_000),
    relay: relayRows,
    import: importRows,
    real: () =>
      values.transcripts
        ? [...realRows(resolve(values.transcripts)), ...redactionRows(resolve(values.transcripts))]
        : [],
    sync: syncRows,
  };
  const all = { ...parts, 'search-1m': () => searchRows(1_000_000) } as typeof parts;
  await cachedModel();
  // Builds the bundles, which would otherwise be timed.
  leftoff(machine(), ['list']);
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}. Times are in milliseconds.\n`);
  console.log('| | Measured | Target | |\n|---|---|---|---|');
  for (const name of positionals.length ? positionals : Object.keys(parts)) {
    if (!all[name]) throw new Error(`The parts are ${Object.keys(all).join(', ')}.`);
    for (const { what, measured, target, met } of await all[name]()) {
      console.log(`| ${what} | ${measured} | ${target} | ${met === undefined ? '' : met ? 'met' : 'missed'} |`);
    }
  }
}
