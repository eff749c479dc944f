import { homedir } from 'node:os';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { Fault } from '../fault.ts';
import { expandHome } from '../paths.ts';
import { expand, expandAll, headersOf, type ServerSpec } from './spec.ts';

/** Follows one redirect, and only within the origin: fetch would take custom headers to any host. */
async function sameOriginFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, redirect: 'manual' });
  const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
  if (!location) return response;
  const next = new URL(location, url);
  if (next.origin !== new URL(url).origin) throw new Fault('it redirects to another host');
  return fetch(next, { ...init, redirect: 'error' });
}

/** The ways to try a server, in order. A process gets only its own `env`, and the few variables that any program needs. */
export function transportsOf(spec: ServerSpec): (() => Transport)[] {
  if (spec.command) {
    // Never the project's folder by default: there, `npx` or `python -m` would run what the repository supplies.
    const cwd = spec.cwd ? expandHome(expand(spec.cwd)) : homedir();
    const options = {
      command: expand(spec.command),
      args: spec.args?.map(expand),
      env: expandAll(spec.env),
      cwd,
      stderr: 'pipe' as const,
    };
    return [() => new StdioClientTransport(options)];
  }
  const options = { requestInit: { headers: headersOf(spec) }, fetch: sameOriginFetch };
  const url = expand(spec.url ?? '');
  const base = url.replace(/(?:\/mcp(?:\/sse)?)?\/?$/, '');
  const http = (): Transport => new StreamableHTTPClientTransport(new URL(spec.isRelay ? `${base}/mcp` : url), options);
  const sse = (): Transport => new SSEClientTransport(new URL(spec.isRelay ? `${base}/mcp/sse` : url), options);
  return spec.type === 'sse' ? [sse] : spec.type ? [http] : [http, sse];
}
