import { awaitResult, takeCall, todosOf } from './claude-tools.ts';
import type { Happening, Reading } from './events.ts';
import { type Fields, fields, kept, list, string, textOf } from './fields.ts';
import { parseLine } from './lines.ts';
import { MAX_COMMAND, readOutcome } from './shell.ts';

const PATCHED = /^\*\*\* (?:(?:Add|Update) File|Move to): (.{1,400})$/gm;

const json = (text: unknown): Fields => parseLine(string(text)) ?? {};

function scriptOf(words: unknown): string {
  if (!Array.isArray(words)) return string(words);
  return /^-l?c$/.test(string(words[1])) ? string(words[2]) : words.join(' ');
}

export function readCall(payload: Fields, reading: Reading): Happening[] {
  const [name, id] = [kept(payload.name, 130), string(payload.call_id)];
  const input = payload.type === 'local_shell_call' ? fields(payload.action) : json(payload.arguments);
  if (name === 'update_plan') return [todosOf(list(input.plan), 'step')];
  if (reading.paginated) return [];
  const script = scriptOf(input.cmd ?? input.command);
  const paths = [...(string(payload.input) || string(input.input) || script).matchAll(PATCHED)].map(([, path]) => path);
  if (paths.length) {
    awaitResult(reading, id, { name: 'patch', subject: kept(paths.join('\n'), 10_000) });
    return [];
  }
  if (!script) return name === 'write_stdin' ? [] : [{ kind: 'tool', name }];
  const command = kept(script, MAX_COMMAND);
  awaitResult(reading, id, { name: 'shell', subject: command });
  return [{ kind: 'run', command }];
}

export function readOutput(payload: Fields, reading: Reading): Happening[] {
  const call = takeCall(reading, string(payload.call_id));
  if (!call) return [];
  const raw = textOf(payload.output);
  const wrapped = raw.startsWith('{"output"') ? json(raw) : {};
  const code =
    fields(wrapped.metadata).exit_code ??
    /^(?:Process exited with code|Exit code:) (-?\d+)/m.exec(raw.slice(0, 2_000))?.[1];
  const output = string(wrapped.output) || raw.replace(/^[\s\S]{0,2000}?\nOutput:\n/, '');
  if (call.name === 'patch')
    return output.includes('Success') ? call.subject.split('\n').map((path) => ({ kind: 'edit', path })) : [];
  // With no exit code, it is still running.
  return code === undefined ? [] : readOutcome(call.subject, output, Number(code) !== 0);
}

/** What a finished item of a paginated rollout did. */
export function readToolItem(item: Fields): Happening[] {
  switch (item.type) {
    case 'CommandExecution': {
      const command = kept(scriptOf(item.command), MAX_COMMAND);
      const outcome =
        typeof item.exit_code === 'number'
          ? readOutcome(command, string(item.aggregated_output), item.exit_code !== 0)
          : [];
      return [{ kind: 'run', command }, ...outcome];
    }
    case 'FileChange':
      return Object.entries(item.status === 'completed' ? fields(item.changes) : {})
        .filter(([, change]) => fields(change).type !== 'delete')
        .map(([path, change]) => ({ kind: 'edit', path: kept(fields(change).move_path ?? path, 400) }));
    case 'McpToolCall':
      return [{ kind: 'tool', name: kept(`mcp__${string(item.server)}__${string(item.tool)}`, 130) }];
    default:
      return [];
  }
}
