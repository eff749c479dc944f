import { type ChildProcess, fork } from 'node:child_process';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { launcher } from '../paths.ts';
import type { Done, Job } from './embedder.ts';
import { type Embed, hasModel, loadModel, modelName } from './model.ts';

const IDLE_MS = 20_000;

type Running = { child: ChildProcess; model: string; waiting: Map<number, (done: Done) => void>; idle: NodeJS.Timeout };

let running: Running | undefined;
let jobs = 0;

function start(model: string): Running {
  const options = { serialization: 'advanced', windowsHide: true, execArgv: [] as string[] } as const;
  const child = fork(launcher, ['embedder'], { ...options, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  const idle = setTimeout(() => (own.waiting.size ? idle.refresh() : stop()), IDLE_MS).unref();
  const own: Running = { child, model, waiting: new Map(), idle };
  const stop = (): void => {
    if (running === own) running = undefined;
    clearTimeout(idle);
    child.kill();
    for (const [id, settle] of own.waiting) settle({ id, problem: 'the embedding process stopped' });
  };
  child.on('message', (done: Done) => {
    own.waiting.get(done.id)?.(done);
    own.waiting.delete(done.id);
    if (done.problem) stop();
  });
  child.on('exit', stop).on('error', stop);
  return own;
}

/** Like `loadModel`, for a process that stays: the model lives in a child, which ends soon after the last use. */
export async function borrowModel({ folder, config: { embedding } }: Home): Promise<Embed> {
  if (embedding.url || !hasModel(folder, embedding)) return loadModel(folder, embedding);
  return (texts) => {
    if (running?.model !== modelName(embedding)) running = start(modelName(embedding));
    const { child, waiting, idle } = running;
    const job: Job = { id: jobs++, folder, embedding, texts };
    idle.refresh();
    return new Promise((resolve, reject) => {
      waiting.set(job.id, ({ vectors, problem }) => (vectors ? resolve(vectors) : reject(new Fault(problem))));
      child.send(job);
    });
  };
}
