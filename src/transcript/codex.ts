import { readCall, readOutput, readToolItem } from './codex-tools.ts';
import type { Entry, Happening, Reading } from './events.ts';
import { type Fields, fields, kept, number, string, textOf, time } from './fields.ts';
import { hashOf } from './lines.ts';
import { ownWords } from './prompts.ts';

const REMEMBERED_TURNS = 20;

function readRequest(message: string, reading: Reading, entry: Entry): Happening[] {
  const text = ownWords(message.split('## My request for Codex:').at(-1) ?? '');
  if (!text) return [];
  const turns = reading.turns ?? [];
  // Codex gives turns no ids that a fork would keep, so one is made of the time and the words.
  const id = `codex ${entry.at} ${hashOf(Buffer.from(text))}`;
  entry.turn = { id, parent: turns.at(-1) ?? `before ${id}` };
  reading.turns = [...(turns.length ? turns : [`before ${id}`]), id].slice(-REMEMBERED_TURNS);
  return [{ kind: 'said', text, how: 'typed' }];
}

const reply = (text: string): Happening[] => (text ? [{ kind: 'reply', text }] : []);

function readItem(item: Fields, reading: Reading, entry: Entry): Happening[] {
  if (item.type === 'UserMessage') return readRequest(textOf(item.content), reading, entry);
  return item.type === 'AgentMessage' ? reply(kept(textOf(item.content))) : readToolItem(item);
}

function readMessage(payload: Fields, reading: Reading, entry: Entry): Happening[] {
  const turns = reading.turns ?? [];
  switch (payload.type) {
    case 'item_completed':
      return reading.paginated ? readItem(fields(payload.item), reading, entry) : [];
    case 'user_message':
      return readRequest(string(payload.message), reading, entry);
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
      return reply(kept(payload.message));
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
    entry.scripted = payload.source === 'exec';
    entry.continues = string(fields(payload.history_base).thread_id).slice(0, 80) || undefined;
    reading.paginated = payload.history_mode === 'paginated' || undefined;
    if (name) entry.happenings = [{ kind: 'branch', name }];
  } else if (record.type === 'event_msg') entry.happenings = readMessage(payload, reading, entry);
  else if (record.type === 'compacted')
    entry.happenings = [{ kind: 'compaction', automatic: true, before: 0, after: 0 }];
  else if (/^(?:function|custom_tool|local_shell)_call$/.test(string(payload.type)))
    entry.happenings = readCall(payload, reading);
  else if (string(payload.type).endsWith('_call_output')) entry.happenings = readOutput(payload, reading);
  return entry;
}
