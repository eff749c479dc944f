import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished, vi } from 'vitest';
import { openHome } from '../../src/home.ts';
import { launcher, packageRoot } from '../../src/paths.ts';
import { transcript } from './transcript.ts';

export function run(command, args, { input = '', ...options }) {
  const child = spawn(command, args, { timeout: 110_000, ...options });
  const out = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (chunk) => {
      out[name] += chunk;
    });
  }
  child.stdin.on('error', () => undefined).end(input);
  const done = new Promise((resolve, reject) =>
    child.on('error', reject).on('close', (code) => resolve({ code, ...out })),
  );
  return Object.assign(done, { child });
}

export function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

/** A machine of its own for one test. Its paths have a space and an accent. */
export function scratch({ model = true } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'leftoff é ')));
  const [home, config, project] = ['home', 'config', 'shop'].map((name) => join(root, name));
  const data = join(home, '.leftoff');
  for (const folder of [config, project, data]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (model) symlinkSync(join(packageRoot, '.cache', 'models'), join(data, 'models'));
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: home,
    CLAUDE_CONFIG_DIR: config,
    TMPDIR: root,
    LANG: 'C.UTF-8',
    // A closed port: a test that has no model cannot fetch one.
    HF_ENDPOINT: 'http://127.0.0.1:9',
  };
  const cleanups = [() => vi.waitFor(() => rmSync(root, { recursive: true, force: true }), 20_000)];
  onTestFinished(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  });

  const git = (cwd, ...args) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      cwd,
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  const cli = (args, { env: more, ...options } = {}) =>
    run(process.execPath, [launcher, ...args], { cwd: project, env: { ...env, ...more }, ...options });

  const s = {
    root,
    home,
    config,
    project,
    data,
    env,
    git,
    cli,
    cleanups,
    json: async (args, options) => JSON.parse((await cli([...args, '--json'], options)).stdout),
    configure: (yaml) => write(join(data, 'config.yaml'), yaml),
    commit(cwd, file, subject = `Change ${file}`) {
      write(join(cwd, file), randomUUID());
      git(cwd, 'add', '.');
      git(cwd, 'commit', '-qm', subject);
    },
    repo(cwd = project) {
      mkdirSync(cwd, { recursive: true });
      git(cwd, 'init', '-qb', 'main');
      s.commit(cwd, 'README.md', 'First commit');
      return cwd;
    },
    transcript({ id = randomUUID(), ...options } = {}) {
      return transcript({ cwd: project, id, path: join(config, 'projects', 'p', `${id}.jsonl`), ...options });
    },
    /** A process that stands in for a client. */
    terminal() {
      const child = spawn(process.execPath, ['-e', 'process.stdin.resume()']);
      const close = () => (child.kill('SIGKILL') ? new Promise((done) => child.once('exit', done)) : undefined);
      cleanups.push(close);
      return { env: { CLAUDE_PID: String(child.pid) }, pid: child.pid, close };
    },
    /** Runs a hook as the client would, after writing what the transcript has so far. */
    async hook(event, t, fields = {}, more = {}) {
      if (t.records.length) t.flush();
      const input = JSON.stringify({
        session_id: t.id,
        transcript_path: t.path,
        cwd: t.cwd,
        hook_event_name: event,
        ...fields,
      });
      const result = await cli(['hook', event], { input, cwd: root, env: { CLAUDE_PID: '2147483000', ...more } });
      if (result.code !== 0 || result.stderr) throw new Error(`${event} exited ${result.code}: ${result.stderr}`);
      const output = result.stdout.startsWith('{') ? JSON.parse(result.stdout) : {};
      return {
        ...result,
        output,
        line: output.systemMessage ?? '',
        context: output.hookSpecificOutput?.additionalContext ?? '',
        answer: output.reason ?? '',
      };
    },
    start: (options = {}, source = 'startup', more = {}) =>
      s.hook('SessionStart', s.transcript(options), { source }, more),
    slash: (t, name, words = '', more = {}) =>
      s.hook('UserPromptExpansion', t, { command_name: `leftoff:${name}`, command_args: words }, more),
    import: (...transcripts) => cli(['import', ...transcripts.map((t) => t.flush().path)]),
    async store() {
      const opened = await openHome({ folder: data });
      cleanups.push(() => opened.db.close());
      return opened;
    },
    async mcp({ env: more, name = 'test', cwd = project } = {}) {
      const client = new Client({ name, version: '1' });
      const transport = new StdioClientTransport({
        command: process.execPath,
        args: [launcher, 'mcp'],
        cwd,
        env: { ...env, ...more },
      });
      await client.connect(transport);
      cleanups.push(() => client.close());
      const call = async (tool, input = {}) =>
        (await client.callTool({ name: tool, arguments: input })).content.map(({ text }) => text).join('\n');
      return { client, call, pid: transport.pid };
    },
    /** Every byte that leftoff has written, the model aside. */
    stored() {
      const entries = readdirSync(data, { recursive: true, withFileTypes: true }).filter(
        (entry) => entry.isFile() && entry.name !== 'config.yaml',
      );
      const paths = entries
        .map((entry) => join(entry.parentPath, entry.name))
        .filter((path) => !path.startsWith(join(data, 'models')));
      // In a child, because closing a file here would drop this process's SQLite locks on it.
      const script =
        'for (const p of process.argv.slice(1)) if (fs.existsSync(p)) process.stdout.write(fs.readFileSync(p))';
      return execFileSync(process.execPath, ['-e', script, ...paths], { maxBuffer: 1e9, encoding: 'latin1' });
    },
  };
  return s;
}
