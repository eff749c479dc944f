import { statSync } from 'node:fs';
import { join } from 'node:path';
import { findSources } from '../src/exchange/discover.ts';
import { launcher } from '../src/paths.ts';
import { amount, type Cost, exec, leftoff, type Machine, machine, median, type Row, ratio } from './measure.ts';
import { addTurn, newTranscript } from './workload.ts';

const READ_AND_PARSE = `for (const name of fs.readdirSync(process.argv[1], { recursive: true })) if (name.endsWith('.jsonl'))
  for (const line of fs.readFileSync(path.join(process.argv[1], name), 'utf8').split('\\n')) try { JSON.parse(line) } catch {}`;
const REPORT_PEAK =
  "data:text/javascript,process.on('exit', () => console.log('peak', process.resourceUsage().maxRSS))";

function generate(megabytes: number): string {
  const on = machine();
  for (let bytes = 0; bytes < megabytes * 1e6; ) {
    const t = newTranscript(on);
    for (let turn = 0; turn < 25; turn++) addTurn(t);
    bytes += statSync(t.flush().path).size;
  }
  return join(on.root, '.claude', 'projects');
}

type Measured = { on: Machine; bare: Cost; ours: Cost; peak: number };

function importing(folder: string): Measured {
  const on = machine();
  leftoff(on, ['list']);
  const bare = exec(on, process.execPath, ['-e', READ_AND_PARSE, folder]);
  const ours = exec(on, process.execPath, ['--import', REPORT_PEAK, launcher, 'import', folder]);
  return { on, bare, ours, peak: Number(/peak (\d+)/.exec(ours.stdout)?.[1]) / 1024 };
}

export function importRows(): Row[] {
  const [small, large] = [100, 1_000].map((megabytes) => importing(generate(megabytes))) as [Measured, Measured];
  return [
    ratio(
      'Import of 1 GB of generated transcripts, against reading and parsing them',
      large.ours.wall,
      large.bare.wall,
      2,
    ),
    amount('Its peak memory', large.peak, 'MB', 300),
    ratio('1 GB against 100 MB', large.ours.wall, small.ours.wall, 11),
  ];
}

/** On a folder of real transcripts. */
export function realRows(folder: string): Row[] {
  const runs = Array.from({ length: 7 }, () => importing(folder));
  const wall = (of: 'bare' | 'ours'): number => median(runs.map((run) => run[of].wall));
  const { on } = runs[0] as Measured;
  leftoff(on, ['index']);
  const bytes = findSources([folder]).reduce(
    (sum, source) => sum + (source.path.endsWith('.jsonl') ? source.bytes : 0),
    0,
  );
  return [
    ratio('Import of the real transcripts, against reading and parsing them', wall('ours'), wall('bare'), 2),
    ratio(
      'Their store with vectors, against their size, in MB',
      statSync(join(on.data, 'leftoff.db')).size / 1e6,
      bytes / 1e6,
      0.125,
    ),
  ];
}
