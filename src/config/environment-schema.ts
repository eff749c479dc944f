import { isIP } from 'node:net';
import * as z from 'zod';

export const folders = z
  .array(z.string().regex(/^(?:~|[\\/]|[A-Za-z]:)/, 'must be an absolute path, or start with ~'))
  .default([]);

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const address = z.string().regex(/^(?:https?:\/\/|\$\{)/, 'must start with http:// or https://');
const patterns = z.array(z.string());

function isNetwork(text: string): boolean {
  const [host = '', bits, ...rest] = text.split('/');
  return (
    isIP(host) > 0 &&
    !rest.length &&
    (bits === undefined || (/^\d+$/.test(bits) && Number(bits) <= (isIP(host) === 4 ? 32 : 128)))
  );
}
const networks = z.array(z.string().refine(isNetwork, 'must be an address or a CIDR block')).default([]);

const auth = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('basic'), username: scalar, password: scalar }),
  z.strictObject({ type: z.literal('bearer'), token: scalar }),
  z.strictObject({ type: z.literal('header'), header_name: z.string(), header_value: scalar }),
]);

const access = {
  headers: z.record(z.string(), scalar).optional(),
  auth: auth.optional(),
  allow: patterns.optional().describe('Only these tools exist. * matches anything.'),
  deny: patterns.optional().describe('These tools do not exist'),
  safe: patterns.optional().describe('In an omega environment, these tools run without asking'),
};

/** An entry of Claude Code's `mcpServers`, plus who may call what. */
const server = z
  .strictObject({
    type: z.enum(['stdio', 'http', 'streamable-http', 'sse']).optional(),
    command: z.string().optional(),
    args: z.array(scalar).optional(),
    env: z.record(z.string(), scalar).optional(),
    cwd: z.string().optional(),
    url: address.optional(),
    description: z.string().optional(),
    disabled: z.boolean().optional(),
    ...access,
  })
  .refine(({ command, url }) => !command !== !url, 'needs either a command or a url');

const RULES = ['omega', 'networks', 'critical_directive'];
const letters = (word: string): string => [...new Set(word.toLowerCase().replace(/s$|[^a-z]/g, ''))].sort().join('');

/** Other keys are passed on to the model, so a slip in one of ours would quietly switch its rule off. */
const context = z
  .looseObject({
    omega: z.boolean().optional().describe('Only the user can enter, and every relayed call asks first'),
    critical_directive: z.string().optional(),
    networks: z.strictObject({ allowed: networks, forbidden: networks }).optional(),
  })
  .superRefine((value, issues) => {
    for (const key of Object.keys(value).filter((name) => !RULES.includes(name))) {
      const meant = RULES.find((rule) => letters(rule) === letters(key));
      if (meant) issues.addIssue({ code: 'custom', path: [key], message: `did you mean ${meant}?` });
    }
  });

export const environment = z
  .strictObject({
    description: z.string().optional(),
    paths: folders.describe('Sessions that start in these folders get this environment'),
    omega: z.boolean().optional().describe('The same as context.omega'),
    context: context.prefault({}),
    statusline: z
      .looseObject({
        bg_rgb: z
          .string()
          .regex(/^\d{1,3};\d{1,3};\d{1,3}$/, 'must be "R;G;B"')
          .optional(),
        icon: z.string().optional(),
      })
      .optional(),
    servers: z
      .record(
        z.string().regex(/^[\w.-]{1,40}$/, 'a name has up to 40 letters, digits, dots, hyphens and underscores'),
        server,
      )
      .default({}),
    url: address.optional().describe("Another machine's `leftoff relay`, or a relay-mcp"),
    ...access,
  })
  .superRefine((entry, issues) => {
    const stray = (Object.keys(access) as (keyof typeof access)[]).find((key) => entry[key] && !entry.url);
    if (stray)
      issues.addIssue({
        code: 'custom',
        path: [stray],
        message: "belongs under a server, or beside the environment's url",
      });
  })
  .prefault({});

export type ServerEntry = z.output<typeof server>;
export type EnvironmentEntry = z.output<typeof environment>;
