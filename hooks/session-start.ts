import { briefOf } from '../src/environments/brief.ts';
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
import { terminalByPid } from '../src/store/terminals.ts';
import { syncBeforeHydrating } from '../src/sync/trigger.ts';
import { type HookInput, type HookOutput, soon } from './input.ts';
import { claimTerminal } from './terminal.ts';

function hydrate(
  home: Home,
  input: HookInput,
  session: Session,
  previous: Session | undefined,
  taken: number,
): Hydration {
  const view = viewOf(home.db, session);
  const caughtUp = (): Session => capture(home, input, { deadline: soon() })?.session ?? session;
  switch (input.fields.source) {
    case 'compact':
      return afterCompaction(home, view, caughtUp(), taken);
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

export async function sessionStart(home: Home, input: HookInput): Promise<HookOutput> {
  const { db } = home;
  const before = terminalByPid(db, input.pid)?.session;
  const opened = openSession(home, input);
  const wasChosen = before && input.fields.source !== 'resume' ? sessionById(db, before)?.cursor.chosen : undefined;
  const { environment, problem } = claimTerminal(home, input, opened, wasChosen);
  const session = environment || opened?.environment ? sessionById(db, input.id) : opened;
  const view = session ? viewOf(db, session) : { worktree: input.cwd };
  const brief = environment ? briefOf(home, view, environment) : '';
  const notice = problem ?? (environment && `leftoff: environment ${environment.name}`);
  if (!session) return { context: brief, line: notice };

  if (session.endedAt) sessions.update(db, session.key, { endedAt: null });
  if (input.fields.source === 'startup') await syncBeforeHydrating(home);
  if (recoverProject(home, view, soon())) startBackground(home);
  const { text, line, shown } = hydrate(
    home,
    input,
    session,
    before === input.id ? undefined : sessionById(db, before),
    brief.length + 1,
  );
  if (shown || input.fields.source === 'compact')
    changeSession(db, session.id, ({ cursor }) => Object.assign(cursor, { shown }));
  return {
    context: [brief, text].filter(Boolean).join('\n'),
    line: [notice, line].filter(Boolean).join('\n') || undefined,
  };
}
