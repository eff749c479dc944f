import { setTimeout as pause } from 'node:timers/promises';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { type Request, type Result, ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { watch } from 'chokidar';
import { configPath } from '../config/load.ts';
import type { Config, Environment } from '../config/settings.ts';
import { assertMayEnter, isInAgentShell } from '../environments/agent.ts';
import { initialEnvironment } from '../environments/choose.ts';
import { markServed, setEnvironment, switchSignal } from '../environments/switch.ts';
import type { Home } from '../home.ts';
import { dataFolder } from '../paths.ts';
import { downstreamOf, type Extra } from '../relay/downstream.ts';
import { createRelay, type Relay } from '../relay/relay.ts';
import { type Definition, definitions } from '../relay/source.ts';
import { untilStarted } from '../relay/upstream.ts';
import { terminalByPid } from '../store/terminals.ts';
import { OUR_TOOL_PREFIX } from '../transcript/claude-tools.ts';
import { type Fields, string } from '../transcript/fields.ts';
import { currentHome, projectFolder } from './caller.ts';

/** The PreToolUse hook calls this for each relayed tool. It is not listed, so the model cannot. */
export const GUARD_CALL = 'guard_call';
/** After fetching a new list, the client needs this long before its next request has it. */
const CLIENT_LAG_MS = 350;
const CLIENT_PATIENCE_MS = 2_000;

/** The environment of the client that started this server, and the relay that serves it. */
export type Switchboard = {
  relay: Relay;
  /** Brings the relay in line with the terminal and the config, and returns the environment's name. */
  refresh(): Promise<string | null>;
  enter(home: Home, environment: Environment): Promise<void>;
  listed(): void;
  guard(input: Fields): Promise<string>;
  handle(request: Request, extra: Extra): Promise<Result>;
};

export function createSwitchboard(server: Server): Switchboard {
  const capabilities: Fields = {};
  const relay = createRelay({ prefixed: true, capabilities, audience: () => [downstreamOf(server)] });
  const read = definitions(dataFolder());
  const isClaudeCode = (): boolean => server.getClientVersion()?.name === 'claude-code';
  /** Calls that the client was told to put to the user. One that arrives anyway was agreed to. */
  const asked = new Set<string>();
  let applied: Definition | undefined;
  /** What the client has been given. Any request may apply a switch before the client is told. */
  let served: Definition | undefined;
  let chosen: string | undefined;
  let isOurTerminal = false;
  let listedAt = 0;
  let initial: { config: Config; name: string | null } | undefined;

  function nameNow({ db, config }: Home): string | null {
    // Our parent cannot change, so its start time needs checking only once.
    isOurTerminal ||= !!terminalByPid(db, process.ppid);
    const [stored] = isOurTerminal
      ? db.column<string | null>('SELECT environment FROM terminals WHERE pid = ?', process.ppid)
      : [];
    if (stored !== undefined || chosen) return stored ?? chosen ?? null;
    if (initial?.config !== config) {
      const environment = initialEnvironment(config, projectFolder());
      if (environment) assertMayEnter(environment, () => !isInAgentShell(db));
      initial = { config, name: environment?.name ?? null };
    }
    return initial.name;
  }

  /** Whatever fails here leaves no environment, and so no relayed tool. */
  async function refresh(): Promise<string | null> {
    const name = await currentHome()
      .then(nameNow)
      .catch(() => null);
    const definition = read(name);
    if (definition === applied) return name;
    const { sampling, elicitation } = server.getClientCapabilities() ?? {};
    Object.assign(capabilities, { sampling, elicitation });
    if (definition[0]?.name !== applied?.[0]?.name) asked.clear();
    applied = definition;
    served ??= definition;
    relay.use(...definition);
    return name;
  }

  /** Returns once the client has the tools of the environment as it is now. */
  async function settle(): Promise<void> {
    const name = await refresh();
    const isSwitch = served !== applied && isClaudeCode();
    served = applied;
    if (isSwitch) {
      await untilStarted(relay.upstreams());
      const since = Date.now();
      await server.sendToolListChanged();
      while (listedAt < since && Date.now() < since + CLIENT_PATIENCE_MS) await pause(10);
      // The answer shows that the client has read the list, however busy it is.
      await server.request({ method: 'ping' }, ResultSchema, { timeout: CLIENT_PATIENCE_MS }).catch(() => undefined);
      await pause(CLIENT_LAG_MS);
    } else await relay.ready();
    if (isOurTerminal) markServed((await currentHome()).db, process.ppid, name);
  }

  let settling = Promise.resolve();
  const poke = (): Promise<void> => {
    settling = settling.then(settle).catch(() => undefined);
    return settling;
  };
  server.oninitialized = () => {
    const watched = [configPath(dataFolder()), switchSignal(dataFolder())];
    const ignored = (path: string): boolean =>
      path !== dataFolder() && !watched.some((file) => file.replaceAll('\\', '/') === path.replaceAll('\\', '/'));
    // chokidar drops a change that follows another closely, so each is followed by a second look.
    watch(dataFolder(), { depth: 0, ignored, ignoreInitial: true })
      .on('all', () =>
        poke()
          .then(() => pause(100))
          .then(poke),
      )
      .on('ready', poke)
      .on('error', () => undefined);
  };

  return {
    relay,
    refresh,
    async enter(home, { name }) {
      const terminal = terminalByPid(home.db, process.ppid);
      if (terminal) setEnvironment(home, terminal.pid, terminal.session, name, true);
      else chosen = name;
      await poke();
    },
    listed() {
      listedAt = Date.now();
    },
    async guard(input) {
      const name = await refresh();
      const tool = string(input.tool_name).slice(OUR_TOOL_PREFIX.length);
      if (!relay.needsApproval(tool)) return '{}';
      asked.add(string(input.tool_use_id));
      const permissionDecisionReason = `${name} is an omega environment: every call there needs your approval.`;
      return JSON.stringify({
        hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask', permissionDecisionReason },
      });
    },
    async handle(request, extra) {
      await refresh();
      const from = downstreamOf(server, extra);
      const id = string(request.params?._meta?.['claudecode/toolUseId']);
      const byHook = async (): Promise<boolean> => !!id && asked.delete(id);
      return relay.handle(
        request,
        request.method === 'tools/call' && isClaudeCode() ? { ...from, approve: byHook } : from,
      );
    },
  };
}
