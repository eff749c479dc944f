import { setTimeout as pause } from 'node:timers/promises';
import {
  ErrorCode,
  McpError,
  type Notification,
  type Request,
  type Result,
  ResultSchema,
} from '@modelcontextprotocol/sdk/types.js';
import type { Environment } from '../config/settings.ts';
import { Fault, messageOf } from '../fault.ts';
import { type Fields, fields, string } from '../transcript/fields.ts';
import { gather, having, LISTS, ownerOfResource, type Route, routesOf } from './catalog.ts';
import { forbiddenAddress } from './networks.ts';
import { matches, type ServerSpec, withoutSecrets } from './spec.ts';
import { type Listener, openUpstream, type Upstream } from './upstream.ts';

/** A client of the relay, as seen from one of its requests or from none. */
export type Downstream = {
  /** The same for every request of one client. */
  identity: unknown;
  signal?: AbortSignal;
  notify(notification: Notification): Promise<void>;
  ask(request: Request, signal?: AbortSignal): Promise<Result>;
  /** Whether the user has agreed to this one call. */
  approve(request: Request, what: string): Promise<boolean>;
};

export type Relay = {
  /** Keeps the connections whose settings are the same, and closes the rest. */
  use(environment: Environment | undefined, servers: ServerSpec[]): void;
  upstreams(): Upstream[];
  /** Settles when every server has been tried, or has had its time. */
  ready(): Promise<unknown>;
  tools(): Fields[];
  /** Whether a call to this exposed tool has to ask the user first. */
  needsApproval(name: string): boolean;
  handle(request: Request, from: Downstream): Promise<Result>;
  close(): Promise<unknown>;
};

export type RelayOptions = Pick<Listener, 'capabilities'> & {
  prefixed: boolean;
  audience(): Omit<Downstream, 'approve'>[];
};

/** How long a list waits for servers that are starting. Later ones are announced when they come. */
const GRACE_MS = 1_500;
/** A call ends when its caller gives up, not when we do. */
export const NO_TIMEOUT = 2 ** 31 - 1;
const CHANGED = ['tools', 'resources', 'prompts'].map((kind) => ({ method: `notifications/${kind}/list_changed` }));

/** The SDK prefixes the message again on each hop. */
export function passedOn(error: unknown, clean: (text: string) => string = String): Error {
  const { code, data } = error instanceof McpError ? error : { code: ErrorCode.InternalError, data: undefined };
  const text = data === undefined ? undefined : JSON.stringify(data);
  return Object.assign(new Error(clean(messageOf(error).replace(/^MCP error -?\d+: /, ''))), {
    code,
    data: text && clean(text) === text ? data : undefined,
  });
}

export function createRelay({ capabilities, prefixed, audience }: RelayOptions): Relay {
  let environment: Environment | undefined;
  let upstreams: Upstream[] = [];
  let routes: Map<string, Route> | undefined;
  let ready: Promise<unknown> = Promise.resolve();
  let announcing: NodeJS.Timeout | undefined;
  let nextToken = 0;
  const running = new Map<number, { spec: ServerSpec; from: Downstream; token: unknown }>();
  const closing = new Set<Promise<void>>();

  function toolRoutes(): Map<string, Route> {
    routes ??= routesOf(
      upstreams.map((upstream) => ({ upstream, items: upstream.tools })),
      prefixed,
    );
    return routes;
  }

  function changed(): void {
    routes = undefined;
    if (announcing) return;
    announcing = setTimeout(() => {
      announcing = undefined;
      for (const client of audience()) for (const notice of CHANGED) client.notify(notice).catch(() => undefined);
    }, 20).unref();
  }

  /** Whom a server is talking to: the clients that wait on it, else all. */
  function listenersOf(spec: ServerSpec): Omit<Downstream, 'approve'>[] {
    const waiting = [...running.values()].filter((call) => call.spec === spec).map(({ from }) => from);
    return waiting.length ? [...new Map(waiting.map((from) => [from.identity, from])).values()] : audience();
  }

  const open = (spec: ServerSpec): Upstream =>
    openUpstream(spec, {
      capabilities,
      onToolsChanged: changed,
      onNotification({ method, params }) {
        const call = method === 'notifications/progress' ? running.get(Number(params?.progressToken)) : undefined;
        if (call?.spec === spec)
          call.from.notify({ method, params: { ...params, progressToken: call.token } }).catch(() => undefined);
        if (method === 'notifications/progress') return;
        for (const client of method === 'notifications/message' ? listenersOf(spec) : audience())
          client.notify({ method, params }).catch(() => undefined);
      },
      async onRequest(request, signal) {
        const [client, another] = listenersOf(spec);
        if (!/^(?:sampling|elicitation)\//.test(request.method))
          throw new McpError(ErrorCode.MethodNotFound, request.method);
        if (!client || another) throw new Error('the relay cannot tell which client this request is for');
        return client.ask(request, signal).catch((error) => Promise.reject(passedOn(error)));
      },
    });

  /** Sends a request once. Whatever goes wrong, it may have run, so it is never sent again. */
  async function forward(upstream: Upstream, { method, params = {} }: Request, from: Downstream): Promise<Result> {
    const { client, spec } = upstream;
    if (!client) throw new Fault(`${spec.name} is not connected.`);
    const [id, token] = [nextToken++, params._meta?.progressToken];
    running.set(id, { spec, from, token });
    try {
      const sent = token === undefined ? params : { ...params, _meta: { ...params._meta, progressToken: id } };
      return await client.request({ method, params: sent }, ResultSchema, { signal: from.signal, timeout: NO_TIMEOUT });
    } catch (error) {
      if (!(error instanceof McpError)) upstream.probe();
      throw passedOn(error, (text) => withoutSecrets(spec, text));
    } finally {
      running.delete(id);
    }
  }

  async function guarded(upstream: Upstream, request: Request, from: Downstream, subject: string): Promise<Result> {
    const here = environment as Environment;
    const { _meta, ...input } = request.params ?? {};
    const address = forbiddenAddress(here, input);
    if (address) throw new Fault(`Refused: ${address} is outside the networks of ${here.name}.`);
    if (here.omega && !(request.method === 'tools/call' && matches(upstream.spec.safe, subject))) {
      const isApproved = await from
        .approve(request, `${here.name}: ${upstream.spec.name} ${subject}`)
        .catch(() => false);
      if (!isApproved)
        throw new Fault(`Refused: ${here.name} is an omega environment, and the user has not approved this call.`);
    }
    return forward(upstream, request, from);
  }

  async function callTool({ method, params }: Request, from: Downstream): Promise<Result> {
    const name = string(params?.name);
    try {
      if (!toolRoutes().has(name)) await ready;
      const route = toolRoutes().get(name);
      if (route)
        return await guarded(route.upstream, { method, params: { ...params, name: route.name } }, from, route.name);
      const down = upstreams.find(({ spec, client }) => !client && name.startsWith(`${spec.name}__`));
      if (down) throw new Fault(`${down.spec.name} is not connected: ${down.problem ?? 'it is still starting'}.`);
      throw new Fault(
        `Refused: ${environment ? `the environment ${environment.name} has no tool ${name}` : `no environment is loaded, so there is no tool ${name}`}.`,
      );
    } catch (error) {
      if (error instanceof Fault) return { content: [{ type: 'text', text: error.message }], isError: true };
      throw error;
    }
  }

  const promptRoutes = async (): Promise<Map<string, Route>> =>
    routesOf(await gather(upstreams, 'prompts/list'), prefixed);

  async function handle(request: Request, from: Downstream): Promise<Result> {
    const { method, params = {} } = request;
    if (method === 'tools/call') return callTool(request, from);
    await ready;
    if (method === 'prompts/list')
      return { prompts: [...(await promptRoutes())].map(([name, { item }]) => ({ ...item, name })) };
    if (method === 'resources/list' || method === 'resources/templates/list')
      return { [LISTS[method].field]: (await gather(upstreams, method)).flatMap(({ items }) => items) };
    if (method === 'logging/setLevel') {
      await Promise.allSettled(having(upstreams, 'logging').map((upstream) => forward(upstream, request, from)));
      return {};
    }
    if (!/^(?:prompts\/get|resources\/(?:read|subscribe|unsubscribe)|completion\/complete)$/.test(method))
      throw new McpError(ErrorCode.MethodNotFound, 'Method not found');
    const target = method === 'completion/complete' ? fields(params.ref) : params;
    const prompt = target.uri ? undefined : (await promptRoutes()).get(string(target.name));
    const upstream = target.uri
      ? await ownerOfResource(upstreams, string(target.uri))
      : (prompt?.upstream ?? (prefixed ? undefined : upstreams[0]));
    if (!upstream)
      throw new McpError(ErrorCode.InvalidParams, `This environment has no ${string(target.uri ?? target.name)}`);
    const renamed = prompt ? { ...target, name: prompt.name } : target;
    if (method === 'completion/complete')
      return forward(upstream, { method, params: { ...params, ref: renamed } }, from);
    return guarded(upstream, { method, params: renamed }, from, string(renamed.uri ?? renamed.name));
  }

  function use(next: Environment | undefined, servers: ServerSpec[]): void {
    const old = upstreams;
    const reusable = next?.name === environment?.name ? old : [];
    environment = next;
    upstreams = servers
      .filter(({ disabled }) => !disabled)
      .map((spec) => reusable.find((upstream) => JSON.stringify(upstream.spec) === JSON.stringify(spec)) ?? open(spec));
    const gone = old.filter((upstream) => !upstreams.includes(upstream));
    for (const upstream of gone) {
      const closed: Promise<void> = upstream.close().finally(() => closing.delete(closed));
      closing.add(closed);
    }
    ready = Promise.race([
      Promise.all(upstreams.map(({ tried }) => tried)),
      pause(GRACE_MS, undefined, { ref: false }),
    ]);
    if (gone.length) changed();
  }

  return {
    use,
    handle,
    upstreams: () => upstreams,
    ready: () => ready,
    tools: () => [...toolRoutes()].map(([name, { item }]) => ({ ...item, name })),
    needsApproval(name) {
      const route = toolRoutes().get(name);
      return !!environment?.omega && !(route && matches(route.upstream.spec.safe, route.name));
    },
    close() {
      use(undefined, []);
      return Promise.all(closing);
    },
  };
}
