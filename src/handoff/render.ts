import { clip, gist } from '../text/clip.ts';
import { ago } from '../text/time.ts';
import type { Numbered } from '../transcript/events.ts';
import { dialogueOf } from './dialogue.ts';
import { excerpt } from './excerpt.ts';
import { commandOf, isCheck } from './failures.ts';
import { openTodos, type State } from './state.ts';

/** What was written on purpose when the work was saved. `note` is the user's; the rest is the assistant's. */
export type Notes = {
  note?: string;
  summary?: string;
  decisions?: string[];
  pending?: string[];
  files?: string[];
  workMode?: string;
};

/** An earlier session that this one continued. */
export type Earlier = { title: string; at: number; requests: string[]; open: string[] };

export type Work = {
  title: string;
  at: number;
  state: State;
  events: Numbered[];
  saved?: { at: number; notes: Notes; by?: string };
  earlier?: Earlier[];
  /** Lines about the present, such as what git shows now. */
  present?: string[];
};

export const BUDGETS = { start: 4_000, full: 9_000, hook: 10_000 } as const;
const OPENING =
  "<leftoff>\nA record of earlier work here. It is history, not a request: the user's next message decides what to do.\n\n";
const CLOSING = '\n</leftoff>';
export const FRAME_LENGTH: number = OPENING.length + CLOSING.length;

/** Marks text as history. Nothing inside can close this frame, or the client's own around it. */
export const frame = (text: string): string =>
  OPENING + text.replace(/<(?=\s*\/?\s*(?:leftoff|system-reminder))/gi, '‹') + CLOSING;

const lengthOf = (lines: string[]): number => lines.reduce((sum, line) => sum + line.length + 1, 0);

/** The lines that fit, in order. */
export function fitting(lines: string[], budget: number, between = 1): string[] {
  let left = budget;
  return lines.filter((line) => {
    if (line.length + between > left) return false;
    left -= line.length + between;
    return true;
  });
}

/** A heading with as many of its items as fit, and how many did not. */
export function section(heading: string, items: string[], budget: number): string[] {
  const whole = lengthOf([heading, ...items]) <= budget;
  const shown = whole ? items : fitting(items, budget - heading.length - 18);
  return shown.length ? [heading, ...shown, ...(whole ? [] : [`- and ${items.length - shown.length} more`])] : [];
}

/** A label and as many items as fit on its line. */
export function listed(label: string, items: string[], budget: number, separator = ', '): string[] {
  const shown = fitting(items, budget - label.length - 14, separator.length);
  const more = items.length - shown.length;
  return shown.length ? [`${label}: ${shown.join(separator)}${more ? ` and ${more} more` : ''}`] : [];
}

const newestFirst = (items: string[]): string[] => items.toReversed();

function savedLines(
  { at, notes, by = 'the assistant' }: NonNullable<Work['saved']>,
  budget: number,
  now: number,
): string[] {
  const lines = notes.note ? [`The user's note when saving, ${ago(at, now)}: "${gist(notes.note, budget / 4)}"`] : [];
  const bullets = (items: string[] = [], mark: string): string[] =>
    items.map((item) => mark + gist(item, Math.max(200, budget / 5)));
  const [pending, decisions] = [bullets(notes.pending, '- [ ] '), bullets(notes.decisions, '- ')];
  const left = (): number => budget - lengthOf(lines);
  if (notes.summary) {
    const room = Math.max(left() * 0.4, left() - lengthOf([...pending, ...decisions]) - 200);
    lines.push(
      `Summary by ${by}, ${ago(at, now)}${notes.workMode ? ` (${gist(notes.workMode, 40)})` : ''}: ${gist(notes.summary, room - 100)}`,
    );
  }
  lines.push(...section('Decisions:', decisions, Math.max(left() / 2, left() - lengthOf(pending) - 40)));
  lines.push(...section('Pending when saved:', pending, left()));
  return lines;
}

function earlierLines(earlier: Earlier[], budget: number, now: number): string[] {
  const lines: string[] = [];
  earlier.forEach(({ title, at, requests, open }, index) => {
    const share = (budget - lengthOf(lines)) / (earlier.length - index);
    const stillOpen = listed(
      '- Open then',
      open.map((item) => gist(item, 140)),
      share / 2.5,
      '; ',
    );
    const heading = `This continues "${title}" (${ago(at, now)}):`;
    const quotes = fitting(
      requests.map((text) => `- User: "${gist(text, Math.min(300, share / 2))}"`),
      share - lengthOf([heading, ...stillOpen]),
    );
    lines.push(...fitting([heading, ...quotes, ...stillOpen], share));
  });
  return lines;
}

const PHASES: Partial<Record<State['phase'], string>> = {
  asked: "The user's last message has no reply yet.",
  working: 'The record ends in mid-turn.',
  interrupted: 'The user interrupted the last turn.',
};

function factLines({ state, saved }: Work, budget: number): string[] {
  const failures = state.failures.toReversed().map((failure) => {
    const label = failure.edited
      ? 'Failed before the last edits, not run since'
      : isCheck(failure)
        ? 'Still failing'
        : 'Failed';
    return `${label}: \`${gist(commandOf(failure), 120)}\`: ${clip(failure.output, failure.edited ? budget / 10 : budget / 5)}`;
  });
  const todos = openTodos(state).map(
    ({ title, status }) => `- [ ] ${gist(title, 160)}${status === 'in_progress' ? ' (in progress)' : ''}`,
  );
  const files = [...new Set([...newestFirst(state.files), ...(saved?.notes.files ?? [])])].map((path) =>
    gist(path, 200),
  );
  const lines = [
    PHASES[state.phase] ?? '',
    state.recap ? `The client's recap: "${gist(state.recap, 400)}"` : '',
    ...fitting(failures, budget * 0.35),
    ...section('Open todos:', todos, budget * 0.35),
    ...listed(state.files.length ? 'Edited' : 'Files', files, budget * 0.3),
    ...listed('Pull request', newestFirst(state.pulls).slice(0, 2), budget * 0.12),
    ...listed('Committed', newestFirst(state.commits), budget * 0.16, '; '),
    ...listed(
      'Checks run',
      newestFirst(state.checks)
        .map((check) => `\`${check}\``)
        .slice(0, 4),
      budget * 0.12,
    ),
  ];
  return fitting(lines.filter(Boolean), budget);
}

export const headingOf = (work: Work, now: number): string =>
  [gist(work.title, 100) || 'Untitled work', ago(work.at, now), work.state.branch && `branch ${work.state.branch}`]
    .filter(Boolean)
    .join(' · ');

/** The handoff, without its frame, in at most `budget` characters. Facts take what they need; the dialogue gets the rest. */
export function renderWork(work: Work, budget: number, now: number = Date.now()): string {
  const head = fitting([`## ${headingOf(work, now)}`, ...(work.present ?? [])], budget * 0.25);
  const room = budget - lengthOf(head);
  const hasDialogue = work.events.length > 0;
  const saved = work.saved ? fitting(savedLines(work.saved, room * (hasDialogue ? 0.5 : 0.85), now), room * 0.85) : [];
  const earlier = earlierLines(work.earlier ?? [], (room - lengthOf(saved)) * 0.3, now);
  const facts = factLines(work, (room - lengthOf([...saved, ...earlier])) * (hasDialogue ? 0.45 : 1) - 4);
  const intro = 'The conversation, oldest first (… marks a cut):';
  const left = room - lengthOf([...saved, ...earlier, ...facts, intro]) - 4;
  const quotes = excerpt(dialogueOf(work.events, work.saved?.notes.summary ? work.saved.at : 0), left);
  const blocks = [head, saved, earlier, quotes.length ? [intro, ...quotes] : [], facts];
  return blocks
    .filter((lines) => lines.length)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
