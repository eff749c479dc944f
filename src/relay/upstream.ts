import { setTimeout as pause } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  type ClientCapabilities,
  ErrorCode,
  McpError,
  type Notification,
  type Request,
  type Result,
  ResultSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { version } from '../../package.json';
import { messageOf } from '../fault.ts';
import { birthOf } from '../store/terminals.ts';
import { gist } from '../text/clip.ts';
import { type Fields, list } from '../transcript/fields.ts';
import { isOffered, type ServerSpec, withoutSecrets } from './spec.ts';
import { transportsOf } from './transports.ts';

export type Listener = {
  /** Roots are never among these: a filesystem server would swap its own folders for the project's. */
  capabilities: Pick<ClientCapabilities, 'sampling' | 'elicitation'>;
  onToolsChanged(): void;
  onNotification(notification: Notification): void;
  onRequest(request: Request, signal: AbortSignal): Promise<Result>;
};

/** One lasting connection. `client` is set while it is up; `problem` says why it is not. */
export type Upstream = {
  spec: ServerSpec;
  client?: Client;
  tools: Fields[];
  problem?: string;
  /** Settles when the first attempt has, either way. */
  tried: Promise<void>;
  /** Makes sure that a connection which has shown a fault is still there. */
  probe(): void;
  close(): Promise<void>;
};

const CONNECT_MS = 60_000;
const RETRY_MS = { first: 500, most: 30_000 };
const MAX_PAGES = 200;
const START_MS = { straggler: 1_500, most: 8_000 };

/** Every page of a list. */
export async function listAll(client: Client, method: string, field: string): Promise<Fields[]> {
  const items: Fields[] = [];
  let cursor: unknown;
  for (let page = 0; page < MAX_PAGES && (cursor || !page); page++) {
    const result = await client.request({ method, params: cursor ? { cursor } : {} }, ResultSchema, {
      timeout: 10_000,
    });
    items.push(...list(result[field]));
    cursor = result.nextCursor;
  }
  return items;
}

async function hangUp(transport: Transport | undefined): Promise<void> {
  // The SDK would give a process two seconds to notice that its input has ended.
  const pid = transport instanceof StdioClientTransport && transport.pid;
  const impatient = pid ? setTimeout(() => birthOf(pid) && process.kill(pid), 200) : undefined;
  if (transport instanceof StreamableHTTPClientTransport)
    await Promise.race([transport.terminateSession().catch(() => undefined), pause(300)]);
  await transport?.close().catch(() => undefined);
  clearTimeout(impatient);
}

/** Connects in the background, and again whenever the connection is lost. */
export function openUpstream(spec: ServerSpec, listener: Listener): Upstream {
  let transport: Transport | undefined;
  let retry: NodeJS.Timeout | undefined;
  let [isClosed, isProbing, failures, upSince, lastWords] = [false, false, 0, 0, ''];

  function lose(error: unknown): void {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
    const hadTools = upstream.tools.length > 0;
    const problem = gist(
      withoutSecrets(spec, `${messageOf(error)}${cause}${lastWords && `; it printed: ${lastWords}`}`),
      400,
    );
    Object.assign(upstream, { client: undefined, tools: [], problem });
    void hangUp(transport);
    if (isClosed) return;
    failures = upSince && Date.now() - upSince > RETRY_MS.most ? 1 : failures + 1;
    upSince = 0;
    retry = setTimeout(connect, Math.min(RETRY_MS.most, RETRY_MS.first * 2 ** (failures - 1))).unref();
    if (hadTools) listener.onToolsChanged();
  }

  async function toolsOf(client: Client): Promise<Fields[]> {
    const tools = client.getServerCapabilities()?.tools ? await listAll(client, 'tools/list', 'tools') : [];
    return tools.filter(({ name, inputSchema }) => typeof name === 'string' && inputSchema && isOffered(spec, name));
  }

  async function attempt(open: () => Transport): Promise<void> {
    const client = new Client({ name: 'leftoff', version }, { capabilities: listener.capabilities });
    const loadTools = async (): Promise<void> => {
      const tools = await toolsOf(client);
      if (isClosed || !client.transport) return;
      Object.assign(upstream, { client, tools, problem: undefined });
      listener.onToolsChanged();
    };
    // The SDK's own handler drops progress that arrives together with the result.
    client.removeNotificationHandler('notifications/progress');
    client.fallbackNotificationHandler = async (notification) =>
      notification.method === 'notifications/tools/list_changed' ? loadTools() : listener.onNotification(notification);
    client.fallbackRequestHandler = ({ method, params }, { signal }) => listener.onRequest({ method, params }, signal);
    client.onclose = () => upstream.client === client && lose(new Error('the connection closed'));
    client.onerror = () => upstream.client === client && upstream.probe();
    transport = open();
    lastWords = '';
    if (transport instanceof StdioClientTransport) {
      transport.stderr?.on('data', (chunk: Buffer) => {
        lastWords = gist(withoutSecrets(spec, chunk.toString('utf8', 0, 8_000)), 250);
      });
    }
    await client.connect(transport, { timeout: CONNECT_MS });
    await loadTools();
    upSince = Date.now();
  }

  async function connect(): Promise<void> {
    try {
      const [first, second] = transportsOf(spec) as [() => Transport, (() => Transport)?];
      await attempt(first).catch(async (error) => {
        if (!second || isClosed || ![400, 404, 405].includes(error.code)) throw error;
        await hangUp(transport);
        await attempt(second);
      });
    } catch (error) {
      lose(error);
    }
  }

  const upstream: Upstream = {
    spec,
    tools: [],
    tried: Promise.resolve().then(connect),
    probe() {
      const { client } = upstream;
      if (!client || isProbing) return;
      isProbing = true;
      const isDead = (error: unknown): boolean =>
        !(error instanceof McpError) || (error.code === ErrorCode.RequestTimeout && !spec.command);
      client
        .ping({ timeout: 10_000 })
        .catch((error) => isDead(error) && upstream.client === client && lose(error))
        .finally(() => {
          isProbing = false;
        });
    },
    async close() {
      isClosed = true;
      clearTimeout(retry);
      Object.assign(upstream, { client: undefined, tools: [] });
      await Promise.resolve();
      await hangUp(transport);
    },
  };
  return upstream;
}

/**
 * Waits for servers that someone has just asked for. How long the first one takes shows how busy the machine is: the
 * rest get as long again and a little more, so that one that hangs does not hold up the others.
 */
export function untilStarted(upstreams: Upstream[]): Promise<unknown> {
  const since = Date.now();
  const wait = (ms: number): Promise<void> => pause(ms, undefined, { ref: false });
  const thenTheRest = async (upstream: Upstream): Promise<void> => {
    await upstream.tried;
    await wait(upstream.client ? Date.now() - since + START_MS.straggler : START_MS.most);
  };
  return Promise.race([
    Promise.all(upstreams.map(({ tried }) => tried)),
    ...upstreams.map(thenTheRest),
    wait(START_MS.most),
  ]);
}
