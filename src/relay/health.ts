import { setTimeout as pause } from 'node:timers/promises';
import type { Environment } from '../config/settings.ts';
import { addressOf, type ServerSpec } from './spec.ts';
import { openUpstream, type Upstream } from './upstream.ts';

export type Health = {
  server: string;
  address: string;
  status: 'up' | 'down' | 'starting' | 'disabled';
  tools: number;
  latency_ms?: number;
  problem?: string;
};

const PATIENCE_MS = 15_000;

export function healthOf({
  spec,
  client,
  tools,
  problem,
}: Pick<Upstream, 'spec' | 'client' | 'tools' | 'problem'>): Health {
  const status = spec.disabled ? 'disabled' : client ? 'up' : problem ? 'down' : 'starting';
  return { server: spec.name, address: addressOf(spec), status, tools: tools.length, problem };
}

/** Connects to a server, times a ping, and leaves. */
export async function checkServer(spec: ServerSpec): Promise<Health> {
  if (spec.disabled) return healthOf({ spec, tools: [] });
  const upstream = openUpstream(spec, {
    capabilities: {},
    onToolsChanged() {},
    onNotification() {},
    onRequest: async () => ({}),
  });
  await Promise.race([upstream.tried, pause(PATIENCE_MS, undefined, { ref: false })]);
  const started = performance.now();
  await upstream.client?.ping({ timeout: PATIENCE_MS }).catch(() => undefined);
  const health = upstream.client
    ? { ...healthOf(upstream), latency_ms: Math.round(10 * (performance.now() - started)) / 10 }
    : healthOf({ ...upstream, problem: upstream.problem ?? `no answer in ${PATIENCE_MS / 1000} s` });
  await upstream.close();
  return health;
}

/** Checks all the servers of these environments at once. */
export const checkEnvironments = (
  defined: [Environment, ServerSpec[]][],
): Promise<(Health & { environment: string })[]> =>
  Promise.all(
    defined.flatMap(([{ name }, servers]) =>
      servers.map(async (spec) => ({ environment: name, ...(await checkServer(spec)) })),
    ),
  );
