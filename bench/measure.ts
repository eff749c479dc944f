import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { launcher } from '../src/paths.ts';
import { cacheFolder } from './cached-model.ts';

/** Milliseconds. */
export type Cost = { wall: number; cpu: number };
export type Row = { what: string; measured: string; target: string; met?: boolean };
export type Machine = { root: string; project: string; data: string; env: Record<string, string> };

/** CPU that a process has used, by itself or in the children that it has waited for. Linux only. */
export function cpuOf(pid: number | 'self', whose: 'own' | 'children'): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ')[1]?.split(' ') ?? [];
  const at = whose === 'own' ? 11 : 13;
  return 10 * (Number(fields[at]) + Number(fields[at + 1]));
}

export const memoryOf = (pid: number, field = 'VmRSS'): number =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]) / 1024;

export function exec(
  machine: Machine,
  command: string,
  args: string[],
  input = '',
  env: object = {},
): Cost & { stdout: string } {
  const [cpu, started] = [cpuOf('self', 'children'), performance.now()];
  const { stdout, stderr, status } = spawnSync(command, args, {
    input,
    cwd: machine.project,
    env: { ...machine.env, ...env },
    encoding: 'utf8',
    maxBuffer: 1e9,
  });
  if (status !== 0 || stdout.includes('not recording'))
    throw new Error(`${command} ${args.join(' ')}: ${stderr}${stdout}`);
  return { wall: performance.now() - started, cpu: cpuOf('self', 'children') - cpu, stdout };
}

export const leftoff = (machine: Machine, args: string[], input?: string): ReturnType<typeof exec> =>
  exec(machine, process.execPath, [launcher, ...args], input);
export const bareNode = (machine: Machine): Cost => exec(machine, process.execPath, ['-e', '0']);

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
export const sum = (costs: Cost[]): Cost =>
  costs.reduce((a, b) => ({ wall: a.wall + b.wall, cpu: a.cpu + b.cpu }), { wall: 0, cpu: 0 });

/** Runs the jobs in turn, so that they share the machine's moods. Median wall time, and mean CPU, which the kernel counts in 10 ms steps. */
export async function interleaved<Name extends string>(
  rounds: number,
  jobs: Record<Name, () => Cost | Promise<Cost>>,
): Promise<Record<Name, Cost>> {
  const names = Object.keys(jobs) as Name[];
  const costs = names.map((): Cost[] => []);
  for (let round = -2; round < rounds; round++) {
    for (const [index, name] of names.entries()) {
      const cost = await jobs[name]();
      if (round >= 0) costs[index]?.push(cost);
    }
  }
  const typical = (all: Cost[] = []): Cost => ({
    wall: median(all.map(({ wall }) => wall)),
    cpu: sum(all).cpu / rounds,
  });
  return Object.fromEntries(names.map((name, index) => [name, typical(costs[index])])) as Record<Name, Cost>;
}

export async function timed(work: () => unknown): Promise<Cost> {
  const [cpu, started] = [process.cpuUsage(), performance.now()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { wall: performance.now() - started, cpu: (user + system) / 1000 };
}

export const ratio = (what: string, value: number, base: number, limit?: number): Row => ({
  what,
  measured: `${(value / base).toFixed(2)}× (${value.toFixed(1)} / ${base.toFixed(1)})`,
  target: limit ? `≤ ${limit}×` : '',
  met: limit ? value / base <= limit : undefined,
});

export const amount = (what: string, value: number, unit: string, limit?: number): Row => ({
  what,
  measured: `${value.toFixed(1)} ${unit}`,
  target: limit === undefined ? '' : `≤ ${limit} ${unit}`,
  met: limit === undefined ? undefined : value <= limit,
});

const roots: string[] = [];
process.on('exit', () => {
  for (const root of roots) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
});

/** A scratch home with a git repository, removed at exit. */
export function machine(): Machine {
  const root = mkdtempSync(join(tmpdir(), 'leftoff-bench-'));
  roots.push(root);
  const [project, data] = [join(root, 'project'), join(root, '.leftoff')];
  for (const folder of [project, data]) mkdirSync(folder);
  symlinkSync(join(cacheFolder, 'models'), join(data, 'models'));
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: root,
    CLAUDE_CONFIG_DIR: join(root, '.claude'),
    CLAUDE_PROJECT_DIR: project,
    CLAUDE_PID: String(process.pid),
    TMPDIR: root,
    DO_NOT_TRACK: '1',
  };
  const made = { root, project, data, env };
  exec(made, 'git', ['init', '-qb', 'main']);
  exec(made, 'git', [
    '-c',
    'user.name=Bench',
    '-c',
    'user.email=bench@example.com',
    'commit',
    '-qm',
    'Start',
    '--allow-empty',
  ]);
  return made;
}
