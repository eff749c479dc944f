import { Command, CommanderError } from 'commander';
import { description, version } from '../../package.json';
import { Fault } from '../fault.ts';
import { dataFolder } from '../paths.ts';
import { explainStoreError } from '../store/open.ts';
import { define } from './command.ts';
import { addCompletionCommand } from './completion.ts';
import { addDoctorCommand } from './doctor.ts';
import { addEnvironmentCommands } from './environments.ts';
import { addExchangeCommands } from './exchange.ts';
import { addInstallCommands } from './install.ts';
import { addMemoryCommands } from './memory.ts';
import { tell } from './output.ts';
import { addSearchCommands } from './search.ts';
import { addStatusCommand } from './status.ts';
import { addSyncCommands } from './sync.ts';
import { addUiCommand } from './ui.ts';
import { addWatchCommand } from './watch.ts';
import { addWorkCommands } from './work.ts';

const EXIT = { failed: 1, misused: 2 };

function buildProgram(): Command {
  const program = new Command('leftoff')
    .description(description)
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help for usage.');
  const groups = {
    'Your work:': [addStatusCommand, addWorkCommands, addSearchCommands, addWatchCommand, addUiCommand],
    'Memory:': [addMemoryCommands],
    'Environments:': [addEnvironmentCommands],
    'Moving and sharing:': [addExchangeCommands, addSyncCommands],
    'Setting up:': [addInstallCommands, addDoctorCommand, addCompletionCommand],
  };
  for (const [heading, adders] of Object.entries(groups)) for (const add of adders) add(program.commandsGroup(heading));
  // The launcher runs these two from bundles of their own. They are listed here for their help.
  define(program, 'mcp', 'Serve the tools over MCP on stdio, for any client', ['mcp']);
  define(program, 'statusline', "Print the context gauge for Claude Code's status line", ['install --statusline']);
  program
    .helpCommand(false)
    .addHelpText(
      'after',
      '\nExamples:\n  $ leftoff handoff\n  $ leftoff search "ssl certs" --all\n  $ leftoff search --help',
    );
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
