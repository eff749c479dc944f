import { cpus } from 'node:os';
import { cachedModel } from './cached-model.ts';
import { hookRows } from './hooks.ts';
import type { Row } from './measure.ts';
import { relayRows } from './relay.ts';
import { searchRows } from './search.ts';

const PARTS: Record<string, () => Promise<Row[]>> = {
  hooks: hookRows,
  relay: relayRows,
  search: () => searchRows(100_000),
  'search-1m': () => searchRows(1_000_000),
};

/** `npm run bench -- [part…]` prints one table. Every figure is compared within this run. */
export async function main(args: string[]): Promise<void> {
  await cachedModel();
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}. Times are in milliseconds.\n`);
  console.log('| | Measured | Target | |\n|---|---|---|---|');
  for (const name of args.length ? args : Object.keys(PARTS).filter((part) => part !== 'search-1m')) {
    for (const { what, measured, target, met } of (await PARTS[name]?.()) ?? []) {
      console.log(`| ${what} | ${measured} | ${target} | ${met === undefined ? '' : met ? 'met' : 'missed'} |`);
    }
  }
}
