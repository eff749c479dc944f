import type { Reading } from './events.ts';

/** Below this, parsing a line costs no more than looking at it. */
const SHORT = 900;
const HEAD = 800;
/** The first key whose value is an object, and all before it. Inside a string a quote is escaped, so text cannot pass for this. */
const TOP_LEVEL = /^\{([^{]*)\{/;
const BULK = /"type":"(?:file-history-\w+|api-request[\w-]*)"/;
const ATTACHMENT = /^\{[^{]*"attachment":\{"type":"(?!queued_command|hook_system_message)/;
const RESULT = /^\{[^{]*"message":\{"role":"user","content":\[\{(?:"type":"tool_result",)?"tool_use_id":"([\w-]+)"/;

/**
 * Whether a line of Claude Code's certainly amounts to nothing, judged without parsing it. Most of a transcript's
 * bytes are such lines: progress, file snapshots and what was read. Any other layout is simply parsed.
 */
export function isIrrelevant(line: Buffer, reading: Reading): boolean {
  if (line.length < SHORT) return false;
  const head = line.toString('latin1', 0, HEAD);
  const top = TOP_LEVEL.exec(head)?.[1] ?? '';
  if (top.includes('"type":"progress"')) return !line.includes('_path":');
  const [start, id] = RESULT.exec(head) ?? [];
  if (!start) return BULK.test(top) || ATTACHMENT.test(head);
  return (
    !reading.calls[`#${id}`] &&
    !line.includes('},{', start.length) &&
    !line.includes("The user doesn't want", start.length)
  );
}
