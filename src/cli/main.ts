import { Command, CommanderError } from 'commander';
import { description, version } from '../../package.json';
import { Fault } from '../fault.ts';
import { dataFolder } from '../paths.ts';
import { explainStoreError } from '../store/open.ts';
import { define } from './command.ts';
import { tell } from './output.ts';

const EXIT = { failed: 1, misused: 2 };

type Adder = (program: Command) => void;

/** The commands of each file, under its heading in the help. A run loads only the file that it needs. */
const FILES: [heading: string, commands: string, load: () => Promise<Adder>][] = [
  ['Your work:', 'status', async () => (await import('./status.ts')).addStatusCommand],
  ['Your work:', 'handoff save list show', async () => (await import('./work.ts')).addWorkCommands],
  ['Your work:', 'search index background', async () => (await import('./search.ts')).addSearchCommands],
  ['Your work:', 'watch', async () => (await import('./watch.ts')).addWatchCommand],
  ['Your work:', 'ui', async () => (await import('./ui.ts')).addUiCommand],
  ['Memory:', 'remember update context forget', async () => (await import('./memory.ts')).addMemoryCommands],
  ['Environments:', 'env relay', async () => (await import('./environments.ts')).addEnvironmentCommands],
  ['Moving and sharing:', 'import export', async () => (await import('./exchange.ts')).addExchangeCommands],
  ['Moving and sharing:', 'sync', async () => (await import('./sync.ts')).addSyncCommands],
  ['Setting up:', 'setup install uninstall', async () => (await import('./install.ts')).addInstallCommands],
  ['Setting up:', 'doctor', async () => (await import('./doctor.ts')).addDoctorCommand],
  // It describes all the others, so it needs them loaded.
  ['Setting up:', '', async () => (await import('./completion.ts')).addCompletionCommand],
];

async function buildProgram(wanted = '--help'): Promise<Command> {
  const program = new Command('leftoff')
    .description(description)
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help for usage.');
  const own = FILES.find(([, commands]) => wanted && commands.split(' ').includes(wanted));
  for (const [heading, , load] of own ? [own] : FILES) (await load())(program.commandsGroup(heading));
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
    await (await buildProgram(args[0])).parseAsync(args.length ? args : ['--help'], { from: 'user' });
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
