import { awaitResult, takeCall, todosOf } from './claude-tools.ts';
import type { Entry, Happening, Reading } from './events.ts';
import { type Fields, fields, kept, list, number, string, textOf, time } from './fields.ts';
import { hashOf, parseLine } from './lines.ts';
import { ownWords } from './prompts.ts';
import { MAX_COMMAND, readOutcome } from './shell.ts';

const PATCHED = /^\*\*\* (?:(?:Add|Update) File|Move to): (.{1,400})$/gm;
const REMEMBERED_TURNS = 20;

const json = (text: unknown): Fields => parseLine(string(text)) ?? {};

function readCall(payload: Fields, reading: Reading): Happening[] {
  const [name, id] = [kept(payload.name, 130), string(payload.call_id)];
  const input = payload.type === 'local_shell_call' ? fields(payload.action) : json(payload.arguments);
  const words = input.cmd ?? input.command;
  const script = Array.isArray(words)
    ? /^-l?c$/.test(string(words[1]))
      ? string(words[2])
      : words.join(' ')
    : string(words);
  const paths = [...(string(payload.input) || string(input.input) || script).matchAll(PATCHED)].map(([, path]) => path);
  if (paths.length) {
    awaitResult(reading, id, { name: 'patch', subject: kept(paths.join('\n'), 10_000) });
    return [];
  }
  if (name === 'update_plan') return [todosOf(list(input.plan), 'step')];
  if (!script) return name === 'write_stdin' ? [] : [{ kind: 'tool', name }];
  const command = kept(script, MAX_COMMAND);
  awaitResult(reading, id, { name: 'shell', subject: command });
  return [{ kind: 'run', command }];
}

function readOutput(payload: Fields, reading: Reading): Happening[] {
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

function readMessage(payload: Fields, reading: Reading, entry: Entry): Happening[] {
  const turns = reading.turns ?? [];
  switch (payload.type) {
    case 'user_message': {
      const text = ownWords(string(payload.message).split('## My request for Codex:').at(-1) ?? '');
      // Codex gives turns no ids that a fork would keep, so one is made of the time and the words.
      const id = `codex ${entry.at} ${hashOf(Buffer.from(text))}`;
      if (!text) return [];
      entry.turn = { id, parent: turns.at(-1) ?? `before ${id}` };
      reading.turns = [...(turns.length ? turns : [`before ${id}`]), id].slice(-REMEMBERED_TURNS);
      return [{ kind: 'said', text, how: 'typed' }];
    }
    case 'thread_rolled_back':
      reading.turns = turns.slice(0, Math.max(1, turns.length - number(payload.num_turns)));
      return [];
    case 'token_count': {
      const info = fields(payload.info);
      const tokens = number(fields(info.last_token_usage).total_tokens);
      if (tokens) entry.usage = { tokens, window: number(info.model_context_window) || undefined };
      return [];
    }
    case 'agent_message':
      return kept(payload.message) ? [{ kind: 'reply', text: kept(payload.message) }] : [];
    case 'thread_name_updated':
      return [{ kind: 'title', text: kept(payload.thread_name, 120), chosen: false }];
    case 'turn_aborted':
      return [{ kind: 'interrupt' }];
    default:
      return [];
  }
}

/** One record of a Codex rollout. */
export function readCodexRecord(record: Fields, reading: Reading): Entry {
  const payload = fields(record.payload);
  const entry: Entry = { at: time(record.timestamp), happenings: [] };
  if (record.type === 'session_meta') {
    const name = kept(fields(payload.git).branch, 200);
    entry.scripted = payload.source === 'exec' || typeof payload.source === 'object';
    if (name) entry.happenings = [{ kind: 'branch', name }];
  } else if (record.type === 'event_msg') entry.happenings = readMessage(payload, reading, entry);
  else if (record.type === 'compacted')
    entry.happenings = [{ kind: 'compaction', automatic: true, before: 0, after: 0 }];
  else if (/^(?:function|custom_tool|local_shell)_call$/.test(string(payload.type)))
    entry.happenings = readCall(payload, reading);
  else if (string(payload.type).endsWith('_call_output')) entry.happenings = readOutput(payload, reading);
  return entry;
}
