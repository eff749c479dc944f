import type { Home } from '../src/home.ts';
import { pointersFor, pointersText } from '../src/search/pointers.ts';
import { startBackground } from '../src/sessions/background.ts';
import { capture, openSession } from '../src/sessions/capture.ts';
import { viewOf } from '../src/sessions/choose.ts';
import { watchContext } from '../src/sessions/watch.ts';
import { noteShown, sessions } from '../src/store/sessions.ts';
import { terminalByPid } from '../src/store/terminals.ts';
import { string } from '../src/transcript/fields.ts';
import { plainCommand, runCommand } from './commands.ts';
import type { HookInput, HookOutput } from './input.ts';
import { claimTerminal } from './terminal.ts';

export function userPromptSubmit(home: Home, input: HookInput): HookOutput | Promise<HookOutput> {
  const { db } = home;
  // SessionStart did not run if the plugin was installed, or repaired, during this session.
  if (terminalByPid(db, input.pid)?.session !== input.id) claimTerminal(home, input, openSession(home, input));
  // One batch at most: a backlog must not hold up a prompt.
  const captured = capture(home, input, { deadline: 0 });
  const command = plainCommand(home, string(input.fields.prompt));
  if (command) return runCommand(home, input, command);
  if (!captured) return {};
  const { session, behind } = captured;
  if (session.endedAt) sessions.update(db, session.key, { endedAt: null });
  if (behind) startBackground(home);
  if (behind || /^\/(?:leftoff:)?ss(?:\s|$)/.test(string(input.fields.prompt))) return {};
  const { warning, request } = watchContext(home, session, input.reported, true);
  const inContext = [...(session.cursor.shown ?? []), ...session.spans.map((span) => span.session)];
  const pointers = home.config.recall_on_prompt
    ? pointersFor(home, viewOf(db, session), string(input.fields.prompt), inContext)
    : [];
  if (pointers.length)
    noteShown(
      db,
      session.id,
      pointers.map(({ id }) => id),
    );
  return { line: warning, context: [request, pointers.length && pointersText(pointers)].filter(Boolean).join('\n') };
}
