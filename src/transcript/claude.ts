import { editsIn, readCall, readResult } from './claude-tools.ts';
import type { Entry, Happening, Reading } from './events.ts';
import { type Fields, fields, inputTokens, kept, list, number, string, textOf, time } from './fields.ts';
import { ownWords, readPrompt } from './prompts.ts';

/** The launcher prints this for a disabled session, which puts it into the transcript and any copy of it. */
const DISABLED_NOTICE = 'leftoff: off for this session';
const MAX_QUEUE = 20;

const midTurn = (text: string): Happening[] => (text ? [{ kind: 'said', how: 'mid-turn', text }] : []);

function readAssistant(record: Fields, reading: Reading, entry: Entry): void {
  const message = fields(record.message);
  if (message.model === '<synthetic>' || record.isApiErrorMessage) return;
  const usage = fields(message.usage);
  const input = inputTokens(usage);
  if (input) entry.usage = { tokens: input + number(usage.output_tokens), model: kept(message.model, 80) };
  const blocks =
    typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : list(message.content);
  for (const block of blocks) {
    if (block.type === 'tool_use') entry.happenings.push(...readCall(block, reading, entry.at));
    const text = block.type === 'text' && !reading.ours ? kept(block.text) : '';
    if (text && text !== '(no content)') entry.happenings.push({ kind: 'reply', text });
  }
}

function readUser(record: Fields, reading: Reading, entry: Entry): void {
  const { content } = fields(record.message);
  const results = list(content).filter((block) => block.type === 'tool_result');
  for (const block of results) readResult(block, fields(record.toolUseResult), reading, entry);
  const text = textOf(content);
  if (!text || record.isMeta) return;
  if (record.isCompactSummary) {
    entry.happenings.push({ kind: 'summary', text: kept(text.replace(/^[\s\S]{0,2000}?Summary:/, '')) });
    return;
  }
  entry.agent ??= finishedAgent(text);
  if ((fields(record.origin).kind ?? 'human') !== 'human' || record.promptSource === 'system') return;
  const { happening, ours } = readPrompt(text);
  if (results.length || happening?.kind === 'interrupt') {
    if (happening) entry.happenings.push(happening.kind === 'said' ? { ...happening, how: 'mid-turn' } : happening);
  } else if (happening || ours) {
    // Old clients also leave the parent empty where nothing was rewound.
    const parent = string(record.parentUuid) || (record.promptSource ? `start of ${string(record.sessionId)}` : '');
    if (record.uuid) entry.turn = { id: string(record.uuid).slice(0, 80), parent: parent.slice(0, 80) || undefined };
    Object.assign(reading, { ours, calls: {}, delivered: undefined });
    if (happening) entry.happenings.push(happening);
  }
}

const finishedAgent = (text: string): string | undefined =>
  /^<(?:task|agent)-notification>\s{0,9}<(?:task|agent)-id>(\w{1,40})</.exec(text)?.[1];

/** Older clients record input typed during a turn only as an `enqueue` and a later `remove`. */
function readQueue(record: Fields, reading: Reading, entry: Entry): void {
  const content = textOf(record.content);
  const words = content.startsWith('/') ? '' : ownWords(content);
  if (record.operation === 'enqueue') reading.queue = [...reading.queue, words || null].slice(-MAX_QUEUE);
  else if (record.operation === 'popAll') reading.queue = [];
  else {
    // A prompt waits for the user's turn, so a notification can leave the queue ahead of it.
    const named = content ? reading.queue.indexOf(words || null) : 0;
    const [left] = named < 0 ? [] : reading.queue.splice(named, 1);
    if (record.operation !== 'remove' || !left || record.reason) return;
    reading.delivered = `${reading.delivered ?? ''}\n${left}`.slice(-20_000);
    entry.happenings.push(...midTurn(left));
  }
}

function readAttachment(attachment: Fields, reading: Reading, entry: Entry): void {
  if (attachment.type === 'hook_system_message') entry.disabled = attachment.content === DISABLED_NOTICE;
  if (attachment.type !== 'queued_command') return;
  const prompt = textOf(attachment.prompt);
  entry.agent = finishedAgent(prompt);
  if (attachment.commandMode !== 'prompt' || (fields(attachment.origin).kind ?? 'human') !== 'human') return;
  const words = ownWords(prompt);
  if (!`${reading.delivered}\n`.includes(`\n${words}\n`)) entry.happenings.push(...midTurn(words));
}

function readNote(record: Fields): Happening | undefined {
  if (record.type === 'ai-title') return { kind: 'title', text: kept(record.aiTitle, 120), chosen: false };
  if (record.type === 'custom-title') return { kind: 'title', text: kept(record.customTitle, 120), chosen: true };
  if (record.type === 'pr-link') return { kind: 'pull-request', url: kept(record.prUrl, 300) };
  if (record.type !== 'system') return undefined;
  if (record.subtype === 'away_summary') {
    return { kind: 'recap', text: kept(string(record.content).replace('(disable recaps in /config)', ''), 1_000) };
  }
  if (record.subtype !== 'compact_boundary') return undefined;
  const { trigger, preTokens, postTokens } = fields(record.compactMetadata);
  return { kind: 'compaction', automatic: trigger === 'auto', before: number(preTokens), after: number(postTokens) };
}

/** One record of a Claude Code transcript. Unknown kinds amount to nothing. */
export function readClaudeRecord(record: Fields, reading: Reading): Entry {
  const entry: Entry = { at: time(record.timestamp), happenings: [] };
  if (record.isSidechain) return { ...entry, happenings: record.type === 'assistant' ? editsIn(record.message) : [] };
  if (record.type === 'user' || record.type === 'assistant') {
    entry.cwd = string(record.cwd) || undefined;
    entry.branch = string(record.gitBranch) || undefined;
    if (record.entrypoint) entry.scripted = record.entrypoint === 'sdk-cli';
    (record.type === 'user' ? readUser : readAssistant)(record, reading, entry);
  } else if (record.type === 'queue-operation') readQueue(record, reading, entry);
  else if (record.type === 'attachment') readAttachment(fields(record.attachment), reading, entry);
  else if (record.type === 'progress') entry.happenings = editsIn(fields(fields(record.data).message).message);
  else {
    const note = readNote(record);
    if (note) entry.happenings.push(note);
    if (note?.kind === 'compaction' && record.uuid) entry.turn = { id: string(record.uuid).slice(0, 80), goesOn: true };
  }
  return entry;
}
