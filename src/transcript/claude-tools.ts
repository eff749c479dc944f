import type { Entry, Happening, Reading, Todo } from './events.ts';
import { type Fields, fields, kept, list, string, textOf } from './fields.ts';
import { MAX_COMMAND, readOutcome } from './shell.ts';

export const OUR_TOOL_PREFIX = 'mcp__plugin_leftoff_leftoff__';
const EDITORS = new Set(['Edit', 'MultiEdit', 'Write', 'NotebookEdit']);
const SHELLS = new Set(['Bash', 'PowerShell']);
const AWAITED = new Set(['TaskCreate', 'ExitPlanMode', 'AskUserQuestion', 'Agent', 'Task']);
const MAX_OPEN_CALLS = 64;
export const REJECTION = "The user doesn't want to proceed";

const statusOf = (value: unknown): Todo['status'] =>
  value === 'completed' || value === 'in_progress' ? value : 'pending';

export function todosOf(items: Fields[], titleField: string): Happening {
  const todos = items
    .slice(0, 100)
    .map((item) => ({ title: kept(item[titleField], 300), status: statusOf(item.status) }));
  return { kind: 'todos', todos };
}

export function awaitResult(reading: Reading, id: string, call: Reading['calls'][string]): void {
  const open = Object.keys(reading.calls);
  if (open.length >= MAX_OPEN_CALLS) delete reading.calls[open[0] as string];
  reading.calls[`#${id.slice(0, 100)}`] = call;
}

export function takeCall(reading: Reading, id: string): Reading['calls'][string] | undefined {
  const call = reading.calls[`#${id}`];
  delete reading.calls[`#${id}`];
  return call;
}

const pathOf = (input: Fields): string => kept(input.file_path ?? input.notebook_path, 400);

/** The edits that a subagent's message asks for. Nothing else of a subagent's is the session's. */
export function editsIn(message: unknown): Happening[] {
  const calls = list(fields(message).content).filter(
    (block) => block.type === 'tool_use' && EDITORS.has(string(block.name)),
  );
  return calls.map((block) => ({ kind: 'edit', path: pathOf(fields(block.input)) }));
}

export function readCall(block: Fields, reading: Reading, at?: number): Happening[] {
  const [name, input] = [kept(block.name, 130), fields(block.input)];
  const isOurs = name.startsWith(OUR_TOOL_PREFIX) && !name.slice(OUR_TOOL_PREFIX.length).includes('__');
  if (isOurs || name === 'ToolSearch') return [];
  reading.ours = undefined;
  if (SHELLS.has(name)) {
    const command = kept(input.command, MAX_COMMAND);
    if (!input.run_in_background) awaitResult(reading, string(block.id), { name, subject: command });
    return [{ kind: 'run', command }];
  }
  if (name === 'TodoWrite') return [todosOf(list(input.todos), 'content')];
  if (name === 'TaskUpdate' && input.status) {
    const status = input.status === 'deleted' ? 'deleted' : statusOf(input.status);
    return [{ kind: 'todo', id: kept(String(input.taskId), 40), status, title: kept(input.subject, 300) || undefined }];
  }
  if (EDITORS.has(name)) {
    awaitResult(reading, string(block.id), { name, subject: pathOf(input) });
    return [];
  }
  if (AWAITED.has(name)) awaitResult(reading, string(block.id), { name, subject: kept(input.subject, 300), at });
  const target =
    pathOf(input) || kept(input.pattern ?? input.url ?? input.query ?? input.description ?? input.skill, 160);
  return [{ kind: 'tool', name, target: target || undefined }];
}

function answersIn(result: Fields, output: string): Happening[] {
  const quoted = [...output.slice(0, 8_000).matchAll(/"([^"]{1,500})"="([^"]{1,2000})"/g)].map((match) =>
    match.slice(1),
  );
  const pairs = result.answers ? Object.entries(fields(result.answers)) : quoted;
  return pairs.map(([question, answer]) => {
    const notes = string(fields(fields(result.annotations)[string(question)]).notes);
    return { kind: 'said', how: 'answer', question: kept(question, 500), text: kept(`${answer} ${notes}`) };
  });
}

function rejectionIn(output: string): Happening[] {
  const reason = /(?:the user said|reason for the rejection):([\s\S]*)/.exec(output)?.[1];
  const text = kept(reason?.split("\n\nNote: The user's next message")[0]);
  return text ? [{ kind: 'said', how: 'rejection', text }] : [];
}

/** Adds what a tool's result amounts to. `result` is the client's structured copy of it. */
export function readResult(block: Fields, result: Fields, reading: Reading, entry: Entry): void {
  const call = takeCall(reading, string(block.tool_use_id));
  const output = textOf(block.content);
  const add = (happenings: Happening[]): unknown => entry.happenings.push(...happenings);
  if (block.is_error && output.startsWith(REJECTION)) add(rejectionIn(output));
  else if (!call) return;
  else if (SHELLS.has(call.name)) {
    const neverRan =
      block.is_error &&
      /^(?:<tool_use_error>|\[Request interrupted|Permission |This command requires|Claude requested)/.test(output);
    if (!neverRan && !result.backgroundTaskId && !result.interrupted)
      add(readOutcome(call.subject, output, !!block.is_error));
  } else if (block.is_error) return;
  else if (EDITORS.has(call.name)) add([{ kind: 'edit', path: call.subject }]);
  else if (call.name === 'AskUserQuestion') add(answersIn(result, output));
  else if (call.name === 'ExitPlanMode') {
    const text = kept(result.plan ?? output.split('## Approved Plan:')[1]);
    if (text) add([{ kind: 'plan', text }]);
  } else if (call.name === 'TaskCreate') {
    const id = kept(String(fields(result.task).id ?? /#(\w+)/.exec(output)?.[1]), 40);
    add([{ kind: 'todo', id, title: call.subject, status: 'pending' }]);
  } else if (!result.isAsync) entry.agent = string(result.agentId) || undefined;
}
