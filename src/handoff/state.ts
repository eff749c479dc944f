import { gist, heft } from '../text/clip.ts';
import type { Event, Todo } from '../transcript/events.ts';
import { stepsOf } from '../transcript/shell.ts';
import { afterOutcome, commandOf, type Failure, isCheck } from './failures.ts';
import { ownSentences } from './sentences.ts';

/** Where the work stands. Every part is bounded, so folding costs the same in a session of any length. */
export type State = {
  turns: number;
  actions: number;
  phase: 'new' | 'asked' | 'working' | 'replied' | 'interrupted';
  /** The client's title, an approved plan's heading, or the request that opened the work. */
  title?: { text: string; source: 'user' | 'client' | 'plan' | 'request' };
  clientTitle?: string;
  /** The latest request that means something alone. */
  request?: string;
  reply?: string;
  recap?: string;
  /** The work went into a commit or pull request, and nothing has been edited since. */
  shipped?: boolean;
  /** After shipping, the work moved to another branch: the next request is a new task. */
  movedOn?: boolean;
  branch?: string;
  todos: Todo[];
  todosTurn: number;
  /** The turn that the user interrupted, until work on the todos resumes. */
  haltedTurn?: number;
  failures: Failure[];
  /** These four are oldest first. */
  files: string[];
  checks: string[];
  commits: string[];
  pulls: string[];
  breakPoint?: { reason: string; turn: number };
};

export const newState = (): State => ({
  turns: 0,
  actions: 0,
  phase: 'new',
  todos: [],
  todosTurn: 0,
  failures: [],
  files: [],
  checks: [],
  commits: [],
  pulls: [],
});

/** Shorter than this, a message such as "yes, do that" needs the question before it. */
export const STANDS_ALONE = 32;
const TODOS_LAPSE_AFTER_TURNS = 8;

const withLatest = (items: string[], item: string, limit: number): string[] =>
  [...items.filter((other) => other !== item), item].slice(-limit);

/** What was in progress when the user stopped it and turned to something else is no longer the next step. */
export function openTodos({ todos, haltedTurn, turns, phase }: State): Todo[] {
  const wasStopped = haltedTurn !== undefined && turns > haltedTurn && phase === 'replied';
  return todos.filter(({ status }) => status === 'pending' || (status === 'in_progress' && !wasStopped));
}

function hear(state: State, message: string, opensTurn: boolean): void {
  const text = ownSentences(message.slice(0, 2_000)).join(' ');
  const substantial = heft(text.slice(0, 100)) >= STANDS_ALONE;
  if (substantial || !state.request) state.request = gist(text, 400);
  const isWeak =
    !state.title || (state.title.source === 'request' && heft(state.title.text) < STANDS_ALONE && substantial);
  if (isWeak || (state.movedOn && substantial && state.title?.source !== 'user')) {
    state.title = { text: gist(text, 80), source: 'request' };
    state.movedOn = undefined;
  }
  state.phase = 'asked';
  if (!opensTurn) return;
  state.turns++;
  // A command that is not a check is rarely run again, so nothing else would clear it.
  state.failures = state.failures.filter((failure) => state.turns - failure.turn <= (isCheck(failure) ? 6 : 1));
  if (state.turns - state.todosTurn > TODOS_LAPSE_AFTER_TURNS) state.todos = [];
}

function setTodos(state: State, todos: Todo[]): string | undefined {
  const wasOpen = openTodos(state).length > 0;
  Object.assign(state, { todos: todos.slice(-100), todosTurn: state.turns, haltedTurn: undefined });
  return wasOpen && todos.length && !openTodos(state).length ? 'the last todo is done' : undefined;
}

function changeTodo(todos: Todo[], { id, title, status }: Extract<Event, { kind: 'todo' }>): Todo[] {
  if (status === 'deleted') return todos.filter((todo) => todo.id !== id);
  if (!todos.some((todo) => todo.id === id)) return title ? [...todos, { id, title, status }] : todos;
  return todos.map((todo) => (todo.id === id ? { id, title: title ?? todo.title, status } : todo));
}

function conclude(state: State, command: string, failure: string | undefined): string | undefined {
  const failingTests = (): boolean => state.failures.some(({ steps }) => steps.some((step) => step.family === 'test'));
  const wereFailing = failingTests();
  state.failures = afterOutcome(state.failures, command, failure, state.turns);
  const activation = /(?:^|&& )((?:source|\.) \S+ && )/.exec(command)?.[1] ?? '';
  for (const { text, isCheck } of stepsOf(command))
    if (isCheck) state.checks = withLatest(state.checks, gist(activation + text, 140), 6);
  return wereFailing && !failingTests() && !failure ? 'the tests pass again' : undefined;
}

function act(state: State): void {
  state.actions++;
  state.phase = 'working';
  state.recap = undefined;
}

function apply(state: State, event: Event): string | undefined {
  switch (event.kind) {
    case 'said':
      hear(state, event.text, event.how === 'typed');
      break;
    case 'reply':
      Object.assign(state, { reply: gist(event.text, 400), phase: 'replied', recap: undefined });
      break;
    case 'tool':
    case 'run':
      act(state);
      break;
    case 'edit':
      act(state);
      state.files = withLatest(state.files, event.path, 40);
      Object.assign(state, { shipped: undefined, haltedTurn: undefined });
      for (const failure of state.failures) failure.edited = true;
      break;
    case 'outcome':
      return conclude(state, event.command, event.failure);
    case 'commit':
      state.commits = withLatest(state.commits, [event.sha?.slice(0, 7), event.subject].filter(Boolean).join(' '), 6);
      state.failures = state.failures.filter((failure) => isCheck(failure) && !failure.edited);
      state.shipped = true;
      return `committed "${gist(event.subject, 60)}"`;
    case 'pull-request':
      state.pulls = withLatest(state.pulls, event.url, 20);
      state.shipped = true;
      return 'a pull request is open';
    case 'todos':
      return setTodos(state, event.todos);
    case 'todo':
      return setTodos(state, changeTodo(state.todos, event));
    case 'plan': {
      const heading = gist(event.text.split('\n', 1)[0]?.replace(/^#+\s*(?:Plan:\s*)?/, '') ?? '', 80);
      if (heading.length > 8 && state.title?.source !== 'user') state.title = { text: heading, source: 'plan' };
      Object.assign(state, {
        request: heading,
        phase: 'asked',
        turns: state.turns || 1,
        shipped: undefined,
        movedOn: undefined,
      });
      break;
    }
    case 'recap':
      state.recap = event.text;
      break;
    case 'title':
      if (!event.chosen) state.clientTitle = event.text;
      if (event.chosen || state.title?.source !== 'user')
        state.title = { text: event.text, source: event.chosen ? 'user' : 'client' };
      break;
    case 'branch':
      state.movedOn = state.shipped || undefined;
      state.branch = event.name;
      break;
    case 'interrupt':
      state.phase = 'interrupted';
      state.haltedTurn = state.turns;
      break;
  }
  return undefined;
}

/** Advances `state` in place. Returns why this is a natural place to stop, if it is one. */
export function fold(state: State, event: Event): string | undefined {
  const reason = apply(state, event);
  if (reason) state.breakPoint = { reason, turn: state.turns };
  return reason;
}

export function foldAll(events: Event[]): State {
  const state = newState();
  for (const event of events) fold(state, event);
  return state;
}

/** The client writes titles, links and the branch again and again. */
export function isRepeat(state: State, event: Event): boolean {
  if (event.kind === 'title')
    return !event.text || event.text === (event.chosen ? state.title?.text : state.clientTitle);
  if (event.kind === 'pull-request') return state.pulls.includes(event.url);
  return event.kind === 'branch' && event.name === state.branch;
}

/** The state as fields that can be queried. */
export type Outline = { title: string; task: string; context: string; blockers: string[]; nextSteps: string[] };

export function outline(state: State): Outline {
  return {
    title: state.title?.text ?? '',
    task: state.request ?? '',
    context: state.recap ?? state.reply ?? '',
    blockers: state.failures.map((failure) => `${commandOf(failure)}: ${failure.output}`),
    nextSteps: openTodos(state).map((todo) => todo.title),
  };
}

export const isUnfinished = (state: State): boolean =>
  !['new', 'replied'].includes(state.phase) || openTodos(state).length > 0 || state.failures.some(isCheck);

/** Whether there is work to come back to, as opposed to a greeting or a quick question. */
export const isWork = (state: State): boolean =>
  state.files.length + state.commits.length + state.todos.length > 0 ||
  state.title?.source === 'plan' ||
  state.actions >= 10 ||
  state.turns >= 4 ||
  state.failures.some(isCheck);
