import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { packageRoot } from '../src/paths.ts';
import { workLock } from '../src/sessions/background.ts';
import {
  amount,
  bareNode,
  type Cost,
  cpuOf,
  exec,
  leftoff,
  type Machine,
  machine,
  median,
  type Row,
  ratio,
  sum,
  timed,
} from './measure.ts';
import { connect } from './relay.ts';
import { newTranscript, payload, prose, TOOL_CALLS } from './workload.ts';

type Hook = {
  type: string;
  command: string;
  args?: string[];
  async?: boolean;
  tool: string;
  input?: Record<string, string>;
};
type Manifest = {
  mcpServers?: Record<string, { command: string; args?: string[] }>;
  hooks: Record<string, { matcher?: string; hooks: Hook[] }[]>;
};

const TURNS = 50;
const PAUSE_MS = 700;

export const pidOf = (client: Client): number => (client.transport as StdioClientTransport).pid as number;

/** Runs a plugin's own hooks as the client would. `wall` is what the user waits for: the slowest that is not async. */
function player(on: Machine, plugin: string, { hooks }: Manifest, server?: Client) {
  const env = { CLAUDE_PLUGIN_ROOT: plugin, CLAUDE_PLUGIN_DATA: join(on.root, 'plugin-data') };
  const filled = (text: string): string => text.replaceAll('${CLAUDE_PLUGIN_ROOT}', plugin);
  return async (event: string, input: string, subject = ''): Promise<Cost & { processes: number }> => {
    const due = (hooks[event] ?? [])
      .filter(({ matcher }) => !matcher || matcher === '*' || new RegExp(matcher).test(subject))
      .flatMap((group) => group.hooks);
    const costs: Cost[] = [];
    for (const hook of due) {
      const given = Object.entries(hook.input ?? {}).map(([key, value]) => [
        key,
        value.replace(/\$\{(.*)\}/, (_, name) => JSON.parse(input)[name] ?? ''),
      ]);
      const cost =
        hook.type === 'mcp_tool'
          ? {
              ...(await timed(() => server?.callTool({ name: hook.tool, arguments: Object.fromEntries(given) }))),
              cpu: 0,
            }
          : exec(
              on,
              ...((hook.args ? [hook.command, hook.args.map(filled)] : ['bash', ['-c', hook.command]]) as [
                string,
                string[],
              ]),
              input,
              env,
            );
      costs.push({ cpu: cost.cpu, wall: hook.async ? 0 : cost.wall });
    }
    return {
      cpu: sum(costs).cpu,
      wall: Math.max(0, ...costs.map(({ wall }) => wall)),
      processes: due.filter(({ type }) => type === 'command').length,
    };
  };
}

/** One plugin's session, advanced a turn at a time so that two can take turns. */
async function begin(plugin: string) {
  const on = machine();
  const read = (...path: string[]): Manifest => JSON.parse(readFileSync(join(plugin, ...path), 'utf8'));
  const manifest = { ...read('.claude-plugin', 'plugin.json'), ...read('hooks', 'hooks.json') };
  const [spec] = Object.values(manifest.mcpServers ?? {});
  const args = spec?.args?.map((arg) => arg.replace('${CLAUDE_PLUGIN_ROOT}', plugin));
  const server =
    spec &&
    (await connect({ command: spec.command, args, cwd: on.project, env: { ...on.env, CLAUDE_PLUGIN_ROOT: plugin } }));
  const [fire, t] = [player(on, plugin, manifest, server), newTranscript(on)];
  const send = (event: string, fields: object, subject?: string): ReturnType<typeof fire> =>
    fire(event, payload(t, event, fields), subject);
  const spent: Cost[] = [await send('SessionStart', { source: 'startup' }, 'startup')];
  const waits: number[] = [];
  let processes = 0;

  async function turn(): Promise<void> {
    const prompt = prose(2);
    const costs = [await send('UserPromptSubmit', { prompt })];
    t.ask(prompt);
    for (const call of TOOL_CALLS) {
      call(t);
      const [{ name, input, id }, { content }] = t
        .flush()
        .records.slice(-2)
        .map((record) => record.message.content[0]);
      const tool = { tool_name: name, tool_input: input, tool_use_id: id };
      costs.push(
        await send('PreToolUse', tool, name),
        await send('PostToolUse', { ...tool, tool_response: content }, name),
        await send('PostToolBatch', {}),
      );
    }
    const reply = prose(8);
    t.reply(reply).flush();
    costs.push(await send('Stop', { last_assistant_message: reply }));
    processes = costs.reduce((all, cost) => all + cost.processes, 0);
    waits.push(sum(costs).wall);
    spent.push(sum(costs));
  }

  async function end(): Promise<{ wait: number; cpu: number; processes: number }> {
    // A detached child's CPU could not be counted, so the lock keeps it from starting, and it is run here instead.
    mkdirSync(workLock(on.data));
    spent.push(await send('SessionEnd', { reason: 'other' }));
    rmSync(workLock(on.data), { recursive: true });
    if (plugin === packageRoot) spent.push(leftoff(on, ['background']));
    const serving = server ? cpuOf(pidOf(server), 'own') + cpuOf(pidOf(server), 'children') : 0;
    await server?.close();
    return { wait: median(waits), cpu: sum(spent).cpu + serving, processes };
  }
  return { on, turn, end };
}

/** The same 50-turn session through our hooks.json, and through any other plugin's. */
export async function sessionRows(peer?: string): Promise<Row[]> {
  if (
    peer &&
    Object.values(networkInterfaces())
      .flat()
      .some((address) => !address?.internal)
  ) {
    throw new Error('Run another plugin only in a network namespace: see docs/benchmarks.md.');
  }
  const [own, other] = [await begin(packageRoot), peer ? await begin(peer) : undefined];
  const starts: number[] = [];
  for (let n = 0; n < TURNS; n++) {
    await own.turn();
    await sleep(PAUSE_MS);
    await other?.turn();
    starts.push(bareNode(own.on).wall);
  }
  const [ours, theirs] = [await own.end(), await other?.end()];
  return [
    amount('Processes started in a turn of ten tool calls', ours.processes, '', 2),
    ratio('Wait on all hooks of such a turn, against node -e 0', ours.wait, median(starts), 3),
    ...(theirs
      ? [
          ratio("The same, against the other plugin's", ours.wait, theirs.wait, 0.1),
          ratio(
            "All CPU of 50 turns, with server and embedding, against the other plugin's",
            ours.cpu,
            theirs.cpu,
            0.2,
          ),
        ]
      : [amount('All CPU of 50 turns, with server and embedding', ours.cpu, 'ms')]),
  ];
}
