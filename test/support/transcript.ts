import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';

/** Writes records in the shape that the client does. `flush` appends those not yet on disk. */
export function transcript({
  cwd = '/work/shop',
  path = '',
  id = randomUUID(),
  at = Date.now() - 600_000,
  branch = 'main',
  entrypoint = 'cli',
} = {}) {
  const records = [];
  let flushed = 0;
  const call = (name, input, content, toolUseResult = {}, is_error = false, beside = []) => {
    const callId = `toolu_${records.length}`;
    t.assistant([{ type: 'tool_use', id: callId, name, input }]);
    return t.add({
      type: 'user',
      message: { role: 'user', content: [{ type: 'tool_result', tool_use_id: callId, content, is_error }, ...beside] },
      toolUseResult,
    });
  };
  const t = {
    id,
    cwd,
    path,
    records,
    branch,
    at,
    tokens: 20_000,
    model: 'claude-opus-5-6',
    leaf: null,
    call,
    raw(record) {
      records.push(record);
      return t;
    },
    add(record) {
      const uuid = randomUUID();
      t.at += 1000;
      const timestamp = new Date(t.at).toISOString();
      records.push({
        parentUuid: t.leaf,
        isSidechain: false,
        ...record,
        uuid,
        timestamp,
        cwd: record.cwd ?? t.cwd,
        sessionId: id,
        gitBranch: t.branch,
        entrypoint,
      });
      t.leaf = uuid;
      return t;
    },
    assistant(content) {
      const usage = {
        input_tokens: 5,
        cache_read_input_tokens: t.tokens - 25,
        cache_creation_input_tokens: 0,
        output_tokens: 20,
      };
      return t.add({
        type: 'assistant',
        message: { id: `msg_${records.length}`, role: 'assistant', model: t.model, content, usage },
      });
    },
    user: (content, extra = {}) => t.add({ type: 'user', message: { role: 'user', content }, ...extra }),
    ask: (text) => t.user(text, { origin: { kind: 'human' }, promptSource: 'typed' }),
    reply: (text) => t.assistant([{ type: 'text', text }]),
    command: (name, args = '') =>
      t.ask(
        `<command-message>${name}</command-message>\n<command-name>/${name}</command-name>\n<command-args>${args}</command-args>`,
      ),
    bash: (command, output = '', failed = false) =>
      call('Bash', { command }, failed ? `Exit code 1\n${output}` : output, {}, failed),
    read: (file, content = 'text') => call('Read', { file_path: `${t.cwd}/${file}` }, content),
    edit: (file) =>
      call('Edit', { file_path: `${t.cwd}/${file}`, old_string: 'a', new_string: 'b' }, 'The file has been updated.'),
    commit: (subject) => t.bash(`git commit -m "${subject}"`, `[${t.branch} 1a2b3c4] ${subject}\n 1 file changed`),
    todos: (todos) =>
      call('TodoWrite', { todos: Object.entries(todos).map(([content, status]) => ({ content, status })) }, 'ok'),
    answer: (question, answer) => call('AskUserQuestion', {}, 'answered', { answers: { [question]: answer } }),
    reject: (reason) =>
      call(
        'Bash',
        { command: 'npm i' },
        `The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n${reason}`,
        {},
        true,
      ),
    plan: (plan) => call('ExitPlanMode', { plan }, 'User has approved your plan.', { plan }),
    queued: (prompt) =>
      t.add({ type: 'attachment', attachment: { type: 'queued_command', prompt, commandMode: 'prompt' } }),
    title: (aiTitle) => t.raw({ type: 'ai-title', aiTitle, sessionId: id }),
    recap: (content) => t.add({ type: 'system', subtype: 'away_summary', content }),
    compact(summary = 'A summary.') {
      t.add({
        type: 'system',
        subtype: 'compact_boundary',
        parentUuid: null,
        compactMetadata: { trigger: 'auto', preTokens: t.tokens, postTokens: 3000 },
      });
      t.tokens = 20_000;
      return t.user(`This session is being continued.\nSummary:\n${summary}`, { isCompactSummary: true });
    },
    /** Goes back to before the `count`th last prompt. */
    rewind(count = 1) {
      t.leaf = records.filter((record) => record.promptSource === 'typed').at(-count).parentUuid;
      return t;
    },
    use(tokens) {
      t.tokens = tokens;
      return t;
    },
    text: (from = 0) =>
      records
        .slice(from)
        .map((record) => `${JSON.stringify(record)}\n`)
        .join(''),
    flush() {
      mkdirSync(dirname(t.path), { recursive: true });
      appendFileSync(t.path, t.text(flushed));
      flushed = records.length;
      return t;
    },
  };
  return t;
}
