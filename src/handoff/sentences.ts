import { CJK, clip, gist, oneLine } from '../text/clip.ts';

const MAX_SENTENCE = 420;
const MAX_READ = 6_000;
const BOUNDARY = /(?<=[^\d\s.][.!?])(?<!\b(?:e\.g|i\.e|vs|etc)\.) (?=[A-Z`"(])|(?<=[。！？])(?![」）])/;
const FENCE = /```[^\n`]*\n?([\s\S]*?)(?:```|$)/g;
const PROSE = new RegExp(`[A-Za-z\\u00c0-\\u052f\\u0590-\\u0e7f${CJK} ,.'?!，。、]`, 'g');
/** Timestamps, log tags, stack frames, prompts, diffs and box drawing. */
const MACHINE =
  /^\s*(?:\[[^\]]{1,40}\]|\d{4}-\d\d-\d\d[T ]\d|\d\d:\d\d:\d\d|at \S+(?: \(|:\d|\s*$)|exit (?:status|code) \d|\d{4}\/\d\d\/\d\d \d|File "|[{}\]$❯➜│├└┌⎿●⏺]|"[\w-]+":|[+-]{3} |@@|\S+:\d+(?::\d+)?[: ]|[\w.]*(?:Error|Exception)\b.{0,12}:|(?:error|fatal|warning|remote|hint|panic|npm ERR!|INFO|DEBUG|WARN|ERROR|FAIL)\b[: ])/;
/** Where a log starts on the same line as the words that introduce it. */
const PASTE_START = /(?<=[.:?!]) +(?=\[[A-Za-z][\w -]{1,30}\] |\d{4}-\d\d-\d\d[T ]\d\d:)/;

const split = (line: string): string[] =>
  line
    .split(BOUNDARY)
    .map((sentence) => clip(sentence.trim(), MAX_SENTENCE))
    .filter(Boolean);

/** The two ends of a very long message. */
function readable(text: string): string {
  if (text.length <= MAX_READ) return text;
  const tail = text.slice(-MAX_READ / 4);
  return `${clip(text, MAX_READ)}\n${tail.slice(tail.search(/\n|$/))}`;
}

/** Markdown as whole sentences. A heading or a lead-in stays with what it introduces; long code is left out. */
export function sentencesOf(markdown: string): string[] {
  const prose = readable(markdown).replace(FENCE, (_, code: string) =>
    code.length > 160 ? '\n[code]\n' : `\n\`${oneLine(code)}\`\n`,
  );
  const sentences: string[] = [];
  let leadIn = '';
  for (const raw of prose.split('\n')) {
    if (/^[\s|:=*_─`-]*$/.test(raw)) continue;
    const isHeading = /^\s*(?:#{1,6} |\*\*[^*]{1,60}\*\*:?\s*$)/.test(raw);
    let line = oneLine(raw.replace(/^\s*(?:#{1,6} |[-*•>] |\| )|\*\*|\|\s*$/g, ''));
    if (line === '[code]') {
      if (leadIn.length > 40) sentences.push(`${leadIn}[code]`);
      leadIn = '';
    } else if (line.length < 100 && leadIn.length < 100 && (isHeading || /[:：]$/.test(line)))
      leadIn += `${line.replace(/[:：.]$/, '')}: `;
    else {
      if (/^\s*(?:[-*•|]|\d+\.) /.test(raw) && !/[.!?:;。！？：]$/.test(line)) line += ';';
      const [first = '', ...rest] = split(line);
      sentences.push(leadIn + first, ...rest);
      leadIn = '';
    }
  }
  return leadIn ? [...sentences, leadIn.trim()] : sentences;
}

const hasFewLetters = (line: string): boolean =>
  line.length > 12 && line.replace(/https?:\/\/\S+|`[^`]*`|@\S+/g, 'a').replace(PROSE, '').length / line.length > 0.3;

/** Which lines look like a program's: by their form, or by a prefix that many of them share. */
function machineLines(lines: string[]): boolean[] {
  const prefixes = lines.map((line) => /^\s*[a-z][\w-]{1,20}:/.exec(line)?.[0]);
  const uses = new Map<string | undefined, number>();
  for (const prefix of prefixes) uses.set(prefix, (uses.get(prefix) ?? 0) + 1);
  const isList = (line: string): boolean => /^\s*(?:[-*]|\d+[.)]) /.test(line);
  return lines.map(
    (line, index) =>
      MACHINE.test(line) ||
      (hasFewLetters(line) && !isList(line)) ||
      (!!prefixes[index] && (uses.get(prefixes[index]) as number) > 2),
  );
}

export const PASTED = '[pasted text]';
const QUOTED = '[pasted: ';

/** A fenced block of prose, such as a review comment, can be the whole of a request. */
function unfence(block: string, withProse: boolean): string {
  if (block.length <= 160) return ` \`${oneLine(block)}\` `;
  const pasted = machineLines(block.split('\n').filter((line) => line.trim()));
  const isProse = withProse && /[a-z]{2}\. [A-Z]|。/.test(block) && pasted.filter(Boolean).length < pasted.length / 2;
  return `\n\n${isProse ? `${QUOTED}${gist(block, 900)}]` : PASTED}\n\n`;
}

/** A user's message as sentences, with each run of pasted logs or code replaced by a mark. */
export function ownSentences(message: string, withPastedProse = false): string[] {
  if (message.length <= 200 && !message.includes('\n')) return split(oneLine(message));
  const unfenced = readable(message).replace(FENCE, (_, block: string) => unfence(block, withPastedProse));
  const sentences: string[] = [];
  for (const paragraph of unfenced.replace(PASTE_START, '\n').split(/\n\s*\n/)) {
    if (paragraph.startsWith(QUOTED)) {
      sentences.push(gist(paragraph, 1_000));
      continue;
    }
    const lines = paragraph.split('\n').filter((line) => line.trim());
    const pasted = machineLines(lines);
    // A log has lines that look like prose, so inside one only the lines at its edges can be the user's.
    const isLog = pasted.filter(Boolean).length >= 2;
    const [from, to] = [pasted.indexOf(true), pasted.lastIndexOf(true)];
    lines.forEach((line, index) => {
      const isInLog = index >= from && (index <= to || index < lines.length - 1);
      const drop =
        line === PASTED || (isLog ? isInLog : pasted[index] && (line.length > 200 || sentences.at(-1) === PASTED));
      if (!drop) sentences.push(...split(oneLine(line)));
      else if (sentences.at(-1) !== PASTED) sentences.push(PASTED);
    });
  }
  return sentences;
}
