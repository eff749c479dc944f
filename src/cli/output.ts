import { stripVTControlCharacters, styleText } from 'node:util';
import { Presets, SingleBar } from 'cli-progress';
import stringWidth from 'string-width';

type Style = Parameters<typeof styleText>[0];

const hasColour = (): boolean => process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';

/** Stored text cannot move the cursor, retitle the window or reorder a line. */
export const harmless = (text: string): string =>
  stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '');

export const styled = (style: Style, text: string): string =>
  hasColour() ? styleText(style, harmless(text)) : harmless(text);

/** For lines whose parts have each been through `styled`. */
export const printStyled = (line: string): unknown => process.stdout.write(`${line}\n`);
export const print = (text: string): unknown => printStyled(harmless(text));
export const tell = (text: string): unknown => process.stderr.write(`${harmless(text)}\n`);

export function printJson(value: unknown, indent = 2): void {
  // JSON.stringify escapes the low control characters, but not the high ones.
  printStyled(
    JSON.stringify(value, null, indent).replace(
      /[\u007f-\u009f]/g,
      (char) => `\\u00${char.charCodeAt(0).toString(16)}`,
    ),
  );
}

export function shorten(text: string, width: number): string {
  const flat = harmless(text).replace(/\s+/g, ' ');
  if (stringWidth(flat) <= width) return flat;
  const chars = [...flat].slice(0, width);
  while (chars.length && stringWidth(chars.join('')) > width - 1) chars.pop();
  return `${chars.join('')}…`;
}

export const terminalWidth = (): number => (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;

/** Aligned columns. On a terminal, the widest give way until the table fits. */
export function tableLines(heads: string[], rows: string[][]): string[] {
  const cells = [heads, ...rows].map((row) => row.map((cell) => shorten(cell, 200)));
  const widths = heads.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), 0),
  );
  const spare = (): number => terminalWidth() - widths.reduce((sum, width) => sum + width + 2, -2);
  while (spare() < 0 && Math.max(...widths) > 8) widths[widths.indexOf(Math.max(...widths))] = Math.max(...widths) - 1;
  return cells.map((row, index) => {
    const padded = row.map((cell, column) => {
      const text = shorten(cell, widths[column] as number);
      return text + ' '.repeat((widths[column] as number) - stringWidth(text));
    });
    const [first = '', ...rest] = padded;
    return index
      ? `${styled('cyan', first)}  ${rest.join('  ')}`.trimEnd()
      : styled('dim', padded.join('  ').trimEnd());
  });
}

export const printTable = (heads: string[], rows: string[][]): unknown =>
  printStyled(tableLines(heads, rows).join('\n'));

/** A bar on stderr. Where that is no terminal, a line every few seconds. */
export async function withProgress<Result>(
  label: string,
  total: number,
  work: (update: (done: number) => void) => Promise<Result>,
): Promise<Result> {
  const format = `${label} {bar} {percentage}%`;
  const bar = new SingleBar(
    { format, barsize: 30, clearOnComplete: true, noTTYOutput: true, notTTYSchedule: 5_000, linewrap: true },
    Presets.shades_classic,
  );
  if (total) bar.start(total, 0);
  try {
    return await work((done) => bar.update(Math.min(done, total)));
  } finally {
    bar.stop();
  }
}
