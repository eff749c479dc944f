import type { Config, Environment } from '../config/settings.ts';
import { Fault } from '../fault.ts';
import { within } from '../paths.ts';
import { gist } from '../text/clip.ts';
import { realPath } from '../workspace/git.ts';

export const findEnvironment = (config: Config, name: string | null | undefined): Environment | undefined =>
  config.environments.find((environment) => environment.name.toLowerCase() === name?.toLowerCase());

/** An unknown name is an error, never the default. */
export function requireEnvironment(config: Config, name: string): Environment {
  const environment = findEnvironment(config, name);
  if (environment) return environment;
  const known = config.environments.map((other) => other.name).join(', ');
  const problem = name ? `There is no environment named "${gist(name, 40)}".` : 'Name an environment.';
  throw new Fault(`${problem} ${known ? `There are: ${known}.` : 'None is defined in config.yaml.'}`);
}

/** The environment whose `paths` hold the folder most closely. */
export function environmentOfFolder(config: Config, cwd: string): Environment | undefined {
  const claims = config.environments.flatMap((environment) =>
    environment.paths.map((path) => ({ environment, inner: within(realPath(path), realPath(cwd)) })),
  );
  return claims
    .filter(({ inner }) => inner !== undefined)
    .sort((a, b) => (a.inner as string).length - (b.inner as string).length)[0]?.environment;
}

/** What a terminal starts with: LEFTOFF_ENV, else what it had before, else its folder's, else the default. */
export function initialEnvironment(config: Config, cwd: string, before?: string | null): Environment | undefined {
  const name = process.env.LEFTOFF_ENV || before;
  return name
    ? requireEnvironment(config, name)
    : (environmentOfFolder(config, cwd) ?? findEnvironment(config, config.default_environment));
}
