import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { watch } from 'chokidar';
import { version } from '../../package.json';
import { configPath } from '../config/load.ts';
import { hasToken, isAddressedToUs, listen } from '../loopback.ts';
import { downstreamOf, RELAY_CAPABILITIES } from './downstream.ts';
import { createRelay } from './relay.ts';
import { type Definition, definitions } from './source.ts';

export type Serving = {
  environment: string;
  host: string;
  port: number;
  token: string;
  allowedHosts: string[];
  prefixed: boolean;
};

/** Past this many, the session that has been quiet longest is ended. Clients rarely say goodbye. */
const MAX_SESSIONS = 200;

/** Serves one environment over Streamable HTTP. All sessions share one connection to each server. */
export async function serveRelay(
  folder: string,
  { environment, host, port, token, allowedHosts, prefixed }: Serving,
): Promise<{ url: string; close(): Promise<unknown> }> {
  const sessions = new Map<string, { server: Server; transport: StreamableHTTPServerTransport }>();
  const relay = createRelay({
    prefixed,
    capabilities: { sampling: {}, elicitation: {} },
    audience: () => [...sessions.values()].map(({ server }) => downstreamOf(server)),
  });
  const read = definitions(folder);
  let applied: Definition | undefined;

  function refresh(): void {
    const definition = read(environment);
    const [rules, servers] = definition;
    if (definition !== applied)
      relay.use(rules, prefixed ? servers : servers.filter(({ disabled }) => !disabled).slice(0, 1));
    applied = definition;
  }

  async function openSession(): Promise<StreamableHTTPServerTransport> {
    const server = new Server({ name: 'leftoff-relay', version }, { capabilities: RELAY_CAPABILITIES });
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized(id) {
        sessions.set(id, { server, transport });
        if (sessions.size > MAX_SESSIONS) void sessions.values().next().value?.server.close();
      },
    });
    server.onclose = () => sessions.delete(transport.sessionId ?? '');
    server.removeRequestHandler('logging/setLevel');
    server.fallbackRequestHandler = async (request, extra) => {
      refresh();
      return request.method === 'tools/list'
        ? relay.ready().then(() => ({ tools: relay.tools() }))
        : relay.handle(request, downstreamOf(server, extra));
    };
    await server.connect(transport);
    return transport;
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    if (!isAddressedToUs(request, [host, ...allowedHosts]))
      return response.writeHead(403).end('Host or Origin is not allowed. See --allow-host.');
    if (!hasToken(request, token))
      return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end('A bearer token is needed.');
    const id = request.headers['mcp-session-id']?.toString();
    const session = id ? sessions.get(id) : undefined;
    if (!/^\/(?:mcp\/?)?(?:\?|$)/.test(request.url ?? '') || (id && !session)) return response.writeHead(404).end();
    if (id && session && sessions.delete(id)) sessions.set(id, session);
    return (session?.transport ?? (await openSession())).handleRequest(request, response);
  }

  const http = createServer((request, response) => void respond(request, response).catch(() => response.destroy()));
  const url = await listen(http, host, port);
  refresh();
  const watcher = watch(configPath(folder), { ignoreInitial: true }).on('all', () => setTimeout(refresh, 100));
  return {
    url: `${url}/mcp`,
    close() {
      http.close();
      http.closeAllConnections();
      return Promise.all([watcher.close(), relay.close()]);
    },
  };
}
