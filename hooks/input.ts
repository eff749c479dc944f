import type { Home } from '../src/home.ts';
import type { Source } from '../src/sessions/capture.ts';
import type { Reported } from '../src/sessions/watch.ts';
import { type Fields, fields, number, string } from '../src/transcript/fields.ts';

/** What every hook is given. `fields` holds the event's own. */
export type HookInput = Source & { pid: number; reported: Reported; fields: Fields };

export type HookOutput = {
  /** Shown to the user. */
  line?: string;
  /** Added to the model's context. */
  context?: string;
  /** Answers a command with this text, with no call to the model. */
  answer?: string;
  /** Printed as it is. */
  plain?: string;
};

export type Hook = (home: Home, input: HookInput) => HookOutput | Promise<HookOutput>;

/** A hook reads a backlog for this long, and leaves the rest to the background. */
export const soon = (): number => Date.now() + 250;

/** Undefined for input that names no session. */
export function parseInput(raw: Fields): HookInput | undefined {
  const id = string(raw.session_id);
  if (!id || id.length > 200) return undefined;
  return {
    id,
    cwd: string(raw.cwd) || process.cwd(),
    transcript: string(raw.transcript_path) || null,
    pid: Number(process.env.CLAUDE_PID) || process.ppid,
    reported: {
      model: string(raw.model) || undefined,
      window: number(fields(raw.context_window).context_window_size) || undefined,
    },
    fields: raw,
  };
}

export function formatOutput(event: string, { line, context, answer, plain }: HookOutput): string {
  if (plain !== undefined) return plain;
  if (answer) return JSON.stringify({ decision: 'block', reason: answer });
  if (!line && !context) return '';
  return JSON.stringify({
    systemMessage: line || undefined,
    hookSpecificOutput: context ? { hookEventName: event, additionalContext: context } : undefined,
  });
}
