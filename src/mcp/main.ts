import { setTimeout as pause } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Request, Result } from '@modelcontextprotocol/sdk/types.js';
import { version } from '../../package.json';
import { loadConfig } from '../config/load.ts';
import { messageOf } from '../fault.ts';
import { refreshPlugin } from '../install/plugin.ts';
import { dataFolder } from '../paths.ts';
import { type Extra, RELAY_CAPABILITIES } from '../relay/downstream.ts';
import { explainStoreError } from '../store/open.ts';
import { type Fields, fields, string } from '../transcript/fields.ts';
import { callerOf, currentHome } from './caller.ts';
import { createSwitchboard, GUARD_CALL } from './environment.ts';
import { environmentTools } from './environment-tools.ts';
import { shrinkWhenIdle } from './idle.ts';
import { hydrateOnInitialize } from './instructions.ts';
import { memoryTools } from './memory-tools.ts';
import { stateTools } from './state-tools.ts';
import { type Tool, textResult } from './tool.ts';
import { answerToolBatch, followOwnSession, WATCH_CONTEXT } from './watch-context.ts';

async function callOwn(tool: Tool, { session_id, ...input }: Fields, environment: string | null): Promise<Result> {
  try {
    const home = await currentHome();
    return textResult(await tool.call(home, callerOf(home, string(session_id), environment), input));
  } catch (error) {
    return textResult(messageOf(explainStoreError(error, dataFolder())), true);
  }
}

/** Serves MCP on stdio until the client goes away. */
export async function main(): Promise<void> {
  // Declaring resources and prompts adds tools of the client's own, which someone with no environments has no use for.
  const relays = await loadConfig(dataFolder()).then(
    ({ environments }) => environments.length > 0,
    () => false,
  );
  const server = new Server(
    { name: 'leftoff', version },
    { capabilities: relays ? RELAY_CAPABILITIES : { tools: { listChanged: true } } },
  );
  const board = createSwitchboard(server);
  const tools = [...stateTools, ...memoryTools, ...environmentTools(board)];

  const noteActivity = shrinkWhenIdle();

  async function answer(request: Request, extra: Extra): Promise<Result> {
    noteActivity();
    if (request.method === 'tools/list') {
      await board.refresh();
      await board.relay.ready();
      board.listed();
      return { tools: [...tools.map(({ definition }) => definition), ...board.relay.tools()] };
    }
    const [name, input] =
      request.method === 'tools/call' ? [request.params?.name, fields(request.params?.arguments)] : [undefined, {}];
    if (name === WATCH_CONTEXT) return textResult(await answerToolBatch(input));
    if (name === GUARD_CALL) return textResult(await board.guard(input));
    const tool = tools.find(({ definition }) => definition.name === name);
    return tool ? callOwn(tool, input, await board.refresh()) : board.handle(request, extra);
  }
  server.removeRequestHandler('logging/setLevel');
  server.fallbackRequestHandler = answer;

  const transport = new StdioServerTransport();
  hydrateOnInitialize(transport, board.refresh);
  await server.connect(transport);
  const leave = (): unknown => Promise.all([board.relay.close(), pause(50)]).finally(() => process.exit());
  process.stdin.on('end', leave);
  process.stdout.on('error', leave);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, leave);
  await Promise.allSettled([followOwnSession(), Promise.resolve().then(refreshPlugin)]);
}
