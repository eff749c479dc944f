import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { configPath } from '../config/load.ts';
import { readConfig } from '../config/parse.ts';
import { isInAgentShell } from '../environments/agent.ts';
import { findSources, transcriptFolders } from '../exchange/discover.ts';
import { importAll } from '../exchange/import.ts';
import { Fault, messageOf } from '../fault.ts';
import { type Home, openHome } from '../home.ts';
import { isEnabled, isRegistered, register } from '../install/client.ts';
import { EXAMPLE_TRANSCRIPT } from '../install/example.ts';
import { pluginOrigin } from '../install/plugin.ts';
import { clientFolder, dataFolder, hookMarks, launcher } from '../paths.ts';
import { checkEnvironments } from '../relay/health.ts';
import { definedIn } from '../relay/source.ts';
import { loadModel } from '../search/model.ts';
import { loadVectorFunctions } from '../search/vectors.ts';
import { indexNow } from '../sessions/backlog.ts';
import { mayRecord } from '../sessions/place.ts';
import type { Db } from '../store/driver.ts';
import { writeMeta } from '../store/meta.ts';
import { explainStoreError, isDamage, openStore, storeFile } from '../store/open.ts';
import { sessionById } from '../store/sessions.ts';
import { withServer } from '../sync/connection.ts';
import { syncNow } from '../sync/replicate.ts';
import { serverInfo } from '../sync/schema.ts';
import { readSyncSettings } from '../sync/settings.ts';
import { syncLine, syncStatus } from '../sync/status.ts';
import { ago, count, DAY } from '../text/time.ts';
import { newReading } from '../transcript/events.ts';
import { identify, readEntry, withFile } from '../transcript/files.ts';
import { readLines } from '../transcript/lines.ts';
import { salvage } from './salvage.ts';

/** `run` returns what it found to be well, or throws what is not. `fix` is safe to apply unasked. */
type Check = { name: string; remedy: string; run(): string | Promise<string>; fix?(error: unknown): unknown };

export type Finding = { check: string; ok: boolean; detail: string; remedy?: string; fixed?: string };

const RECENT_TRANSCRIPTS = 10;

async function withHome<Result>(use: (home: Home) => Result): Promise<Awaited<Result>> {
  const home = await openHome();
  try {
    return await use(home);
  } finally {
    home.db.close();
  }
}

function plugin(): string {
  const origin = pluginOrigin();
  if (!isRegistered()) throw new Fault('it is not registered with Claude Code');
  if (!isEnabled())
    throw new Fault("it is switched off in Claude Code's settings: see enabledPlugins and disableAllHooks");
  if (origin && !existsSync(join(origin, 'package.json'))) throw new Fault(`it points at ${origin}, which is gone`);
  return 'registered with Claude Code';
}

function soundness(db: Db): string {
  const [verdict = ''] = db.column<string>('PRAGMA integrity_check(1)');
  if (verdict !== 'ok') throw new Error(`the file is malformed: ${verdict}`);
  writeMeta(db, 'checked', Date.now());
  db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  return `sound and writable, with ${count(db.column<number>('SELECT count(*) FROM sessions')[0] ?? 0, 'session')}`;
}

function store(): string {
  const db = openStore(dataFolder(), 5_000);
  try {
    return soundness(db);
  } finally {
    db.close();
  }
}

function privacy(): string {
  const isOpen =
    process.platform !== 'win32' &&
    statSync(dataFolder()).mode & 0o077 &&
    statSync(storeFile(dataFolder())).mode & 0o077;
  if (isOpen) throw new Fault('other users can read the store');
  return 'only you can read the store';
}

/** Runs the real hooks on our example session, in a store of their own beside the real one. */
function roundTrip(): string {
  const [folder, cwd] = [mkdtempSync(join(dataFolder(), 'doctor-')), mkdtempSync(join(tmpdir(), 'leftoff-'))];
  const hook = (event: string, fields: object): string => {
    const { LEFTOFF_ENV, LEFTOFF_DISABLE, ...env } = process.env;
    const input = JSON.stringify({ session_id: randomUUID(), cwd, ...fields });
    // By name, as the client finds it. No client has this pid, so the first session counts as over.
    const { stdout, error } = spawnSync('node', [launcher, 'hook', event], {
      input,
      encoding: 'utf8',
      env: { ...env, LEFTOFF_HOME: folder, CLAUDE_PID: '2147483000' },
      windowsHide: true,
    });
    if (error) throw new Fault('`node` is not on PATH');
    return stdout;
  };
  try {
    const said = hook('Stop', { transcript_path: EXAMPLE_TRANSCRIPT }) + hook('SessionStart', { source: 'startup' });
    if (!said.includes('Move auth to JWT')) throw new Fault(`what a hook wrote did not come back. ${said}`);
    return 'a hook wrote a session, and another read it back';
  } finally {
    for (const path of [folder, cwd]) rmSync(path, { recursive: true, force: true });
  }
}

function recentTranscripts(): { path: string; at: number }[] {
  const folder = join(clientFolder(), 'projects');
  const sources = existsSync(folder)
    ? findSources([folder]).filter(({ path, bytes }) => bytes && /(?<!agent-\w+)\.jsonl$/.test(path))
    : [];
  return sources
    .map(({ path }) => ({ path, at: statSync(path).mtimeMs }))
    .sort((a, b) => b.at - a.at)
    .slice(0, RECENT_TRANSCRIPTS);
}

/** The client was used a day after any hook last ran: capture has stopped without a word. */
function lastRuns(home: Home): string {
  const folder = hookMarks(home.folder);
  const runs = (existsSync(folder) ? readdirSync(folder) : [])
    .map((event) => ({ event, at: statSync(join(folder, event)).mtimeMs }))
    .sort((a, b) => b.at - a.at);
  const used = recentTranscripts().find(({ path }) => {
    const header = identify(path);
    return typeof header === 'object' && mayRecord(home, header.id, header.cwd) && !sessionById(home.db, header.id);
  });
  if (runs[0] && used && used.at > runs[0].at + DAY)
    throw new Fault(`Claude Code was used ${ago(used.at)}, but no hook has run since ${ago(runs[0].at)}`);
  return (
    runs.map(({ event, at }) => `${event} ${ago(at)}`).join(', ') ||
    'none has run yet; they start with your next session'
  );
}

/** A change in the client's format shows as files full of replies in which we find no request, reply or usage. */
function transcripts(): string {
  const recent = recentTranscripts();
  const verdicts = recent.flatMap(({ path }) =>
    withFile(path, (fd, size) => {
      const [reading, found] = [newReading(), new Set<string>()];
      let hasReplies = false;
      for (const line of readLines(fd, Math.min(size, 20e6))) {
        hasReplies ||= line.includes('"output_tokens"') && !line.includes('<synthetic>');
        const entry = readEntry(line, reading);
        if (entry?.turn) found.add('request');
        if (entry?.usage) found.add('usage');
        if (entry?.happenings.some(({ kind }) => ['reply', 'run', 'tool'].includes(kind)) || reading.ours)
          found.add('reply');
      }
      return hasReplies ? [found.size === 3] : [];
    }),
  );
  if (verdicts.length && !verdicts.slice(0, 2).includes(true))
    throw new Fault("the latest transcripts are not understood: Claude Code's format may have changed");
  return recent.length
    ? `${verdicts.filter(Boolean).length} of the latest ${verdicts.length} with replies are understood`
    : 'there are none yet';
}

async function model({ db, folder, config }: Home): Promise<string> {
  loadVectorFunctions(db);
  const [vector] = await (await loadModel(folder, config.embedding))(['leftoff']);
  return `${config.embedding.model} gives ${vector?.length} dimensions`;
}

function config(): string {
  readConfig(configPath(dataFolder()));
  return existsSync(configPath(dataFolder())) ? 'valid' : 'none, so the defaults apply';
}

async function environments({ db, folder }: Home): Promise<string> {
  const defined = definedIn(readConfig(configPath(folder))).filter(([{ omega }]) => !omega || !isInAgentShell(db));
  const report = await checkEnvironments(defined);
  const down = report.filter(({ status }) => status === 'down');
  if (down.length)
    throw new Fault(down.map(({ environment, server, problem }) => `${environment} ${server}: ${problem}`).join('; '));
  return defined.length
    ? `${count(defined.length, 'environment')}, ${count(report.filter(({ status }) => status === 'up').length, 'server')} up`
    : 'none defined';
}

async function sync(home: Home): Promise<string> {
  const status = syncStatus(home);
  if (!status) return 'not set up';
  await withServer(readSyncSettings(home.folder).url, serverInfo);
  if (status.problem) throw new Fault(`the last attempt failed: ${status.problem}`);
  return `${status.server}, ${syncLine(status)}`;
}

const CHECKS: Check[] = [
  {
    name: 'Plugin',
    run: plugin,
    remedy: 'Run `leftoff install`.',
    fix: () => (!isRegistered() || isEnabled()) && register(),
  },
  { name: 'Config', run: config, remedy: 'Correct that line of config.yaml.' },
  {
    name: 'Store',
    run: store,
    remedy: 'If it is damaged, `leftoff doctor --fix` sets it aside and recovers what it can.',
    fix: (error) => (/is damaged/.test(messageOf(error)) || isDamage(error) ? salvage(dataFolder()) : undefined),
  },
  {
    name: 'Privacy',
    run: privacy,
    remedy: '`leftoff doctor --fix` makes it private.',
    fix: () => chmodSync(storeFile(dataFolder()), 0o600),
  },
  { name: 'Hooks', run: roundTrip, remedy: 'Run `leftoff install`, with Node 20.19 or later on PATH.' },
  {
    name: 'Last run',
    run: () => withHome(lastRuns),
    remedy: 'Run `leftoff install`, then `leftoff import` for what was missed.',
    fix: () => withHome((home) => importAll(home, findSources(transcriptFolders().filter(existsSync)))),
  },
  {
    name: 'Transcripts',
    run: transcripts,
    remedy: 'Upgrade leftoff before Claude Code deletes them, which it does after 30 days.',
  },
  {
    name: 'Model',
    run: () => withHome(model),
    remedy: 'Run `leftoff index`. Until then search is by keyword.',
    fix: () => withHome(indexNow),
  },
  {
    name: 'Environments',
    run: () => withHome(environments),
    remedy: 'Correct the server in config.yaml, or switch it off with `leftoff env disable`.',
  },
  {
    name: 'Sync',
    run: () => withHome(sync),
    remedy: 'Check the server, then run `leftoff sync`.',
    fix: () => withHome(syncNow),
  },
];

async function examine({ name, run, remedy, fix }: Check, mayFix: boolean): Promise<Finding> {
  try {
    return { check: name, ok: true, detail: await run() };
  } catch (error) {
    const detail = messageOf(explainStoreError(error, dataFolder()));
    if (!mayFix || !fix) return { check: name, ok: false, detail, remedy };
    const done = await Promise.resolve(error)
      .then(fix)
      .catch(() => undefined);
    const again = await examine({ name, run, remedy }, false);
    return again.ok ? { ...again, fixed: typeof done === 'string' ? done : detail } : again;
  }
}

export async function* diagnose(mayFix: boolean): AsyncGenerator<Finding> {
  for (const check of CHECKS) yield await examine(check, mayFix);
}
