import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { loadConfig } from '../config/load.ts';
import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { hasToken, isAddressedToUs, isToken, listen } from '../loopback.ts';
import { dependencyFolder, packageRoot } from '../paths.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { explainStoreError } from '../store/open.ts';
import { OPERATIONS } from './operations.ts';

const MAX_REQUEST = 1_000_000;
const secret = (): string => randomBytes(24).toString('base64url');

/** One document with everything in it, which its policy forbids to load anything else. */
function page(nonce: string): string {
  const bundle: string = require(join(packageRoot, 'bin', 'bootstrap.js')).bundle(packageRoot, 'viewer');
  const styles = [
    join(dependencyFolder('uplot'), 'dist', 'uPlot.min.css'),
    join(packageRoot, 'src', 'viewer', 'page', 'style.css'),
  ];
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>leftoff</title><link rel="icon" href="data:,"><style nonce="${nonce}">${styles.map((file) => readFileSync(file, 'utf8')).join('')}</style>
<body><script nonce="${nonce}">${readFileSync(bundle, 'utf8')}</script></body></html>`;
}

/** `ticketUrl` works once. It is for a browser's command line, which other users of the machine can see. */
export async function serveViewer(
  home: Home,
  here: Viewpoint,
  port: number,
): Promise<{ url: string; ticketUrl: string }> {
  const [token, nonce] = [secret(), secret()];
  const document = page(nonce);
  let ticket = secret();
  const headers = {
    'content-security-policy': `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`,
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const send = (status: number, type: string, body: string): unknown =>
      response.writeHead(status, { ...headers, 'content-type': `${type}; charset=utf-8` }).end(body);
    if (!isAddressedToUs(request)) return send(403, 'text/plain', 'Host or Origin is not allowed.');
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://localhost');
    if (pathname === `/open/${ticket}`) {
      ticket = secret();
      return response.writeHead(303, { location: `/?token=${token}` }).end();
    }
    if (pathname === '/' && isToken(searchParams.get('token') ?? '', token)) return send(200, 'text/html', document);
    if (!hasToken(request, token)) return send(401, 'text/plain', 'Open the address that `leftoff ui` printed.');
    const name = pathname.replace('/api/', '') as keyof typeof OPERATIONS;
    if (request.method !== 'POST' || !Object.hasOwn(OPERATIONS, name)) return send(404, 'text/plain', 'Not found.');
    if (!(Number(request.headers['content-length']) <= MAX_REQUEST))
      return send(413, 'text/plain', 'The request is too large.');
    try {
      const result = await OPERATIONS[name].call(
        { home: { ...home, config: await loadConfig(home.folder) }, here },
        await json(request),
      );
      return send(200, 'application/json', JSON.stringify(result ?? null));
    } catch (error) {
      return send(400, 'text/plain', messageOf(explainStoreError(error, home.folder)));
    }
  }

  const base = await listen(
    createServer((request, response) => void respond(request, response).catch(() => response.destroy())),
    '127.0.0.1',
    port,
  );
  return { url: `${base}/?token=${token}`, ticketUrl: `${base}/open/${ticket}` };
}
