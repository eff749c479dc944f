import { frame } from '../handoff/render.ts';
import { ownSentences, PASTED } from '../handoff/sentences.ts';
import type { Home } from '../home.ts';
import { BACKGROUND, memoriesHere, memoryLine } from '../memories/digest.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import type { Db } from '../store/driver.ts';
import { STANDING } from '../store/sessions.ts';
import { gist } from '../text/clip.ts';
import { ago } from '../text/time.ts';
import { ownWords } from '../transcript/prompts.ts';
import { handleOf, hitOf } from './hits.ts';
import { isCjk, quoted, stemsOf, termsOf, wordsOf } from './terms.ts';

export type Pointer = { id: string; line: string };

const MAX_POINTERS = 3;
/** In a longer prompt no one sentence is the subject. */
const MAX_SENTENCES = 2;
const MAX_NAMES = 3;
const SCANNED = 200;
/** Something that more sessions than this speak of is the project's everyday language. */
const FEW = 3;
/** Such a sentence is about what is on the screen. */
const REFERS_BACK = /\b(?:this|these|those|it|them|above)\b/i;
/** camelCase, snake_case, a ticket or a long flag. */
const NAME =
  /(?<![\w/.-])(?:[a-z]{2,30}(?:[A-Z][a-z]{1,30}){2,6}|[A-Za-z]{2,30}(?:_[A-Za-z]{2,30}){2,6}|[A-Z]{2,10}-\d{2,6}|--[a-z]{1,20}(?:-[a-z]{1,20}){2,5})(?![\w/-]|\.\w)/g;

/** Gotchas whose words the prompt shares: a third of them, and at least two. */
function gotchas(home: Home, view: Viewpoint, prompt: string): Pointer[] {
  const known = memoriesHere(
    home,
    view,
    `AND kind = 'gotcha' AND importance > ${BACKGROUND} ORDER BY importance DESC, created_at DESC LIMIT 200`,
  );
  const asked = known.length ? [...stemsOf(prompt)] : [];
  return known.flatMap((memory) => {
    const lower = memory.content.toLowerCase();
    if (asked.filter((stem) => lower.includes(stem)).length < 2) return [];
    const stems = stemsOf(memory.content.slice(0, 300));
    const shared = asked.filter((stem) => stems.has(stem)).length;
    return shared >= Math.max(2, Math.min(4, stems.size / 3)) ? { id: memory.id, line: memoryLine(memory) } : [];
  });
}

/** `discussed` counts the passages of dialogue. */
type Holder = { id: string; passage: number; discussed: number };

/** The project's sessions with a passage that matches, newest first. Only the latest matches are looked at, so that the cost is bounded. */
function holders(db: Db, view: Viewpoint, expression: string): Holder[] {
  const sql = `SELECT sessions.id, max(passages.key) AS passage, sum(kind = 'talk') AS discussed
    FROM (SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY rowid DESC LIMIT ${SCANNED}) AS found
    CROSS JOIN passages ON passages.key = found.rowid CROSS JOIN sessions ON sessions.key = passages.session
    WHERE project = ? AND (environment IS ? OR environment IS NULL) AND standing > ${STANDING.empty} GROUP BY sessions.key ORDER BY count(*) DESC, passage DESC`;
  return db.all<Holder>(sql, expression, view.project?.key, view.environment);
}

/** The session that has most to say of `expression`, if few have anything and the asking one is not among them. */
function fewHolders(db: Db, view: Viewpoint, expression: string, terms: string[], discussed = 0): Pointer[] {
  const found = holders(db, view, expression);
  if (found.length > FEW || found.some(({ id }) => id === view.session)) return [];
  return found
    .filter((holder) => holder.discussed >= discussed)
    .slice(0, 1)
    .flatMap(({ id, passage }) => {
      const hit = hitOf(db, passage, 0, terms);
      return hit
        ? { id, line: `- ${handleOf(hit)} "${hit.title}", ${ago(Date.parse(hit.date))}: ${gist(hit.snippet, 160)}` }
        : [];
    });
}

/** All the words of a sentence in one passage, of which one is rare. A lone word counts if it looks like a name. */
function bySentence(db: Db, view: Viewpoint, sentence: string): Pointer[] {
  const terms = termsOf(sentence).filter((term) => !isCjk(term) || sentence.length < 20);
  const isName = /^\S*(?:\w[_/.-]\w|[a-z]\d|[a-z]{14})\S*$/i.test(sentence);
  if (REFERS_BACK.test(sentence) || !terms.length || terms.length > 12 || (terms.length < 3 && !isName)) return [];
  const pointers = fewHolders(db, view, terms.map(quoted).join(' AND '), terms);
  const isRare = (term: string): boolean => holders(db, view, quoted(term)).length <= FEW;
  const isVerbatim = (): boolean =>
    terms.length > 1 && holders(db, view, `"${wordsOf(sentence).join(' ')}"`).length > 0;
  return pointers.length && (terms.some(isRare) || isVerbatim()) ? pointers : [];
}

/** A name that another session did more than mention. */
const byName = (db: Db, view: Viewpoint, name: string): Pointer[] =>
  fewHolders(db, view, `"${wordsOf(name).join(' ')}"`, termsOf(name), 2);

/** At most three pointers to what a typed prompt strongly matches and `inContext` lacks. By keyword, and usually none. */
export function pointersFor(home: Home, view: Viewpoint, rawPrompt: string, inContext: string[]): Pointer[] {
  const prompt = rawPrompt.startsWith('/') ? '' : ownWords(rawPrompt.slice(0, 2_000));
  if (!prompt) return [];
  const sentences = ownSentences(prompt).filter((sentence) => sentence !== PASTED);
  const names = [...new Set(sentences.join(' ').match(NAME))].slice(0, MAX_NAMES);
  const all = [
    ...gotchas(home, view, prompt),
    ...(sentences.length > MAX_SENTENCES ? [] : sentences).flatMap((sentence) => bySentence(home.db, view, sentence)),
    ...names.flatMap((name) => byName(home.db, view, name)),
  ];
  return [...new Map(all.map((pointer) => [pointer.id, pointer])).values()]
    .filter(({ id }) => !inContext.includes(id))
    .slice(0, MAX_POINTERS);
}

export const pointersText = (pointers: Pointer[]): string =>
  frame(
    [
      'This may bear on the prompt. If it does, recall with `open` set to its id gives more.',
      ...pointers.map(({ line }) => line),
    ].join('\n'),
  );
