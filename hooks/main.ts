import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openHome } from '../src/home.ts';
import { dataFolder, hookMarks } from '../src/paths.ts';
import { explainStoreError } from '../src/store/open.ts';
import { parseLine } from '../src/transcript/lines.ts';
import { formatOutput, type Hook, parseInput } from './input.ts';
import { postCompact } from './post-compact.ts';
import { preCompact } from './pre-compact.ts';
import { preToolUse } from './pre-tool-use.ts';
import { sessionEnd } from './session-end.ts';
import { sessionStart } from './session-start.ts';
import { stop } from './stop.ts';
import { userPromptExpansion } from './user-prompt-expansion.ts';
import { userPromptSubmit } from './user-prompt-submit.ts';

const HOOKS: Record<string, Hook> = {
  SessionStart: sessionStart,
  UserPromptSubmit: userPromptSubmit,
  UserPromptExpansion: userPromptExpansion,
  Stop: stop,
  PreCompact: preCompact,
  PostCompact: postCompact,
  SessionEnd: sessionEnd,
};
const SEEN_BY_USER = ['SessionStart', 'UserPromptSubmit', 'Stop'];
/** How long to wait for the store's lock. Whatever a hook gives up on, the next one catches up. */
const PATIENCE_MS = { SessionEnd: 700, UserPromptExpansion: 10_000, other: 2_500 } as Record<string, number>;

/** Returns what to print. What it throws, the launcher tells the user. `isNews` is false for a message told lately. */
export async function main(event: string, isNews: (message: string) => boolean): Promise<string> {
  const input = parseInput(parseLine(readFileSync(0)) ?? {});
  if (input && event === 'PreToolUse') return preToolUse(input);
  const hook = HOOKS[event];
  if (!input || !hook) return '';
  try {
    const home = await openHome({ patience: PATIENCE_MS[event] ?? PATIENCE_MS.other });
    const output = await hook(home, input);
    mkdirSync(hookMarks(home.folder), { recursive: true, mode: 0o700 });
    writeFileSync(join(hookMarks(home.folder), event), '', { mode: 0o600 });
    const { problem } = home.config;
    if (problem && SEEN_BY_USER.includes(event) && isNews(problem)) {
      output.line = [output.line, `leftoff: ${problem}. The last good settings still apply.`]
        .filter(Boolean)
        .join('\n');
    }
    return formatOutput(event, output);
  } catch (error) {
    throw explainStoreError(error, dataFolder());
  }
}
