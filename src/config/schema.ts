import * as z from 'zod';
import { expandHome } from '../paths.ts';
import { type Config, DEFAULTS } from './settings.ts';

const percent = z.number().min(1).max(100);
const folder = z.string().regex(/^(?:~|[\\/]|[A-Za-z]:)/, 'must be an absolute path, or start with ~');
const folders = z.array(folder).default([]);

/** `config.yaml` as people write it. */
export const configFile = z.strictObject({
  hydrate: z.enum(['auto', 'full', 'pointer', 'off']).default(DEFAULTS.hydrate).describe('What a new session is given'),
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
});

export type ConfigFile = z.output<typeof configFile>;

export function settingsOf(file: ConfigFile): Config {
  return {
    hydrate: file.hydrate,
    decay_days: file.decay_days,
    recall_on_prompt: file.recall_on_prompt,
    pointer_after_days: file.pointer_after_days,
    exclude: file.exclude.map((path) => expandHome(path.replace(/[\\/]\*{1,2}$/, ''))),
    warn: { ...DEFAULTS.warn, ...file.warn },
    embedding: file.embedding,
  };
}
