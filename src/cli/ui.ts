import type { Command } from 'commander';
import spawn from 'cross-spawn';
import { define, openHere, untilInterrupted, wholeNumber } from './command.ts';
import { print, tell } from './output.ts';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

async function ui({ port, open }: { port: number; open: boolean }): Promise<void> {
  const { serveViewer } = await import('../viewer/server.ts');
  const { home, view } = await openHere();
  const { url, ticketUrl } = await serveViewer(home, view, port);
  print(url);
  tell('leftoff is showing what it knows at that address. Ctrl-C stops it.');
  if (open && process.stdout.isTTY)
    spawn(OPENERS[process.platform] ?? 'xdg-open', [ticketUrl], { stdio: 'ignore', detached: true })
      .on('error', () => undefined)
      .unref();
  await untilInterrupted();
  process.exit();
}

export function addUiCommand(program: Command): void {
  define(program, 'ui', 'See and correct what leftoff knows, in your browser', ['ui', 'ui --no-open --port 8200'])
    .option('--port <n>', 'the port on loopback; by default any free one', wholeNumber(0, 65_535), 0)
    .option('--no-open', 'only print the address')
    .action(ui);
}
