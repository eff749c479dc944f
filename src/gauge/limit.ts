import type { Gauge } from './gauge.ts';

/** The client's settings that bear on compaction. */
export type ClientSettings = {
  autoCompactEnabled?: boolean;
  autoCompactWindow?: number;
  modelSettings?: Record<string, { autoCompactWindow?: number | 'auto' }>;
};

const [SMALL, LARGE] = [200_000, 1_000_000];
/** Current models report a million tokens, and compact as if they had this many. */
const TUNED_WINDOW = 400_000;
/** The client compacts this far below its compaction window, of which `REPLY_ROOM` is kept for the summary. */
const RESERVE = 33_000;
const REPLY_ROOM = 20_000;

const isOn = (value: string | undefined): boolean => /^(?:1|true|yes|on)$/i.test(value ?? '');

/** 4.5 for `claude-sonnet-4-5-20250929`. A model that we do not know counts as new, as it does for the client. */
function generationOf(model = ''): number {
  const [, major, minor = '0'] = /claude-(?:[a-z]+-)?(\d)(?:-(\d)(?!\d))?/.exec(model) ?? [];
  return major ? Number(`${major}.${minor}`) : Number.POSITIVE_INFINITY;
}

function windowOf(gauge: Gauge, env: NodeJS.ProcessEnv): number {
  const stated = gauge.window || Number(env.CLAUDE_CODE_MAX_CONTEXT_TOKENS);
  if (stated) return stated;
  if (gauge.peak > SMALL) return LARGE;
  if (isOn(env.CLAUDE_CODE_DISABLE_1M_CONTEXT)) return SMALL;
  return gauge.model?.includes('[1m]') || generationOf(gauge.model) >= 5 ? LARGE : SMALL;
}

/** `files` is in order of precedence. Within one, a model's own setting replaces the general one. */
function configuredWindow(files: ClientSettings[], model = ''): number | undefined {
  for (const file of files) {
    const own = Object.entries(file.modelSettings ?? {}).find(([name]) => model.includes(name))?.[1]?.autoCompactWindow;
    const value = own ?? file.autoCompactWindow;
    if (value) return Number(value) || undefined;
  }
  return undefined;
}

/** The number of tokens at which the client will compact; the window itself when it never will. */
export function compactionPoint(gauge: Gauge, env: NodeJS.ProcessEnv, files: ClientSettings[]): number {
  const window = windowOf(gauge, env);
  const enabled = files.find((file) => file.autoCompactEnabled !== undefined)?.autoCompactEnabled ?? true;
  if (!enabled || isOn(env.DISABLE_AUTO_COMPACT) || isOn(env.DISABLE_COMPACT)) return window;
  const percent = Number(env.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE);
  const chosen = Number(env.CLAUDE_CODE_AUTO_COMPACT_WINDOW) || configuredWindow(files, gauge.model);
  // Use beyond the tuned window shows that it does not apply to this account.
  const isTuned = !percent && generationOf(gauge.model) >= 5.5 && gauge.peak <= TUNED_WINDOW + RESERVE;
  const effective = Math.min(window, chosen || (isTuned ? TUNED_WINDOW : window));
  const point = Math.max(effective - RESERVE, effective / 2);
  return Math.round(percent > 0 ? Math.min(point, ((effective - REPLY_ROOM) * percent) / 100) : point);
}
