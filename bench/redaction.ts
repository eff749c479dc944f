import { readFileSync } from 'node:fs';
import { findSources } from '../src/exchange/discover.ts';
import { mapStrings, redact } from '../src/store/redact.ts';
import { parseLine } from '../src/transcript/lines.ts';
import { SECRETS } from '../test/support/secrets.ts';
import type { Row } from './measure.ts';

const HARMLESS = {
  'commit hashes': /\b[0-9a-f]{40}\b/g,
  UUIDs: /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g,
  paths: /(?<![\w.-])(?:[\w.-]{1,60}\/){2,20}[\w.-]{1,60}/g,
  'lines of text and code': /^.*\S.*$/gm,
};

const share = (what: string, part: number, whole: number): Row => ({
  what,
  measured: `${((100 * part) / whole).toFixed(3)}% (${part} of ${whole})`,
  target: '',
});

/** Over the distinct texts of every message, tool call and result. */
export function redactionRows(folder: string): Row[] {
  const texts = new Set<string>();
  for (const { path } of findSources([folder]).filter((source) => source.path.endsWith('.jsonl'))) {
    for (const line of readFileSync(path, 'utf8').split('\n'))
      mapStrings(parseLine(line)?.message, (text) => (texts.add(text) ? text : text));
  }
  const pairs = [...texts].map((text) => [text, redact(text)] as const);
  const intact = Object.entries(HARMLESS).map(([what, pattern]) => {
    const found = pairs.flatMap(([text, clean]) =>
      (text.match(pattern) ?? []).map((item) => text === clean || clean.includes(item)),
    );
    return share(`Intact after redaction: ${what}`, found.filter(Boolean).length, found.length);
  });
  return [
    share(
      'Kinds of made-up secret removed',
      SECRETS.filter(({ text, secret }) => !redact(text).includes(secret)).length,
      SECRETS.length,
    ),
    ...intact,
  ];
}
