import type { Home } from '../src/home.ts';
import { capture } from '../src/sessions/capture.ts';
import { keepClientSummary } from '../src/sessions/checkpoints.ts';
import { string } from '../src/transcript/fields.ts';
import { type HookInput, type HookOutput, soon } from './input.ts';

export function postCompact(home: Home, input: HookInput): HookOutput {
  const session = capture(home, input, { deadline: soon() })?.session;
  const summary = string(input.fields.compact_summary);
  if (session && summary && !session.cursor.forgetful) keepClientSummary(home.db, session, summary);
  return {};
}
