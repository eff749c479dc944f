import { redact } from '../store/redact.ts';
import { clip } from '../text/clip.ts';

// A transcript is someone else's format and changes without notice, so every field is read as unknown.
export type Fields = Record<string, unknown>;

export const MAX_MESSAGE = 100_000;
/** Enough text past a cut for the redactor to see the whole of a secret that straddles it. */
const MARGIN = 4_000;

export const string = (value: unknown): string => (typeof value === 'string' ? value : '');
export const number = (value: unknown): number => (typeof value === 'number' && Number.isFinite(value) ? value : 0);
export const fields = (value: unknown): Fields => (value && typeof value === 'object' ? (value as Fields) : {});
export const list = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fields) : []);
export const time = (value: unknown): number | undefined => Date.parse(string(value)) || undefined;

/** The only way for a transcript's text to become an event's: redacted first, then cut. */
export const kept = (value: unknown, limit: number = MAX_MESSAGE): string =>
  clip(redact(string(value).slice(0, limit + MARGIN)).trim(), limit);

/** The text of a message's content, whether that is a string or blocks. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  const texts = list(content).map((block) => string(block.text));
  return texts.filter(Boolean).join('\n');
}

/** The tokens that a request put in, by the API's `usage`. */
export const inputTokens = (usage: Fields): number =>
  number(usage.input_tokens) + number(usage.cache_creation_input_tokens) + number(usage.cache_read_input_tokens);
