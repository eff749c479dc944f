import { Command, CommanderError } from 'commander';
import { description, version } from '../../package.json';
import { Fault } from '../fault.ts';
import { dataFolder } from '../paths.ts';
import { explainStoreError } from '../store/open.ts';
import { define } from './command.ts';
import { addEnvironmentCommands } from './environments.ts';
import { addExchangeCommands } from './exchange.ts';
import { addInstallCommands } from './install.ts';
import { addMemoryCommands } from './memory.ts';
import { tell } from './output.ts';
import { addSearchCommands } from './search.ts';
import { addStatusCommand } from './status.ts';
import { addSyncCommands } from './sync.ts';
import { addWatchCommand } from './watch.ts';
import { addWorkCommands } from './work.ts';

const EXIT = { failed: 1, misused: 2 };

function buildProgram(): Command {
  const program = new Command('leftoff')
    .description(description)
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help for usage.');
  for (const add of [
    addStatusCommand,
    addWatchCommand,
    addWorkCommands,
    addSearchCommands,
    addMemoryCommands,
    addEnvironmentCommands,
    addExchangeCommands,
    addSyncCommands,
    addInstallCommands,
  ])
    add(program);
  // The launcher runs this from a bundle of its own. It is listed here for its help.
  define(program, 'mcp', 'Serve the tools over MCP on stdio, for any client', ['mcp']);
  return program;
}

export async function main(args: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => process.exit());
  try {
    await buildProgram().parseAsync(args.length ? args : ['--help'], { from: 'user' });
  } catch (raw) {
    const error = explainStoreError(raw, dataFolder());
    if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.misused;
    else {
      const isExpected = error instanceof Fault || (error instanceof Error && 'syscall' in error);
      tell(`leftoff: ${isExpected ? error.message : (error as Error).stack}`);
      process.exitCode = EXIT.failed;
    }
  }
}
