import { CJK } from '../text/clip.ts';

// FTS5's tokenizer neither splits camelCase nor finds the words in Chinese and Japanese, so both sides do it here.
const CJK_RUN = new RegExp(`[${CJK}]+`, 'g');
const HUMP = /(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g;
const HUMPED_WORD = /\b(?=[A-Za-z0-9]{0,60}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))[A-Za-z0-9]{3,64}(?![A-Za-z0-9])/g;
/** Anything but ASCII punctuation and the punctuation blocks. A Unicode property class would cost a hook 2 ms to compile. */
const WORD = /[A-Za-z0-9\u00c0-\u1fff\u3040-\ud7af\uf900-\ufdff]+/g;
const MAX_TERMS = 32;

const STOP_WORDS = new Set(
  `a about after again all also am an and any anywhere are as at be been before being but by can could d did didn didnt do does doesn doing
  don dont for from had has have having he her here him his how i if in into is isn it its just ll m many me much my no not of on once or
  our ours please re s she should so some t than that the their them then there these they this those to too us ve very was we were what
  when where which while who whom why will with would you your`.split(/\s+/),
);

function bigrams(run: string): string[] {
  return run.length < 2 ? [run] : Array.from({ length: run.length - 1 }, (_, index) => run.slice(index, index + 2));
}

/** Text as the index takes it: identifiers whole and by their words, and CJK as overlapping pairs. */
export const indexedWords = (text: string): string =>
  text
    .replaceAll('_', ' ')
    .replace(HUMPED_WORD, (word) => `${word} ${word.replace(HUMP, ' ')}`)
    .replace(CJK_RUN, (run) => ` ${bigrams(run).join(' ')} `);

/** The words of a query in order, with no character that means anything to FTS5. */
export const wordsOf = (query: string, limit = 2_000): string[] =>
  indexedWords(query.slice(0, limit).normalize('NFC')).toLowerCase().match(WORD) ?? [];

export const isStopWord = (word: string): boolean => STOP_WORDS.has(word);

/** The distinct words worth looking for. A query made only of stop words keeps them. */
export function termsOf(query: string): string[] {
  const words = [...new Set(wordsOf(query))];
  const telling = words.filter((word) => !isStopWord(word));
  return (telling.length ? telling : words).slice(0, MAX_TERMS);
}

export const isCjk = (term: string): boolean => term.search(CJK_RUN) === 0;

/** A term as FTS5 query syntax. A lone CJK character is looked for at the start of pairs. */
export const quoted = (term: string): string => `"${term}"${term.length === 1 && isCjk(term) ? '*' : ''}`;

/** A rough stemming, for comparing two short texts without the index. */
export const stemOf = (word: string): string =>
  /\d/.test(word) ? word : word.replace(/(?<=...)(?:ing|ed|es|e|s)$/, '').slice(0, 7);
export const stemsOf = (text: string): Set<string> => new Set(termsOf(text).map(stemOf));
