import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, Server } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { Fault } from './fault.ts';

const hostnameOf = (url: string): string => (URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : '');

/**
 * Whether a request is addressed to us and comes from no other site's page. A rebound DNS name shows as a name in Host,
 * so addresses pass, and of names only localhost and `names`.
 */
export function isAddressedToUs({ headers: { host = '', origin } }: IncomingMessage, names: string[] = []): boolean {
  const hostname = hostnameOf(`http://${host}`);
  const isOurs = isIP(hostname) > 0 || ['localhost', ...names].some((name) => name.toLowerCase() === hostname);
  return isOurs && (origin === undefined || (URL.canParse(origin) && new URL(origin).host === host.toLowerCase()));
}

export const isToken = (given: string, token: string): boolean =>
  timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));

export const hasToken = ({ headers }: IncomingMessage, token: string): boolean =>
  isToken(/^bearer (.*)/i.exec(headers.authorization ?? '')?.[1] ?? '', token);

/** Returns the server's base URL. */
export function listen(server: Server, host: string, port: number): Promise<string> {
  return new Promise((resolve, reject) => {
    server.once('error', (error) => reject(new Fault(`cannot listen on ${host}:${port}: ${error.message}`)));
    server.listen(port, host, () =>
      resolve(`http://${isIP(host) === 6 ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`),
    );
  });
}
