import type { Home } from '../src/home.ts';
import { capture } from '../src/sessions/capture.ts';
import { BEFORE_COMPACTION, snapshot } from '../src/sessions/checkpoints.ts';
import { changeSession } from '../src/store/sessions.ts';
import type { HookInput, HookOutput } from './input.ts';

const KEEP =
  "Keep in the summary: the user's latest request and standing instructions in their own words; each decision with its reason; " +
  'approaches that were ruled out; what is still failing, with the exact command; and the next step, if one was stated.';

/** What this prints is added to the summariser's instructions. */
export function preCompact(home: Home, input: HookInput): HookOutput {
  if (!capture(home, input, { deadline: Date.now() + 5_000 })) return {};
  changeSession(home.db, input.id, (session) => {
    snapshot(home.db, session, BEFORE_COMPACTION);
    // The transcript shows the old use until the compaction is written, and a warning now would come too late.
    Object.assign(session.gauge, { tokens: 0, saveDue: undefined });
  });
  return { plain: KEEP };
}
