import type { Environment } from '../src/config/settings.ts';
import { assertMayEnter } from '../src/environments/agent.ts';
import { findEnvironment, initialEnvironment, requireEnvironment } from '../src/environments/choose.ts';
import { setEnvironment } from '../src/environments/switch.ts';
import { Fault } from '../src/fault.ts';
import type { Home } from '../src/home.ts';
import type { Session } from '../src/store/sessions.ts';
import { terminalByPid } from '../src/store/terminals.ts';
import { isUsersClient } from './commands.ts';
import type { HookInput } from './input.ts';

function environmentFor(home: Home, input: HookInput, known: Session | undefined): Environment | undefined {
  const { config } = home;
  const terminal = terminalByPid(home.db, input.pid);
  const isResumed = known?.environment && terminal?.session !== input.id;
  if (terminal && !isResumed) return findEnvironment(config, terminal.environment);
  const environment =
    known?.environment && known.cursor.chosen
      ? requireEnvironment(config, known.environment)
      : initialEnvironment(config, input.cwd, known?.environment);
  if (environment) assertMayEnter(environment, () => isUsersClient(home, input));
  return environment;
}

/** Records which session this client now runs, and in which environment. `known` is the session, or what it was forked from. */
export function claimTerminal(
  home: Home,
  input: HookInput,
  known: Session | undefined,
  chosen?: boolean,
): { environment?: Environment; problem?: string } {
  let claim: ReturnType<typeof claimTerminal>;
  try {
    claim = { environment: environmentFor(home, input, known) };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    claim = { problem: `leftoff: no environment is loaded. ${error.message}` };
  }
  setEnvironment(home, input.pid, input.id, claim.environment?.name ?? null, chosen ?? known?.cursor.chosen);
  return claim;
}
