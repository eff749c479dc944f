import { readFileSync } from 'node:fs';
import type { Client } from 'pg';
import { Fault, messageOf } from '../fault.ts';
import { REDACTED, redact } from '../store/redact.ts';
import { publicUrl } from './settings.ts';

const LOCAL = /^(?:localhost|127(?:\.\d+){3}|\[::1\]|\/.*|%2f.*|)$/i;

/** A remote server needs TLS with a verified certificate, unless the URL says `sslmode=disable` or `no-verify`. */
export function connectionOptions(text: string): {
  connectionString: string;
  ssl: false | { rejectUnauthorized: boolean; ca?: string };
} {
  if (!/^postgres(?:ql)?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new Fault(
      'That is not a PostgreSQL URL. Write it as postgres://user:password@host/database, with special characters percent-encoded.',
    );
  }
  const url = new URL(text);
  const [mode, authority] = ['sslmode', 'sslrootcert'].map((name) => url.searchParams.get(name));
  for (const name of [...url.searchParams.keys()].filter((key) => /^ssl|^uselibpqcompat$/.test(key)))
    url.searchParams.delete(name);
  const isLocal = LOCAL.test(url.searchParams.get('host') || url.hostname || (process.env.PGHOST ?? ''));
  const isPlain = mode === 'disable' || (isLocal && !mode);
  return {
    connectionString: url.href,
    ssl: !isPlain && {
      rejectUnauthorized: mode !== 'no-verify',
      ca: authority ? readFileSync(authority, 'utf8') : undefined,
    },
  };
}

function explain(error: unknown, url: string): Fault {
  if (error instanceof Fault) return error;
  const { password, searchParams } = new URL(url);
  const secrets = [password, searchParams.get('password'), process.env.PGPASSWORD].flatMap((secret) => secret || []);
  const message = secrets.reduce(
    (text, secret) => text.replaceAll(secret, REDACTED),
    redact(messageOf(error) || String((error as { code?: string }).code)),
  );
  const hint = /SSL|certificate/i.test(message)
    ? '. Add ?sslrootcert=FILE for your own authority, or ?sslmode=disable to do without TLS.'
    : /permission denied/.test(message)
      ? '. Ask whoever set it up to run `leftoff sync members add`.'
      : '';
  return new Fault(`${publicUrl(url)}: ${message}${hint}`);
}

/** Connects, works and disconnects. No error that leaves here holds the password. */
export async function withServer<Result>(url: string, work: (server: Client) => Promise<Result>): Promise<Result> {
  const options = connectionOptions(url);
  const { Client } = await import('pg');
  let server: Client | undefined;
  try {
    server = new Client({
      ...options,
      connectionTimeoutMillis: 8_000,
      query_timeout: 120_000,
      application_name: 'leftoff',
    });
    // The query that was running fails as well, and reports it.
    server.on('error', () => undefined);
    await server.connect();
    return await work(server);
  } catch (error) {
    throw explain(error, url);
  } finally {
    await server?.end().catch(() => undefined);
  }
}
