import { existsSync, statSync } from 'node:fs';
import type { EnvironmentEntry } from '../config/environment-schema.ts';
import { configPath } from '../config/load.ts';
import { readConfig, settingsOf } from '../config/parse.ts';
import type { ConfigFile } from '../config/schema.ts';
import type { Environment } from '../config/settings.ts';
import { type ServerSpec, serversOf } from './spec.ts';

export type Definition = [environment: Environment | undefined, servers: ServerSpec[]];

export const definedIn = (file: ConfigFile): [Environment, ServerSpec[]][] =>
  settingsOf(file).environments.map((environment) => [
    environment,
    serversOf(file.environments[environment.name] as EnvironmentEntry),
  ]);

/**
 * Reads an environment's rules and servers together, from the config as it is now. A broken file leaves the last good
 * one in force, or with none, no servers. It gives the same object for as long as nothing has changed.
 */
export function definitions(folder: string): (name: string | null | undefined) => Definition {
  let [stamp, asked] = ['', ''];
  let file: ConfigFile | undefined;
  let definition: Definition = [undefined, []];
  return (name) => {
    const stats = existsSync(configPath(folder)) ? statSync(configPath(folder), { throwIfNoEntry: false }) : undefined;
    const now = `${stats?.ctimeMs} ${stats?.size}`;
    if (now === stamp && asked === (name ?? '')) return definition;
    try {
      file = readConfig(configPath(folder));
    } catch {
      // The hooks tell the user.
    }
    [stamp, asked] = [now, name ?? ''];
    definition = (file && definedIn(file).find(([environment]) => environment.name === name)) ?? [undefined, []];
    return definition;
  };
}
