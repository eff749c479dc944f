import type { EnvironmentEntry, ServerEntry } from '../config/environment-schema.ts';
import { Fault } from '../fault.ts';
import { REDACTED, redact } from '../store/redact.ts';

/** `isRelay` marks the environment's own `url`, whose tools already carry their servers' names. */
export type ServerSpec = ServerEntry & { name: string; isRelay?: boolean };

export function serversOf({ servers, url, headers, auth, allow, deny, safe }: EnvironmentEntry): ServerSpec[] {
  const own = Object.entries(servers).map(([name, server]) => ({ ...server, name }));
  return url ? [...own, { name: 'relay', isRelay: true, url, headers, auth, allow, deny, safe }] : own;
}

const REFERENCE = /\$\{(\w+)(?::-([^}]*))?\}/g;

/** Fills in `${VAR}` and `${VAR:-default}`. */
export const expand = (text: string): string =>
  text.replace(REFERENCE, (_, name: string, fallback?: string) => {
    const value = process.env[name] || fallback;
    if (value === undefined) throw new Fault(`the variable ${name} is not set`);
    return value;
  });

export const expandAll = (values: Record<string, string> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value)]));

const basic = (username: string, password: string): string =>
  Buffer.from(`${expand(username)}:${expand(password)}`).toString('base64');

export function headersOf({ headers, auth }: ServerSpec): Record<string, string> {
  const own = expandAll(headers);
  if (auth?.type === 'basic') own.Authorization = `Basic ${basic(auth.username, auth.password)}`;
  if (auth?.type === 'bearer') own.Authorization = `Bearer ${expand(auth.token)}`;
  if (auth?.type === 'header') own[auth.header_name] = expand(auth.header_value);
  return own;
}

/** A message with everything that this server was given in confidence taken out. */
export function withoutSecrets(spec: ServerSpec, message: string): string {
  const referenced = [...JSON.stringify(spec).matchAll(REFERENCE)].map(([, name = '']) => process.env[name]);
  const { type, ...credentials } = spec.auth ?? { type: '' };
  const literal = [spec.env, spec.headers, credentials].flatMap((values) => Object.values<string>(values ?? {}));
  const secrets = [...referenced, ...literal]
    .filter((secret): secret is string => !!secret && secret.length >= 4)
    .sort((a, b) => b.length - a.length);
  const forms = secrets.flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)]);
  return redact(
    forms.reduce(
      (text, secret) => text.replaceAll(secret, REDACTED),
      message.replace(/\bBasic [\w+/=]{8,}/g, REDACTED),
    ),
  );
}

/** How a server is reached, for a listing: no variables, headers, credentials or query. */
export const addressOf = ({ url, command, args = [] }: ServerSpec): string =>
  redact(url ? url.replace(/\/\/[^/]*@/, '//').replace(/\?.*/, '') : [command, ...args].join(' '));

export function matches(patterns: string[] | undefined, name: string): boolean {
  return !!patterns?.some((pattern) =>
    new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`, 's').test(name),
  );
}

export const isOffered = (spec: ServerSpec, tool: string): boolean =>
  (!spec.allow || matches(spec.allow, tool)) && !matches(spec.deny, tool);
