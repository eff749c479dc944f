import type { Tiktoken } from 'tiktoken';
import { fields, list, string, textOf } from './fields.ts';
import { withFile } from './files.ts';
import { parseLine, readLines } from './lines.ts';

export type Share = { what: string; tokens: number };

/** tiktoken takes quadratic time on a long run of one character, so it is fed slices. */
const SLICE = 500;
/** It counts OpenAI's tokens. Claude's come to about this many for each. */
const CLAUDE_PER_TOKEN = 1.35;

/** The texts in the context since the last compaction, by what they are. */
function textsIn(transcript: string): Map<string, string[]> {
  const texts = new Map<string, string[]>();
  const tools = new Map<unknown, string>();
  const add = (what: string, text: string): unknown => texts.get(what)?.push(text) ?? texts.set(what, [text]);
  withFile(transcript, (fd, size) => {
    for (const line of readLines(fd, size)) {
      const record = parseLine(line);
      if (record?.subtype === 'compact_boundary') texts.clear();
      if (!record || record.isSidechain || (record.type !== 'user' && record.type !== 'assistant')) continue;
      const { content } = fields(record.message);
      const speaker =
        record.type === 'assistant'
          ? 'Replies'
          : record.isCompactSummary
            ? 'Compaction summary'
            : record.isMeta
              ? 'Skills and commands'
              : 'Your messages';
      add(speaker, textOf(content));
      for (const block of list(content)) {
        if (block.type === 'thinking') add('Thinking', string(block.thinking));
        if (block.type === 'tool_result')
          add(`${tools.get(block.tool_use_id) ?? 'Tool'} results`, textOf(block.content));
        if (block.type !== 'tool_use') continue;
        tools.set(block.id, string(block.name).split('__').at(-1) ?? '');
        add(`${tools.get(block.id)} calls`, JSON.stringify(block.input ?? ''));
      }
    }
  });
  return texts;
}

let encoder: Tiktoken | undefined;

/** An estimate of a text's tokens. Too slow for a hook. */
export function countTokens(text: string): number {
  encoder ??= (require('tiktoken') as typeof import('tiktoken')).get_encoding('cl100k_base');
  let tokens = 0;
  for (let at = 0; at < text.length; at += SLICE) tokens += encoder.encode_ordinary(text.slice(at, at + SLICE)).length;
  return Math.round(tokens * CLAUDE_PER_TOKEN);
}

/** An estimate of what fills a context of `total` tokens, largest first. */
export function fillingOf(transcript: string, total: number): Share[] {
  const counted = [...textsIn(transcript)].map(([what, texts]) => ({
    what,
    tokens: countTokens(texts.join('\n').trim()),
  }));
  const sum = counted.reduce((all, { tokens }) => all + tokens, 0);
  const scale = total && sum > total ? total / sum : 1;
  const rest = { what: 'System prompt, tools and other', tokens: total - sum };
  const shares = [...counted, rest].map(({ what, tokens }) => ({ what, tokens: Math.round(tokens * scale) }));
  return shares.filter(({ tokens }) => tokens > 0).sort((a, b) => b.tokens - a.tokens);
}
