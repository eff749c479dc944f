import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import spawn from 'cross-spawn';
import { Fault } from '../fault.ts';
import { clientFolder } from '../paths.ts';
import { fields } from '../transcript/fields.ts';
import { parseLine } from '../transcript/lines.ts';
import { pluginFolder, writePlugin } from './plugin.ts';

const PLUGIN = 'leftoff@leftoff';

/** Runs the client's own CLI, which alone edits the client's settings. Undefined if it is not installed. */
function claude(...args: string[]): { ok: boolean; output: string } | undefined {
  const { error, status, stdout, stderr } = spawn.sync('claude', args, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: 120_000,
  });
  return (error as NodeJS.ErrnoException | null)?.code === 'ENOENT'
    ? undefined
    : { ok: status === 0, output: `${stderr}${stdout}`.trim() };
}

function must(...args: string[]): void {
  const result = claude(...args);
  if (!result?.ok) throw new Fault(`\`claude ${args.join(' ')}\` failed: ${result?.output}`);
}

export function isRegistered(): boolean {
  const file = join(clientFolder(), 'plugins', 'installed_plugins.json');
  return existsSync(file) && readFileSync(file, 'utf8').includes('"leftoff@');
}

/** Returns false if there is no Claude Code to register with. Safe to repeat. */
export function register(): boolean {
  if (!claude('--version')) return false;
  writePlugin();
  // A marketplace of this name may point at another copy.
  claude('plugin', 'marketplace', 'remove', 'leftoff');
  must('plugin', 'marketplace', 'add', pluginFolder());
  must('plugin', 'install', PLUGIN);
  return true;
}

export function unregister(): void {
  if (isRegistered()) must('plugin', 'uninstall', PLUGIN);
  claude('plugin', 'marketplace', 'remove', 'leftoff');
  for (const folder of [pluginFolder(), join(clientFolder(), 'plugins', 'cache', 'leftoff')])
    rmSync(folder, { recursive: true, force: true });
}

export function isEnabled(): boolean {
  const file = join(clientFolder(), 'settings.json');
  const { enabledPlugins, disableAllHooks } = (existsSync(file) && parseLine(readFileSync(file))) || {};
  return !disableAllHooks && fields(enabledPlugins)[PLUGIN] !== false;
}
