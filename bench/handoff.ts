import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { leftoff, machine } from './measure.ts';
import { jsonLines } from './retrieval-sets.ts';

type Item = { kind?: string; fact: string; needles: string[] };
type Cut = { file: string; lines: number; facts: Item[]; stale: Item[] };

const plain = (text: string): string => text.toLowerCase().replace(/[*`]/g, '').replace(/\s+/g, ' ');

/** `npm run bench:handoff -- DATA [--misses]`: the labelled facts and stale items that `leftoff handoff` shows. */
export function main([data, showMisses]: string[]): void {
  if (!data) throw new Error('Give the folder that holds transcripts/ and labels/.');
  const cuts = jsonLines<Cut>(readFileSync(join(data, 'labels', 'handoff.jsonl'), 'utf8'));
  const on = machine();
  for (const budget of [4_000, 9_000]) {
    const judged = cuts.flatMap((cut) => {
      const path = join(on.root, 'cut.jsonl');
      writeFileSync(
        path,
        `${readFileSync(join(data, 'transcripts', cut.file), 'utf8')
          .split('\n')
          .slice(0, cut.lines)
          .join('\n')}\n`,
      );
      const { stdout } = leftoff(on, ['handoff', path, '--budget', String(budget)]);
      if (stdout.length > budget) throw new Error(`${cut.file}: ${stdout.length} characters`);
      const judge = (isFact: boolean) => (item: Item) => ({
        ...item,
        cut,
        isFact,
        isShown: item.needles.some((needle) => plain(stdout).includes(plain(needle))),
      });
      return [...cut.facts.map(judge(true)), ...cut.stale.map(judge(false))];
    });
    const share = (isFact: boolean): string => {
      const items = judged.filter((item) => item.isFact === isFact);
      const shown = items.filter(({ isShown }) => isShown).length;
      return `${shown} of ${items.length} (${((100 * shown) / items.length).toFixed(1)}%)`;
    };
    console.log(`${budget} characters: facts carried ${share(true)}, stale items shown ${share(false)}`);
    for (const { cut, kind = 'stale', fact } of showMisses
      ? judged.filter((item) => item.isFact !== item.isShown)
      : []) {
      console.log(`  ${cut.file}:${cut.lines} ${kind}: ${fact}`);
    }
  }
}
