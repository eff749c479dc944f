import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { version } from '../../package.json';
import { messageOf } from '../fault.ts';
import { refreshPlugin } from '../install/plugin.ts';
import { dataFolder } from '../paths.ts';
import { explainStoreError } from '../store/open.ts';
import { type Fields, string } from '../transcript/fields.ts';
import { callerOf, currentHome } from './caller.ts';
import { hydrateOnInitialize } from './instructions.ts';
import { memoryTools } from './memory-tools.ts';
import { stateTools } from './state-tools.ts';
import { type Tool, textResult } from './tool.ts';
import { answerToolBatch, followOwnSession, WATCH_CONTEXT } from './watch-context.ts';

async function callOwn(tool: Tool, { session_id, ...input }: Fields): Promise<CallToolResult> {
  try {
    const home = await currentHome();
    return textResult(await tool.call(home, callerOf(home, string(session_id)), input));
  } catch (error) {
    return textResult(messageOf(explainStoreError(error, dataFolder())), true);
  }
}

/** Serves MCP on stdio until the client goes away. */
export async function main(): Promise<void> {
  const isOff = process.env.LEFTOFF_DISABLE === '1';
  const tools = isOff ? [] : [...stateTools, ...memoryTools];
  const server = new Server({ name: 'leftoff', version }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(({ definition }) => definition) }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: input = {} } }) => {
    if (name === WATCH_CONTEXT) return textResult(await answerToolBatch(input));
    const tool = tools.find(({ definition }) => definition.name === name);
    return tool ? callOwn(tool, input) : textResult(`There is no tool named ${name}.`, true);
  });
  const transport = new StdioServerTransport();
  if (!isOff) hydrateOnInitialize(transport);
  await server.connect(transport);
  process.stdin.on('end', () => setTimeout(() => process.exit(), 50));
  if (!isOff) await Promise.allSettled([followOwnSession(), Promise.resolve().then(refreshPlugin)]);
}
