import type { Home } from '../src/home.ts';
import { embedInBackground, startBackground } from '../src/sessions/background.ts';
import { endSession } from '../src/sessions/capture.ts';
import { syncSoon } from '../src/sync/trigger.ts';
import { type HookInput, type HookOutput, soon } from './input.ts';

/** The client allows about 1.5 seconds. A detached child outlives it. */
export function sessionEnd(home: Home, input: HookInput): HookOutput {
  const captured = endSession(home, input, { deadline: soon() });
  if (captured?.behind) startBackground(home);
  else if (captured) embedInBackground(home);
  syncSoon(home);
  return {};
}
