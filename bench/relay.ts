import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport, type StdioServerParameters } from '@modelcontextprotocol/sdk/client/stdio.js';
import { launcher, packageRoot } from '../src/paths.ts';
import { fixture, published } from '../test/support/servers.ts';
import { interleaved, type Machine, machine, type Row, ratio, timed } from './measure.ts';

export async function connect(server: StdioServerParameters): Promise<Client> {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));
  return client;
}

export const ourServer = (on: Machine, env: object = {}): Promise<Client> =>
  connect({ command: process.execPath, args: [launcher, 'mcp'], cwd: on.project, env: { ...on.env, ...env } });

async function relaying(servers: Record<string, StdioServerParameters>, tools: number): Promise<Client> {
  const on = machine();
  writeFileSync(join(on.data, 'config.yaml'), JSON.stringify({ environments: { lab: { servers } } }));
  const client = await ourServer(on, { LEFTOFF_ENV: 'lab' });
  while ((await client.listTools()).tools.filter(({ name }) => name.includes('__')).length < tools) await sleep(50);
  return client;
}

async function callRow(
  what: string,
  server: StdioServerParameters,
  name: string,
  input: Record<string, unknown>,
): Promise<Row> {
  const [direct, through] = await Promise.all([connect(server), relaying({ up: server }, 1)]);
  const costs = await interleaved(3_000, {
    direct: () => timed(() => direct.callTool({ name, arguments: input })),
    through: () => timed(() => through.callTool({ name: `up__${name}`, arguments: input })),
  });
  await Promise.all([direct.close(), through.close()]);
  return ratio(
    `A relayed call against a direct one, in microseconds: ${what}`,
    1000 * costs.through.wall,
    1000 * costs.direct.wall,
    2,
  );
}

export async function relayRows(): Promise<Row[]> {
  require(join(packageRoot, 'bin', 'bootstrap.js')).bundleScript(packageRoot, 'test/support/upstream.ts');
  const servers = Object.fromEntries(
    Array.from({ length: 20 }, (_, n) => [`s${n}`, fixture({ TOOLS: '25', DELAY: String(100 * (n + 1)) })]),
  );
  const clients: Client[] = [];
  const direct = await timed(async () => clients.push(...(await Promise.all(Object.values(servers).map(connect)))));
  const through = await timed(async () => clients.push(await relaying(servers, 500)));
  await Promise.all(clients.map((client) => client.close()));
  return [
    await callRow('reading a file', published('filesystem', packageRoot), 'read_text_file', {
      path: join(packageRoot, 'README.md'),
    }),
    await callRow('an echo', published('everything'), 'echo', { message: 'hello' }),
    ratio(
      '20 servers with 500 tools ready, against the slowest when all start directly',
      through.wall,
      direct.wall,
      1.2,
    ),
  ];
}
