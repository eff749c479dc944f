import * as z from 'zod';
import { expandHome } from '../paths.ts';
import { redactAll } from '../store/redact.ts';
import { type EnvironmentEntry, environment, folders } from './environment-schema.ts';
import { type Config, DEFAULTS, type Environment } from './settings.ts';

const percent = z.number().min(1).max(100);

/** `config.yaml` as people write it. */
export const configFile = z
  .strictObject({
    hydrate: z
      .preprocess(
        (value) => (typeof value === 'string' ? value.toLowerCase() : value),
        z.enum(['auto', 'full', 'pointer', 'off']),
      )
      .default(DEFAULTS.hydrate)
      .describe('What a new session is given'),
    pointer_after_days: z
      .number()
      .positive()
      .default(DEFAULTS.pointer_after_days)
      .describe('Older work is only pointed to'),
    exclude: folders.describe('Folders whose sessions are never stored'),
    decay_days: z
      .number()
      .min(0)
      .default(DEFAULTS.decay_days)
      .describe('Memories are archived after this long unrecalled; 0 for never'),
    recall_on_prompt: z.boolean().default(true).describe('Point to earlier work that a prompt strongly matches'),
    warn: z
      .strictObject({
        warning: percent.optional(),
        critical: percent.optional(),
        break_percent: percent.optional(),
        break_tokens: z.int().positive().optional(),
      })
      .optional()
      .describe('When to suggest /ss, measured against the point where the client compacts'),
    embedding: z
      .strictObject({
        model: z.string().min(1).default(DEFAULTS.embedding.model),
        url: z
          .url({ protocol: /^https?$/ })
          .regex(/^[^@]*$/, 'must hold no password: use api_key_env')
          .optional(),
        api_key_env: z.string().regex(/^\w+$/, 'must be the name of a variable').optional(),
      })
      .prefault({}),
    environments: z
      .record(
        z
          .string()
          .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,39}$/u, 'a name is one word of up to 40 letters, digits and hyphens'),
        environment,
      )
      .default({}),
    default_environment: z.string().optional(),
    auto_context: z
      .looseObject({
        thresholds: z.looseObject({ warning: percent.optional(), critical: percent.optional() }).optional(),
      })
      .optional()
      .describe("contexts-mcp's name for warn"),
    qdrant: z.looseObject({}).optional().describe("contexts-mcp's store. It is not used."),
  })
  .refine(({ default_environment: name, environments }) => !name || Object.hasOwn(environments, name), {
    path: ['default_environment'],
    message: 'there is no such environment',
  });

export type ConfigFile = z.output<typeof configFile>;

const folderOf = (path: string): string => expandHome(path.replace(/[\\/]\*{1,2}$/, ''));

function rulesOf([name, entry]: [string, EnvironmentEntry]): Environment {
  const { omega, critical_directive, networks = { allowed: [], forbidden: [] }, ...others } = entry.context;
  const facts = Object.entries(others).map(
    ([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const words = redactAll({
    description: entry.description,
    directive: critical_directive?.trim(),
    facts: facts.join('\n') || undefined,
  });
  return {
    name,
    ...words,
    paths: entry.paths.map(folderOf),
    omega: !!(omega || entry.omega),
    networks,
    colour: entry.statusline?.bg_rgb,
    icon: entry.statusline?.icon,
  };
}

export function settingsOf({ qdrant, auto_context, ...file }: ConfigFile): Config {
  const { warning = DEFAULTS.warn.warning, critical = DEFAULTS.warn.critical } = auto_context?.thresholds ?? {};
  // sentence-transformers' names, as contexts-mcp has them, stand for their ONNX builds.
  const model = file.embedding.url
    ? file.embedding.model
    : file.embedding.model.replace(/^(?:sentence-transformers\/)?(?=[^/]+$)/, 'Xenova/');
  return {
    ...file,
    exclude: file.exclude.map(folderOf),
    warn: { ...DEFAULTS.warn, warning, critical, ...file.warn },
    embedding: { ...file.embedding, model },
    environments: Object.entries(file.environments).map(rulesOf),
  };
}
