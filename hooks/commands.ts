import type { Environment } from '../src/config/settings.ts';
import { assertMayEnter, descendsFromSession } from '../src/environments/agent.ts';
import { briefOf } from '../src/environments/brief.ts';
import { findEnvironment, requireEnvironment } from '../src/environments/choose.ts';
import { setEnvironment, untilServed } from '../src/environments/switch.ts';
import { Fault } from '../src/fault.ts';
import { BUDGETS } from '../src/handoff/render.ts';
import type { Home } from '../src/home.ts';
import { ownModel } from '../src/search/model.ts';
import { openSession } from '../src/sessions/capture.ts';
import { type Viewpoint, viewOf } from '../src/sessions/choose.ts';
import { lookUp, restore } from '../src/sessions/restore.ts';
import { readSaveArguments, savedLine, saveState } from '../src/sessions/save.ts';
import type { HookInput, HookOutput } from './input.ts';

/** `isSlash` tells a command, which only the user can type, from plain words, which the model can schedule. */
export type Command = { name: string; words: string; isSlash: boolean };

type Call = Command & { home: Home; input: HookInput; view: Viewpoint };

/** Whether this hook was run by a client that a person started, and not from a session's shell. */
export const isUsersClient = (home: Home, { pid }: HookInput): boolean =>
  process.ppid === pid && !descendsFromSession(home.db, pid);

async function enter({ home, input, view, isSlash }: Call, environment: Environment): Promise<HookOutput> {
  assertMayEnter(environment, () => isSlash && isUsersClient(home, input));
  setEnvironment(home, input.pid, input.id, environment.name, true);
  await untilServed(home, input.pid);
  return { line: `leftoff: environment ${environment.name}`, context: briefOf(home, view, environment) };
}

function ss({ home, view, words }: Call): HookOutput {
  const saved = saveState(home, view, readSaveArguments(words));
  const naming = saved.save.name ? `with the name ${JSON.stringify(saved.save.name)}` : 'with no name';
  return {
    line: `leftoff: ${savedLine(saved)}`,
    context: `leftoff has saved the conversation's facts. Now call save_state ${naming} to add your summary.`,
  };
}

async function rs(call: Call): Promise<HookOutput> {
  const { home, words } = call;
  const [, first, rest = ''] = /^\s*(\S*)([\s\S]*)/.exec(words) ?? [];
  const environment = findEnvironment(home.config, first);
  if (!environment) {
    const { found, text, line } = restore(home, call.view, await lookUp(home, call.view, words, ownModel));
    return found ? { context: text, line } : { answer: line };
  }
  const entered = await enter(call, environment);
  const view = { ...call.view, environment: environment.name };
  const room = Math.min(BUDGETS.full, BUDGETS.hook - (entered.context?.length ?? 0) - 1);
  const { text, line } = restore(home, view, await lookUp(home, view, rest, ownModel, environment.name), room);
  return { line: `${entered.line}\n${line}`, context: `${entered.context}\n${text}` };
}

const load = (call: Call): Promise<HookOutput> => enter(call, requireEnvironment(call.home.config, call.words.trim()));

const COMMANDS: Record<string, (call: Call) => HookOutput | Promise<HookOutput>> = { ss, rs, load };

/** `ss`, `rs`, `rs homelab` or `load prod` as a whole prompt. Only where there are environments, and only with a known one. */
export function plainCommand({ config }: Home, prompt: string): Command | undefined {
  const [, name = '', environment, query = ''] =
    (config.environments.length && /^(ss|rs|load)(?: +(\S+)( +["“].*)?)?$/i.exec(prompt.trim())) || [];
  const command = name.toLowerCase();
  const isWhole = environment
    ? findEnvironment(config, environment) && (command === 'rs' || (command === 'load' && !query))
    : command === 'ss' || command === 'rs';
  return isWhole ? { name: command, words: (environment ?? '') + query, isSlash: false } : undefined;
}

/** Our commands. Their arguments arrive as data, and never pass through a shell. */
export async function runCommand(home: Home, input: HookInput, command: Command): Promise<HookOutput> {
  const run = COMMANDS[command.name];
  if (!run) return {};
  const session = openSession(home, input);
  if (!session && command.name !== 'load')
    return { answer: 'leftoff: this session is not recorded: it is disabled, forgotten or in an excluded folder.' };
  try {
    return await run({ ...command, home, input, view: session ? viewOf(home.db, session) : { worktree: input.cwd } });
  } catch (error) {
    if (error instanceof Fault) return { answer: `leftoff: ${error.message}` };
    throw error;
  }
}
