import { gist, heft } from '../text/clip.ts';
import type { Numbered } from '../transcript/events.ts';
import { ownSentences, sentencesOf } from './sentences.ts';
import { STANDS_ALONE } from './state.ts';

/** One message, with what each of its sentences is worth to someone taking over. */
export type Message = { label: string; sentences: string[]; worth: number[] };

const MAX_REPLIES = 40;
const MAX_REQUESTS = 40;
/** Worth at which a sentence goes in ahead of everything else. */
const ESSENTIAL = 100;
const ACTIONS = new Set(['tool', 'run', 'edit', 'todos', 'todo']);

type Place = {
  /** How many of the user's turns came after it. */
  age: number;
  /** How many replies came after it. */
  replies: number;
  /** How much of it still matters: less if it precedes a save, or a commit that closed the matter. */
  weight: number;
};

/** Sentences lose worth with their distance from the start of the message; `reach` is where it has halved. */
function fading(sentences: string[], top: number, reach: number): number[] {
  let offset = 0;
  return sentences.map((sentence) => {
    const worth = top / (1 + offset / reach);
    offset += sentence.length;
    return worth;
  });
}

function request(
  event: Extract<Numbered, { kind: 'said' }>,
  place: Place,
  isFirst: boolean,
  isLatest: boolean,
): Message {
  const sentences = ownSentences(event.text);
  const labels = {
    typed: 'User',
    'mid-turn': 'User, in mid-turn',
    rejection: 'User, rejecting a tool call',
    answer: `User, asked "${gist(event.question ?? '', 200)}"`,
  };
  const isBare = event.how === 'typed' && heft(event.text) < STANDS_ALONE / 2;
  const top = Math.max(isFirst ? 1.5 : 0, (isBare ? 0.8 : 2.2) / (1 + place.age / 5));
  const worth = fading(sentences, top, 400);
  // People put the question after what they paste.
  const last = worth.length - 1;
  if (last > 0) worth[last] = Math.max(worth[last] as number, top * 0.6);
  if (isLatest)
    fading(sentences, 1, 500).forEach((share, index) => {
      if (share > 0.5 || index === last) worth[index] = ESSENTIAL + share;
    });
  return { label: labels[event.how], sentences, worth };
}

function reply(
  text: string,
  place: Place,
  closesTurn: boolean,
  answer: string | undefined,
  isAnswerLatest: boolean,
): Message {
  const sentences = sentencesOf(text);
  // Short remarks between tool calls only announce the next call.
  const substance = Math.min(1, 0.25 + heft(text) / 400);
  const top = closesTurn
    ? 1.6 / (1 + place.age / 1.2)
    : (1.1 * substance) / (1 + place.age / 1.2) / (1 + place.replies / 25);
  const worth = fading(
    sentences,
    (place.replies < 2 ? Math.max(top, 1.3) : top) * place.weight,
    place.replies === 0 ? 1_200 : 500,
  );
  const last = worth.length - 1;
  if (last < 0) return { label: 'Assistant', sentences, worth };
  if (place.replies === 0) {
    worth[last] = Math.max(worth[last] as number, 1.5);
    worth[0] = ESSENTIAL - 1;
  }
  if (answer !== undefined && heft(answer) < STANDS_ALONE) {
    const asked = sentences.findLastIndex((sentence) => /[?？]/.test(sentence));
    const bound = isAnswerLatest ? ESSENTIAL : (asked < 0 ? 0 : 2.2) / (1 + (place.age - 1) / 5);
    const option = /^\w(?=\W|$)/.exec(answer)?.[0];
    const chosen = option
      ? sentences.findLastIndex((sentence) => new RegExp(`(?:^|: )(?:Option )?\\(?${option}[.):]`, 'i').test(sentence))
      : -1;
    for (const index of [asked < 0 ? last : asked, chosen])
      if (index >= 0) worth[index] = Math.max(worth[index] as number, bound);
  }
  return { label: 'Assistant', sentences, worth };
}

function plan(text: string, place: Place, isCarriedOut: boolean): Message {
  const [heading = '', ...body] = text.split('\n');
  const sentences = [
    `${gist(heading.replace(/^#+\s*/, ''), 200).replace(/[.。]$/, '')}.`,
    ...(isCarriedOut ? [] : sentencesOf(body.join('\n'))),
  ];
  const worth = fading(sentences, 1.6 / (1 + place.age / 3), 400);
  worth[0] = place.age === 0 ? ESSENTIAL : 2;
  return { label: isCarriedOut ? 'Approved plan, since committed' : 'Approved plan', sentences, worth };
}

/** The conversation, oldest first. `savedAt` is when the assistant last summarised it. */
export function dialogueOf(events: Numbered[], savedAt = 0): Message[] {
  const messages: Message[] = [];
  const first = events.find((event) => event.kind === 'said' && heft(event.text) >= STANDS_ALONE);
  let [age, replies, requests, commits] = [0, 0, 0, 0];
  let [closesTurn, planSeen] = [true, false];
  let answer: string | undefined;
  for (let index = events.length - 1; index >= 0; index--) {
    const event = events[index] as Numbered;
    const place = { age, replies, weight: event.at < savedAt ? 0.6 : 1 };
    if (event.kind === 'said') {
      if (requests < MAX_REQUESTS || event === first)
        messages.push(request(event, place, event === first, requests === 0));
      requests++;
      if (event.how === 'typed') [age, closesTurn, answer] = [age + 1, true, event.text];
    } else if (event.kind === 'reply') {
      const isWorthReading = closesTurn || replies < 6 || heft(event.text) > 100;
      if (isWorthReading && messages.length - requests < MAX_REPLIES && age < 12)
        messages.push(reply(event.text, place, closesTurn, answer, requests === 1));
      [replies, closesTurn, answer] = [replies + 1, false, undefined];
    } else if (event.kind === 'plan' && !planSeen) {
      messages.push(plan(event.text, place, commits > 0 && age > 1));
      planSeen = true;
    } else if (event.kind === 'summary' && !events.slice(0, index).some(({ kind }) => kind === 'reply')) {
      const sentences = sentencesOf(event.text);
      messages.push({
        label: "The client's summary of what came before",
        sentences,
        worth: fading(sentences, 1 / (1 + age / 2), 800),
      });
    } else if (event.kind === 'commit') commits++;
    else if (ACTIONS.has(event.kind)) closesTurn = false;
  }
  return messages.reverse();
}

const GAP = '…';

function quote({ label, sentences }: Message, chosen: Set<number>): string {
  const parts = sentences.map((sentence, index) => (chosen.has(index) ? sentence : GAP));
  const text = parts.filter((part, index) => part !== GAP || parts[index - 1] !== GAP).join(' ');
  return `- ${label}: "${text.replace(/;$/, '')}"`;
}

/** The sentences worth most that fit in `budget` characters, each said once, in their order. */
export function excerpt(messages: Message[], budget: number): string[] {
  const chosen = messages.map(() => new Set<number>());
  const candidates = messages.flatMap(({ worth }, message) => worth.map((value, index) => ({ message, index, value })));
  candidates.sort((a, b) => b.value - a.value || b.message - a.message);
  const seen = new Set<string>();
  let left = budget;
  for (const { message, index } of candidates) {
    const { label, sentences } = messages[message] as Message;
    const [sentence, taken] = [sentences[index] as string, chosen[message] as Set<number>];
    const gaps = [index - 1, index + 1].filter(
      (next) => next >= 0 && next < sentences.length && !taken.has(next),
    ).length;
    const cost = sentence.length + 1 + 2 * (taken.size ? gaps - 1 : gaps) + (taken.size ? 0 : label.length + 6);
    if (cost > left || (sentence.length > 20 && seen.has(sentence))) continue;
    left -= cost;
    taken.add(index);
    seen.add(sentence);
    if (left < 30) break;
  }
  return messages.flatMap((message, index) => (chosen[index]?.size ? [quote(message, chosen[index])] : []));
}
