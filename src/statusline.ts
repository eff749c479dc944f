import { existsSync, fstatSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from './config/settings.ts';
import { findEnvironment } from './environments/choose.ts';
import { bar, type Gauge, newGauge, percentOf } from './gauge/gauge.ts';
import { openHome } from './home.ts';
import { dataFolder } from './paths.ts';
import { limitOf } from './sessions/limit.ts';
import { ago } from './text/time.ts';
import { type Fields, fields, inputTokens, number, string } from './transcript/fields.ts';
import { parseLine } from './transcript/lines.ts';

/** Holds the status line that the user had before ours. */
export const formerStatusLine = (folder: string): string => join(folder, 'statusline.json');

const paint = (code: string, text: string): string =>
  process.env.NO_COLOR || !code ? text : `\u001b[${code}m${text}\u001b[0m`;

function badge({ name, icon, colour = '' }: Environment): string {
  const [red = 0, green = 0, blue = 0] = colour.split(';').map(Number);
  const ink = 0.3 * red + 0.59 * green + 0.11 * blue > 150 ? 30 : 97;
  const label = icon ? `${icon} ${name}` : name;
  return colour ? paint(`48;2;${colour};${ink}`, ` ${label} `) : paint('1', label);
}

async function ownLine(input: Fields): Promise<string> {
  const { db, config } = await openHome({ patience: 200 });
  const sql = `SELECT gauge, (SELECT max(at) FROM saves WHERE session = ? AND +kind = 'save') AS savedAt,
    (SELECT environment FROM terminals WHERE session = ? ORDER BY seen_at DESC) AS environment FROM (SELECT 1) LEFT JOIN sessions ON id = ?`;
  const id = string(input.session_id);
  const row = db.get<{ gauge: string | null; savedAt: number | null; environment: string | null }>(sql, id, id, id);
  const stored: Gauge = row?.gauge ? JSON.parse(row.gauge) : newGauge();
  const context = fields(input.context_window);
  const usage = fields(context.current_usage);
  const live = inputTokens(usage) + number(usage.output_tokens);
  const gauge = {
    ...stored,
    tokens: live || stored.tokens,
    model: string(fields(input.model).id) || stored.model,
    window: number(context.context_window_size) || stored.window,
  };
  const percent = percentOf(gauge, limitOf({ gauge, worktree: string(fields(input.workspace).project_dir) }));
  const colour = percent >= config.warn.critical ? '31' : percent >= config.warn.warning ? '33' : '';
  const environment = findEnvironment(config, row?.environment);
  const saved = !row?.gauge ? 'not recorded' : row.savedAt ? `saved ${ago(row.savedAt)}` : 'no /ss yet';
  return [environment && badge(environment), paint(colour, `${bar(percent, 8)} ${percent}% to compaction`), saved]
    .filter(Boolean)
    .join(' · ');
}

function formerLine(input: Buffer): string {
  const file = formerStatusLine(dataFolder());
  const command = existsSync(file) && string(parseLine(readFileSync(file))?.command);
  if (!command) return '';
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  return (
    spawnSync(command, { shell: true, input, encoding: 'utf8', timeout: 5_000, windowsHide: true }).stdout?.trimEnd() ??
    ''
  );
}

/** The client's status line: the user's own first, if they had one, then ours. */
export async function main(): Promise<void> {
  const input = fstatSync(0).isCharacterDevice() ? Buffer.alloc(0) : readFileSync(0);
  const own =
    process.env.LEFTOFF_DISABLE === '1'
      ? 'leftoff off'
      : await ownLine(parseLine(input) ?? {}).catch(() => 'leftoff is not recording: run leftoff doctor');
  writeSync(1, `${[formerLine(input), own].filter(Boolean).join('\n')}\n`);
}
