import type { Home } from '../src/home.ts';
import { startBackground } from '../src/sessions/background.ts';
import { capture, openSession, recoverProject } from '../src/sessions/capture.ts';
import { viewOf } from '../src/sessions/choose.ts';
import {
  afterClear,
  afterCompaction,
  atStartup,
  type Hydration,
  onResume,
  wasSavedLast,
} from '../src/sessions/hydrate.ts';
import { changeSession, type Session, sessionById, sessions } from '../src/store/sessions.ts';
import { putTerminal, terminalByPid } from '../src/store/terminals.ts';
import { type HookInput, type HookOutput, soon } from './input.ts';

function hydrate(home: Home, input: HookInput, session: Session, previous: Session | undefined): Hydration {
  const view = viewOf(home.db, session);
  const caughtUp = (): Session => capture(home, input, { deadline: soon() })?.session ?? session;
  switch (input.fields.source) {
    case 'compact':
      return afterCompaction(home, view, caughtUp());
    case 'resume':
      return onResume(home, view, caughtUp());
    case 'fork':
      return onResume(home, view, previous ?? caughtUp());
    case 'clear':
      if (previous && wasSavedLast(home, previous)) sessions.update(home.db, session.key, { continues: previous.id });
      return afterClear(home, view, previous);
    default:
      return atStartup(home, view);
  }
}

export function sessionStart(home: Home, input: HookInput): HookOutput {
  const { db } = home;
  const terminal = terminalByPid(db, input.pid);
  const session = db.transaction(() => {
    const opened = openSession(home, input);
    if (opened) putTerminal(db, { pid: input.pid, session: input.id, environment: null });
    if (opened?.endedAt) sessions.update(db, opened.key, { endedAt: null });
    return opened;
  });
  if (!session) return {};
  if (recoverProject(home, viewOf(db, session), soon())) startBackground(home);
  const previous = terminal?.session === input.id ? undefined : sessionById(db, terminal?.session);
  const { text, line, shown } = hydrate(home, input, session, previous);
  if (shown || input.fields.source === 'compact')
    changeSession(db, session.id, ({ cursor }) => Object.assign(cursor, { shown }));
  return { context: text, line };
}
