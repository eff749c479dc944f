import type { ServerEntry } from '../../config/environment-schema.ts';
import { configPath } from '../../config/load.ts';
import { readConfig } from '../../config/parse.ts';
import { addServer } from '../../environments/edit.ts';
import { messageOf } from '../../fault.ts';
import { redact } from '../../store/redact.ts';
import { type Fields, fields, list, string } from '../../transcript/fields.ts';
import { optional, parseJson, type Reading } from './format.ts';

export const serversIn = (dump: unknown): Fields[] =>
  list(fields(dump).servers ?? dump).filter(({ name, url, transport }) => name && url && transport);

/** Its secrets are in clear. They stay behind, and the user is told which variable to put each in. */
function authOf(row: Fields, secret: string): ServerEntry['auth'] {
  const auth = fields(typeof row.auth_config === 'string' ? parseJson(row.auth_config) : row.auth);
  if (auth.type === 'basic') return { type: 'basic', username: string(auth.username), password: secret };
  if (auth.type === 'header') return { type: 'header', header_name: string(auth.header_name), header_value: secret };
  return auth.type === 'bearer' ? { type: 'bearer', token: secret } : undefined;
}

/** Adds relay-mcp's servers to an environment in config.yaml. Returns how many were new. */
export function importServers(
  rows: Fields[],
  { home, environment = 'relay-mcp', notes }: Reading,
  isDry: boolean,
): number {
  const known = readConfig(configPath(home.folder)).environments[environment]?.servers ?? {};
  return rows.filter((row) => {
    const name = string(row.name)
      .replace(/[^\w.-]+/g, '-')
      .slice(0, 40);
    if (Object.hasOwn(known, name)) return false;
    const variable = `${name.toUpperCase().replace(/\W/g, '_')}_SECRET`;
    try {
      if (row.transport === 'stdio') throw new Error('relay-mcp cannot run stdio servers, so it has no command for it');
      const auth = authOf(row, `\${${variable}}`);
      const description = optional(row, 'description');
      const entry = {
        type: row.transport === 'http' ? 'http' : 'sse',
        url: string(row.url),
        description: description && redact(description),
        auth,
      } as const;
      if (!isDry)
        addServer(home.folder, environment, name, {
          ...entry,
          disabled: row.enabled === 0 || row.enabled === false || undefined,
        });
      notes.push(
        `${name} goes into the environment ${environment}${auth ? `; set ${variable} to its secret, which was not copied` : ''}`,
      );
      return true;
    } catch (error) {
      notes.push(`${name} was left out: ${messageOf(error)}`);
      return false;
    }
  }).length;
}
