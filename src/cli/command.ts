import { type Command, InvalidArgumentError } from 'commander';
import { initialEnvironment } from '../environments/choose.ts';
import { type Home, openHome } from '../home.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { locate } from '../sessions/place.ts';
import { sessionById } from '../store/sessions.ts';

export type Json = { json?: boolean };

/** A subcommand with examples in its help. */
export function define(parent: Command, usage: string, description: string, examples: string[]): Command {
  const help = ['', 'Examples:', ...examples.map((example) => `  $ leftoff ${example}`)].join('\n');
  return parent.command(usage).description(description).addHelpText('after', help);
}

/** A subcommand that reports, and so has `--json`. */
export const defineReport = (...args: Parameters<typeof define>): Command =>
  define(...args).option('--json', 'print JSON');

export const wholeNumber =
  (min: number, max: number) =>
  (text: string): number => {
    const value = Number(text.replace(/[,_](?=\d{3})/g, ''));
    if (!Number.isInteger(value) || value < min || value > max)
      throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
    return value;
  };

/** The store as seen from the current folder, and from the session whose shell this is, if any. */
export async function openHere(): Promise<{ home: Home; view: Viewpoint }> {
  const home = await openHome();
  const id = process.env.CLAUDE_CODE_SESSION_ID;
  const session = sessionById(home.db, id);
  const environment = session ? session.environment : initialEnvironment(home.config, process.cwd())?.name;
  return { home, view: { ...locate(home.db, process.cwd()), session: id, environment } };
}

export const untilInterrupted = (): Promise<unknown> =>
  new Promise((done) => process.once('SIGINT', done).once('SIGTERM', done).once('SIGHUP', done));

/** For a subcommand whose parent has `--json` too, and so takes the flag. */
export const wantsJson = (command: Command): boolean => !!command.optsWithGlobals<Json>().json;
