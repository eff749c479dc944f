import { formatOutput } from '../../hooks/input.ts';
import { capture, type Source, sourceOf } from '../sessions/capture.ts';
import { watchContext } from '../sessions/watch.ts';
import { sessionById } from '../store/sessions.ts';
import { type Fields, string } from '../transcript/fields.ts';
import { callerOf, currentHome } from './caller.ts';
import { follower } from './follow.ts';

/** The PostToolBatch hook calls this tool. It is not listed, so the model never sees it. */
export const WATCH_CONTEXT = 'watch_context';

let followed: Source | undefined;

// Faults are dropped throughout: the other hooks meet the same ones, and tell the user once.
const transcripts = follower(
  () =>
    void currentHome()
      .then((home) => followed && capture(home, followed, { deadline: Date.now() + 200 }))
      .catch(() => undefined),
);

function follow(source: Source): void {
  followed = source;
  if (source.transcript) transcripts.follow(source.transcript);
}

export async function followOwnSession(): Promise<void> {
  const home = await currentHome();
  const session = sessionById(home.db, callerOf(home).session);
  if (session) follow(sourceOf(session));
}

async function measure(input: Fields): Promise<string> {
  const source = { id: string(input.session_id), cwd: string(input.cwd), transcript: string(input.transcript_path) };
  if (input.agent_id || !source.id) return '';
  const home = await currentHome();
  const captured = capture(home, source, { deadline: 0 });
  if (!captured) return '';
  follow(source);
  const reported = { model: string(input.model) || undefined, window: Number(input.window) || undefined };
  const { warning, request } = captured.behind ? {} : watchContext(home, captured.session, reported, true);
  return formatOutput('PostToolBatch', { line: warning, context: request });
}

/** The hook's output. It never fails, or the client would print an error after every tool call. */
export const answerToolBatch = async (input: Fields): Promise<string> => (await measure(input).catch(() => '')) || '{}';
