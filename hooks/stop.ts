import type { Home } from '../src/home.ts';
import { startBackground } from '../src/sessions/background.ts';
import { capture } from '../src/sessions/capture.ts';
import { watchContext } from '../src/sessions/watch.ts';
import { string } from '../src/transcript/fields.ts';
import { type HookInput, type HookOutput, soon } from './input.ts';

/** Loading the model costs ten hooks, so a session's passages are embedded only this many turns apart, and at its end. */
const EMBED_EVERY_TURNS = 100;

/** Adds nothing to the context: from here, that would force another turn. */
export function stop(home: Home, input: HookInput): HookOutput {
  const captured = capture(home, input, { reply: string(input.fields.last_assistant_message), deadline: soon() });
  if (!captured) return {};
  const { session, behind, skipped } = captured;
  if (behind || session.state.turns % EMBED_EVERY_TURNS === EMBED_EVERY_TURNS - 1) startBackground(home);
  if (behind) return {};
  const { warning } = watchContext(home, session, input.reported, false);
  return {
    line: warning ?? (skipped ? 'leftoff: a line of the transcript is over 32 MB, and was skipped' : undefined),
  };
}
