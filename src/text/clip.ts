/** Kana, Han and Hangul, as a character class body. */
export const CJK = '\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af';
const WIDE = new RegExp(`[${CJK}]`, 'g');
const LAST_BREAK = new RegExp(`^[^]*(?:\\s|[${CJK}、。，])`);

export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** At most `limit` characters, cut between words where there are any, and marked with an ellipsis. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, Math.max(0, limit - 1));
  const words = LAST_BREAK.exec(head)?.[0] ?? '';
  return `${(words.length > limit / 3 ? words : head.replace(/[\ud800-\udbff]$/, '')).trimEnd()}…`;
}

export const gist = (text: string, limit: number): string => clip(oneLine(text.slice(0, limit * 4)), limit);

/** Length in Latin characters' worth of meaning: one Chinese or Japanese character says about as much as three. */
export const heft = (text: string): number => text.length + 2 * (text.match(WIDE)?.length ?? 0);

/** A rough count for places that cannot afford a tokenizer. */
export const estimateTokens = (text: string): number => Math.round(heft(text) / 3.2);
