import { gist, heft } from '../text/clip.ts';
import type { Numbered } from '../transcript/events.ts';
import type { Message } from './excerpt.ts';
import { ownSentences, PASTED, sentencesOf } from './sentences.ts';
import { STANDS_ALONE } from './state.ts';

// What a message is worth depends on where it stands in the conversation, never on its words, so this holds in any language.

const MAX_REPLIES = 30;
const MAX_REQUESTS = 40;
/** Worth at which a sentence goes in ahead of everything else. */
const ESSENTIAL = 100;
const ACTIONS = new Set(['tool', 'run', 'edit', 'todos', 'todo']);

type Said = Extract<Numbered, { kind: 'said' }>;

/** What came after a message. */
type After = {
  turns: number;
  requests: number;
  replies: number;
  commits: number;
  /** In the rest of its own turn: a tool call, an edit. */
  acted: boolean;
  edited: boolean;
  /** The user's next message, if nothing came between. */
  answer?: string;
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

function raise(worth: number[], index: number, least: number): void {
  if (index >= 0 && index < worth.length) worth[index] = Math.max(worth[index] as number, least);
}

function labelOf({ how, question = '' }: Said): string {
  if (how === 'answer') return `User, asked "${gist(question, 200)}"`;
  return { typed: 'User', 'mid-turn': 'User, in mid-turn', rejection: 'User, rejecting a tool call' }[how];
}

function request(event: Said, after: After, isFirst: boolean): Message {
  const sentences = ownSentences(event.text, after.requests === 0);
  const own = sentences.filter((sentence) => sentence !== PASTED);
  const isBare = event.how === 'typed' && heft(own.join('')) < STANDS_ALONE / 2;
  const isQuestion = /[?？]$/.test(event.text);
  const isReport = own.length < sentences.length;
  // A past question has had its answer, and a past report its fix. What is left may be a standing instruction.
  const settled =
    (isReport && after.edited) || (isQuestion && event.how === 'mid-turn') ? 0.1 : isQuestion || isReport ? 0.5 : 1;
  const top = ((isBare ? 0.8 : 2.4) * (after.turns ? settled : 1) * 0.9 ** after.commits) / (1 + after.turns / 4);
  const worth = fading(sentences, own.length ? Math.max(top, isFirst ? 1.5 : 0) : 0, 400);
  // People put the question after what they paste.
  const last = sentences.findLastIndex((sentence) => sentence !== PASTED);
  raise(worth, last, top * 0.6);
  if (after.requests === 0) {
    for (const [index, share] of fading(sentences, 1, 700).entries())
      if (share > 0.5 || index === last) worth[index] = ESSENTIAL + share;
  }
  return { label: labelOf(event), sentences, worth };
}

/** A short answer needs the question, and the option that it picks. */
function raiseQuestion({ sentences, worth }: Message, answer: string, after: After): void {
  const asked = sentences.findLastIndex((sentence) => /[?？]/.test(sentence));
  if (asked < 0 && after.requests > 1) return;
  const least = after.requests === 1 ? ESSENTIAL : 1.8 / (1 + after.turns / 4);
  const option = /^\w(?=\W|$)/.exec(answer)?.[0];
  const opening = new RegExp(`(?:^|: )(?:Option )?\\(?${option}[.):]`, 'i');
  raise(worth, asked < 0 ? sentences.length - 1 : asked, least);
  if (option)
    raise(
      worth,
      sentences.findLastIndex((sentence) => opening.test(sentence)),
      least,
    );
}

function reply(text: string, after: After, weight: number): Message {
  const sentences = sentencesOf(text);
  // Short remarks between tool calls only announce the next call.
  const inPassing = (1.3 * Math.min(1, 0.25 + heft(text) / 400)) / (1 + after.replies / 25);
  const top = ((after.acted ? inPassing : 1.4) * weight * 0.75 ** after.commits) / (1 + after.turns / 0.8);
  const worth = fading(sentences, after.replies === 0 ? Math.max(top, 1.6) : top, after.replies === 0 ? 1_200 : 450);
  const message = { label: 'Assistant', sentences, worth };
  if (after.replies === 0) {
    raise(worth, 0, ESSENTIAL - 1);
    raise(worth, sentences.length - 1, 1.5);
  }
  if (after.answer !== undefined && heft(after.answer) < STANDS_ALONE) raiseQuestion(message, after.answer, after);
  return message;
}

function plan(text: string, after: After): Message {
  const isCarriedOut = after.commits > 0 && after.turns > 1;
  const [heading = '', ...body] = text.split('\n');
  const title = `${gist(heading.replace(/^#+\s*(?:Plan:\s*)?/, ''), 200).replace(/[.。]$/, '')}.`;
  const sentences = [title, ...(isCarriedOut ? [] : sentencesOf(body.join('\n')))];
  const worth = fading(sentences, 1.6 / (1 + after.turns / 3), 400);
  raise(worth, 0, after.turns === 0 ? ESSENTIAL : 2);
  return { label: isCarriedOut ? 'Approved plan, since committed' : 'Approved plan', sentences, worth };
}

/** The replies that came straight after a failure, once a later command has passed. They tell of a problem that is gone. */
function overtaken(events: Numbered[]): Set<Numbered> {
  const gone = new Set<Numbered>();
  let reports: Numbered[] = [];
  let isUnreported = false;
  for (const event of events) {
    if (event.kind === 'reply' && isUnreported) reports.push(event);
    if (event.kind === 'reply' || event.kind === 'outcome') isUnreported = event.kind === 'outcome' && !!event.failure;
    if (event.kind !== 'outcome' || event.failure) continue;
    for (const report of reports) gone.add(report);
    reports = [];
  }
  return gone;
}

/** The conversation, oldest first. `savedAt` is when the assistant last summarised it. */
export function dialogueOf(events: Numbered[], savedAt = 0): Message[] {
  const messages: Message[] = [];
  const first = events.find((event) => event.kind === 'said' && heft(event.text) >= STANDS_ALONE);
  const latestPlan = events.findLast((event) => event.kind === 'plan');
  const firstReply = events.find((event) => event.kind === 'reply');
  const gone = overtaken(events);
  const after: After = { turns: 0, requests: 0, replies: 0, commits: 0, acted: false, edited: false };
  let quoted = 0;
  for (const event of events.toReversed()) {
    if (event.kind === 'said') {
      if (after.requests < MAX_REQUESTS || event === first) messages.push(request(event, after, event === first));
      after.requests++;
      if (event.how === 'typed')
        Object.assign(after, { turns: after.turns + 1, acted: false, edited: false, answer: event.text });
    } else if (event.kind === 'reply') {
      const isWorthReading = !after.acted || after.replies < 6 || heft(event.text) > 100;
      const weight = (event.at < savedAt ? 0.6 : 1) * (gone.has(event) ? 0.25 : 1);
      if (isWorthReading && after.turns < 12 && quoted++ < MAX_REPLIES) messages.push(reply(event.text, after, weight));
      Object.assign(after, { replies: after.replies + 1, answer: undefined });
    } else if (event.kind === 'plan' && event === latestPlan) messages.push(plan(event.text, after));
    else if (event.kind === 'summary' && (!firstReply || event.seq < firstReply.seq)) {
      const sentences = sentencesOf(event.text);
      messages.push({
        label: "The client's summary of what came before",
        sentences,
        worth: fading(sentences, 1 / (1 + after.turns / 2), 800),
      });
    } else if (event.kind === 'commit') after.commits++;
    else if (ACTIONS.has(event.kind))
      Object.assign(after, { acted: true, edited: after.edited || event.kind === 'edit' });
  }
  return messages.reverse();
}
