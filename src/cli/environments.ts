import { randomBytes } from 'node:crypto';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { configPath } from '../config/load.ts';
import { readConfig, settingsOf } from '../config/parse.ts';
import type { Environment } from '../config/settings.ts';
import { assertMayEnter, isInAgentShell } from '../environments/agent.ts';
import { briefOf } from '../environments/brief.ts';
import { findEnvironment, requireEnvironment } from '../environments/choose.ts';
import { addServer, changeServer } from '../environments/edit.ts';
import { Fault } from '../fault.ts';
import { type Home, openHome } from '../home.ts';

import { definedIn } from '../relay/source.ts';
import { addressOf, type ServerSpec } from '../relay/spec.ts';
import { define, defineReport, type Json, openHere, untilInterrupted, wantsJson, wholeNumber } from './command.ts';
import { print, printJson, printTable, tell } from './output.ts';

const MIN_TOKEN = 16;

/** From the file as it is, so that a mistake in it is reported. */
function defined({ folder }: Home, name?: string): [Environment, ServerSpec[]][] {
  const file = readConfig(configPath(folder));
  const wanted = name === undefined ? undefined : requireEnvironment(settingsOf(file), name).name;
  return definedIn(file).filter(([environment]) => !wanted || environment.name === wanted);
}

const publicServer = (spec: ServerSpec): object => ({
  name: spec.name,
  address: addressOf(spec),
  disabled: !!spec.disabled,
  allow: spec.allow,
  deny: spec.deny,
  safe: spec.safe,
});

async function list(_: Json, command: Command): Promise<void> {
  const home = await openHome();
  const all = defined(home);
  if (wantsJson(command))
    return printJson(all.map(([environment, servers]) => ({ ...environment, servers: servers.map(publicServer) })));
  if (!all.length)
    return void tell(`No environments are defined in ${configPath(home.folder)}. \`leftoff env add\` makes one.`);
  const marks = ({ name, omega }: Environment): string =>
    [name === home.config.default_environment && 'default', omega && 'omega'].filter(Boolean).join(', ');
  printTable(
    ['NAME', 'RULES', 'SERVERS', 'DESCRIPTION'],
    all.map(([it, servers]) => [
      it.name,
      marks(it),
      servers
        .filter(({ disabled }) => !disabled)
        .map(({ name }) => name)
        .join(', '),
      it.description ?? '',
    ]),
  );
}

async function show(name: string, _: Json, command: Command): Promise<void> {
  const { home, view } = await openHere();
  const [environment, servers] = defined(home, name)[0] as [Environment, ServerSpec[]];
  if (wantsJson(command)) return printJson({ ...environment, servers: servers.map(publicServer) });
  print(
    `${briefOf(home, view, environment)}\n${environment.paths.length ? `\nFolders: ${environment.paths.join(', ')}\n` : ''}`,
  );
  const limits = (spec: ServerSpec): string =>
    [
      spec.disabled && 'disabled',
      ...(['allow', 'deny', 'safe'] as const).map((key) => spec[key] && `${key}: ${spec[key].join(' ')}`),
    ]
      .filter(Boolean)
      .join('; ');
  if (servers.length)
    printTable(
      ['SERVER', 'ADDRESS', 'LIMITS'],
      servers.map((spec) => [spec.name, addressOf(spec), limits(spec)]),
    );
}

async function check(name: string | undefined, _: Json, command: Command): Promise<void> {
  const home = await openHome();
  const { checkEnvironments } = await import('../relay/health.ts');
  const reachable = defined(home, name).filter(
    ([environment]) => name || !environment.omega || !isInAgentShell(home.db),
  );
  for (const [environment] of reachable) assertMayEnter(environment, () => !isInAgentShell(home.db));
  const report = await checkEnvironments(reachable);
  if (report.some(({ status }) => status === 'down')) process.exitCode = 1;
  if (wantsJson(command)) return printJson(report);
  printTable(
    ['ENVIRONMENT', 'SERVER', 'STATUS', 'LATENCY', 'TOOLS'],
    report.map((it) => [
      it.environment,
      it.server,
      it.status,
      it.latency_ms === undefined ? '' : `${it.latency_ms} ms`,
      it.status === 'up' ? String(it.tools) : '',
    ]),
  );
  for (const { environment, server, problem } of report) if (problem) tell(`${environment} ${server}: ${problem}`);
}

async function edit(name: string, change: (folder: string, name: string) => void, done: string): Promise<void> {
  const home = await openHome();
  const environment = findEnvironment(home.config, name);
  if (environment) assertMayEnter(environment, () => !isInAgentShell(home.db));
  change(home.folder, environment?.name ?? name);
  print(done);
}

const pairs =
  (separator: string) =>
  (text: string, before: Record<string, string> = {}): Record<string, string> => {
    const at = text.indexOf(separator);
    if (at < 1) throw new InvalidArgumentError(`Write it as NAME${separator}value.`);
    return { ...before, [text.slice(0, at).trim()]: text.slice(at + 1).trim() };
  };

type AddOptions = {
  url?: string;
  type?: 'http' | 'sse';
  header?: Record<string, string>;
  env?: Record<string, string>;
};

function add(
  environment: string,
  server: string,
  [command, ...args]: string[],
  { url, type, header, env }: AddOptions,
): Promise<void> {
  const entry = { type, command, args: args.length ? args : undefined, env, url, headers: header };
  return edit(
    environment,
    (folder, name) => addServer(folder, name, server, entry),
    `Added ${server} to ${environment}.`,
  );
}

async function relay(
  name: string,
  options: { host: string; port: number; prefix: boolean; allowHost?: string[] },
): Promise<void> {
  const home = await openHome();
  const [environment, servers] = defined(home, name)[0] as [Environment, ServerSpec[]];
  assertMayEnter(environment, () => !isInAgentShell(home.db));
  if (!options.prefix && servers.filter(({ disabled }) => !disabled).length !== 1)
    throw new Fault('--no-prefix needs an environment with exactly one server.');
  const given = process.env.LEFTOFF_RELAY_TOKEN;
  if (given && given.length < MIN_TOKEN) throw new Fault(`LEFTOFF_RELAY_TOKEN needs at least ${MIN_TOKEN} characters.`);
  const token = given || randomBytes(24).toString('base64url');
  const { serveRelay } = await import('../relay/serve.ts');
  const serving = await serveRelay(home.folder, {
    ...options,
    environment: environment.name,
    token,
    prefixed: options.prefix,
    allowedHosts: options.allowHost ?? [],
  });
  print(`Serving ${environment.name} at ${serving.url}`);
  if (!given) print(`Bearer token for this run: ${token}\nSet LEFTOFF_RELAY_TOKEN to keep one across restarts.`);
  await untilInterrupted();
  await serving.close();
}

export function addEnvironmentCommands(program: Command): void {
  const env = defineReport(program, 'env', 'List, check and edit environments and their servers', [
    'env',
    'env check homelab',
  ]).action(list);
  defineReport(env, 'list', 'List the environments', ['env list']).action(list);
  defineReport(env, 'show <environment>', 'Show its rules and servers', ['env show prod']).action(show);
  defineReport(env, 'check [environment]', 'Connect to each server, and report its health, latency and tool count', [
    'env check',
  ]).action(check);
  define(env, 'add <environment> <server> [command...]', 'Add a server, and the environment if it is new', [
    'env add blog files -- mcp-server-filesystem ~/blog',
    "env add prod db --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${DB_TOKEN}'",
  ])
    .option('--url <url>', 'a remote server')
    .addOption(new Option('--type <type>', 'its transport; by default both are tried').choices(['http', 'sse']))
    .option('--header <name:value>', 'a header to send', pairs(':'))
    .option('--env <name=value>', 'a variable for the command', pairs('='))
    .action(add);
  for (const [action, description] of [
    ['disable', 'Switch a server off'],
    ['enable', 'Switch a server on again'],
    ['remove', 'Remove a server'],
  ] as const) {
    define(env, `${action} <environment> <server>`, description, [`env ${action} homelab files`]).action(
      (environment: string, server: string) =>
        edit(environment, (folder, name) => changeServer(folder, name, server, action), `${server} is ${action}d.`),
    );
  }
  define(
    program,
    'relay <environment>',
    "Serve an environment's tools to other machines, with the bearer token in LEFTOFF_RELAY_TOKEN",
    ['relay homelab', 'relay homelab --host 0.0.0.0 --allow-host nas.lan'],
  )
    .option('--host <address>', 'the address to bind', '127.0.0.1')
    .option('--port <n>', 'the port; 0 for any free one', wholeNumber(0, 65_535), 8_100)
    .option('--allow-host <names...>', 'host names by which clients may reach it')
    .option('--no-prefix', "serve a single server under its own tools' names")
    .action(relay);
}
