import { rmSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { Fault } from '../fault.ts';
import { type Home, openHome } from '../home.ts';
import { forgettable } from '../memories/forget.ts';
import { embedInBackground } from '../sessions/background.ts';
import { withServer } from '../sync/connection.ts';
import { syncNow } from '../sync/replicate.ts';
import { addMember, members, prepareServer, removeMember } from '../sync/schema.ts';
import { publicUrl, readSyncSettings, syncFile, writeSyncSettings } from '../sync/settings.ts';
import { syncLine, syncStatus } from '../sync/status.ts';
import { count } from '../text/time.ts';
import { define, defineReport, type Json, openHere, wantsJson } from './command.ts';
import { print, printJson, printTable } from './output.ts';

async function sync(home: Home, json?: boolean): Promise<void> {
  const synced = await syncNow(home);
  if (json) printJson(synced);
  else print(`Received ${count(synced.pulled, 'record')} and sent ${count(synced.pushed, 'record')}.`);
}

async function run({ json, background }: Json & { background?: boolean }): Promise<void> {
  const home = await openHome();
  await sync(home, json);
  if (background) embedInBackground(home);
}

async function init(url: string, { copy }: { copy: boolean }): Promise<void> {
  const home = await openHome();
  const { me, searches } = await withServer(url, prepareServer);
  writeSyncSettings(home.folder, { url, copy });
  print(`Syncing with ${publicUrl(url)} as ${me}.${searches ? '' : ' It has no pgvector, so `search --team` is off.'}`);
  await sync(home);
}

async function status(_: Json, command: Command): Promise<void> {
  const state = syncStatus(await openHome());
  if (wantsJson(command)) printJson(state ?? null);
  else if (!state) print('Sync is not set up.');
  else
    print(`${state.server}: ${syncLine(state)}${state.problem ? `\nThe last attempt failed: ${state.problem}` : ''}`);
}

async function share(idOrName: string): Promise<void> {
  const { home, view } = await openHere();
  await syncNow(home);
  const target = forgettable(home.db, view, idOrName, 'shared');
  if (!('save' in target || 'memory' in target))
    throw new Fault('Sessions stay private. Save one with /ss, and share the save.');
  const [table, { key }] = 'save' in target ? ['saves', target.save] : ['memories', target.memory];
  home.db.run(`UPDATE ${table} SET shared = 1, dirty = dirty + 1 WHERE key = ? AND NOT shared`, key);
  print('It is shared with the team, and so are your later versions of it.');
  await sync(home);
}

const syncUrl = async (): Promise<string> => readSyncSettings((await openHome()).folder).url;

async function listMembers(_: Json, command: Command): Promise<void> {
  const all = await withServer(await syncUrl(), members);
  if (wantsJson(command)) printJson(all);
  else
    printTable(
      ['MEMBER', 'ROLE'],
      all.map(({ name, admin }) => [name, admin ? 'admin' : 'member']),
    );
}

async function add(name: string): Promise<void> {
  const url = new URL(await syncUrl());
  const password = await withServer(url.href, (server) => addMember(server, name));
  Object.assign(url, { username: name, password: password ?? 'THEIR-PASSWORD' });
  for (const key of ['user', 'password']) url.searchParams.delete(key);
  print(
    `${name} is a member. Give them this${password ? '; the password is not shown again' : ''}:\n\n  leftoff sync init '${url.href}'`,
  );
}

export function addSyncCommands(program: Command): void {
  const command = defineReport(
    program,
    'sync',
    'Replicate through PostgreSQL now. Once set up, it also runs by itself',
    ['sync init postgres://me@db.example.com/leftoff', 'sync'],
  )
    .addOption(new Option('--background').hideHelp())
    .action(run);
  define(command, 'init <url>', 'Set up sync, and the server if it is new', [
    'sync init postgres://me@db.example.com/leftoff',
  ])
    .option('--no-copy', "leave the team's records on the server, for search --team")
    .action(init);
  defineReport(command, 'status', 'Show when it last ran and what is waiting', ['sync status']).action(status);
  define(command, 'share <id>', 'Share a save or memory with the team', ['sync share auth-spec']).action(share);
  define(command, 'off', 'Stop syncing. Both sides keep what they have', ['sync off']).action(async () => {
    rmSync(syncFile((await openHome()).folder), { force: true });
    print('Sync is off.');
  });
  const team = defineReport(command, 'members', "List the team's members", [
    'sync members',
    'sync members add ops',
  ]).action(listMembers);
  define(team, 'add <name>', 'Add a member, creating their role if need be', ['sync members add ops']).action(add);
  define(team, 'remove <name>', "Take a member's access away", ['sync members remove ops']).action(
    async (name: string) => {
      await withServer(await syncUrl(), (server) => removeMember(server, name));
      print(`${name} is no longer a member.`);
    },
  );
}
