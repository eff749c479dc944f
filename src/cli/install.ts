import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { Fault, messageOf } from '../fault.ts';
import { type Home, openHome } from '../home.ts';
import { register, unregister } from '../install/client.ts';
import { runExample } from '../install/example.ts';
import { addStatusLine, removeStatusLine } from '../install/statusline.ts';
import { dataFolder, launcher } from '../paths.ts';
import { loadModel } from '../search/model.ts';
import { startBackground } from '../sessions/background.ts';
import { viewOf } from '../sessions/choose.ts';
import { restore } from '../sessions/restore.ts';
import { STANDING, sessions } from '../store/sessions.ts';
import { define } from './command.ts';
import { importWithProgress, printReport } from './exchange.ts';
import { print, tell } from './output.ts';
import { printHits } from './search.ts';

const NO_CLIENT = 'Claude Code was not found on PATH';
/** LEFTOFF_HOME may name a folder that holds other things too. */
const OUR_FILES =
  /^(?:leftoff\.db.*|config\.(?:yaml|cache\.json)|sync\.json|statusline\.json|switched|ran|models|notices|disabled|dist|backups|background\.lock|sync\.lock)$/;

async function fetchModel({ folder, config }: Home): Promise<boolean> {
  tell('Fetching the embedding model, unless it is here (23 MB)…');
  try {
    await loadModel(folder, config.embedding, { download: true });
    print('Search by meaning is ready.');
    return true;
  } catch (error) {
    print(`Search is by keyword for now: ${messageOf(error)}. leftoff tries again by itself.`);
    return false;
  }
}

async function install({ statusline }: { statusline?: boolean }): Promise<void> {
  const home = await openHome();
  if (!register()) throw new Fault(`${NO_CLIENT}. Install it, then run this again.`);
  print('leftoff is registered with Claude Code, and starts with your next session.');
  if (statusline)
    print(addStatusLine() ? 'The status line is added, below the one that you had.' : 'The status line is added.');
  await fetchModel(home);
  print('`leftoff import` brings in your past sessions.');
}

async function setup(): Promise<void> {
  const home = await openHome();
  const isRegistered = register();
  print(isRegistered ? 'leftoff is registered with Claude Code.' : `${NO_CLIENT}, so the plugin is not registered.`);
  const hasModel = await fetchModel(home);
  const report = await importWithProgress(home, []);
  if (report.length) printReport(report);
  const [latest] = sessions.select(
    home.db,
    `WHERE standing > ${STANDING.empty} ORDER BY standing DESC, active_at DESC LIMIT 1`,
  );
  if (latest) {
    if (hasModel) startBackground(home);
    print(`\nYour latest work, as a new session in ${latest.worktree} gets it:\n`);
    print(restore(home, viewOf(home.db, latest), { targets: [latest] }, 4_000).text);
  } else {
    const { handoff, query, hits } = await runExample(home, hasModel);
    print(
      `\nThere is no history on this machine yet. This is what a new session gets after our example session:\n\n${handoff}\n`,
    );
    print(`A search for "${query}" finds:\n`);
    printHits(hits);
  }
  const next = isRegistered
    ? 'start Claude Code and work as usual. /ss saves, /rs restores.'
    : 'install Claude Code, then run `npm run setup` again.';
  print(`\nNext: ${next}\nThe command line is \`node ${launcher}\`; \`npm link\` puts it on your PATH as \`leftoff\`.`);
}

function uninstall({ purge }: { purge?: boolean }): void {
  removeStatusLine();
  unregister();
  const folder = dataFolder();
  if (purge && existsSync(folder)) {
    for (const name of readdirSync(folder).filter((file) => OUR_FILES.test(file)))
      rmSync(join(folder, name), { recursive: true, force: true });
    if (!readdirSync(folder).length) rmdirSync(folder);
  }
  print(
    `leftoff is removed from Claude Code. ${purge ? 'Its data is deleted.' : `Your data stays in ${folder}; --purge deletes it.`}`,
  );
}

export function addInstallCommands(program: Command): void {
  define(program, 'setup', 'Install, import past sessions and show the latest handoff', ['setup']).action(setup);
  define(program, 'install', 'Register the plugin with Claude Code and fetch the model', [
    'install',
    'install --statusline',
  ])
    .option('--statusline', "also add the context gauge to Claude Code's status line")
    .action(install);
  define(program, 'uninstall', 'Remove the plugin from Claude Code', ['uninstall', 'uninstall --purge'])
    .option('--purge', 'also delete everything that leftoff stored')
    .action(uninstall);
}
