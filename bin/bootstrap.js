// What the launcher needs rarely, and must be able to do with no dependency installed.
const fs = require('node:fs');
const os = require('node:os');
const { basename, dirname, join, resolve } = require('node:path');

const ENTRIES = {
  hook: { entry: 'hooks/main.ts', external: ['yaml', 'zod'] },
  mcp: { entry: 'src/mcp/main.ts', external: [] },
  embedder: { entry: 'src/search/embedder.ts', external: [] },
  reader: { entry: 'src/exchange/reader.ts', external: [] },
  statusline: { entry: 'src/statusline.ts', external: ['yaml', 'zod'] },
  viewer: { entry: 'src/viewer/page/main.tsx', external: [] },
  cli: { entry: 'src/cli/main.ts', external: [] },
};
const NEVER_BUNDLED = ['pg', '@huggingface/transformers', 'sqlite-vec', 'tiktoken', '@photostructure/sqlite'];
const DAY = 86_400_000;

const home = () => resolve(process.env.LEFTOFF_HOME || join(os.homedir(), '.leftoff'));
const manifest = (root) => JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8'));
const digest = (text) => require('node:crypto').hash('sha1', text).slice(0, 12);
const ageOf = (file) => Date.now() - (fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0);

function writeWhole(file, data) {
  // Bundles beside the package are for every user who can read the package.
  const isPrivate = file.startsWith(home());
  fs.mkdirSync(dirname(file), { recursive: true, mode: isPrivate ? 0o700 : 0o755 });
  fs.writeFileSync(`${file}.${process.pid}`, data, { mode: isPrivate ? 0o600 : 0o644 });
  fs.renameSync(`${file}.${process.pid}`, file);
}

function isWritable(folder) {
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function missing(root, kind) {
  const folders = require('node:module')._nodeModulePaths(root);
  const isThere = (name) => folders.some((folder) => fs.existsSync(join(folder, name, 'package.json')));
  return Object.keys(manifest(root)[kind]).filter((name) => !isThere(name));
}

/** Installs what is missing, running no package's scripts. */
function installDependencies(root, stdio) {
  if (!missing(root, 'dependencies').length && !missing(root, 'optionalDependencies').length) return;
  const { spawnSync } = require('node:child_process');
  // Through a shell, because npm is a batch file on Windows. The line is constant.
  const line = 'npm install --omit=dev --ignore-scripts --no-audit --no-fund --no-save --global=false --loglevel=error';
  spawnSync(line, {
    cwd: root,
    shell: true,
    windowsHide: true,
    stdio: ['ignore', stdio === 'inherit' ? 2 : stdio, stdio],
  });
}

function build(root, entry, external, file) {
  // Otherwise a thread and a process of esbuild's stay for as long as the server does.
  process.env.ESBUILD_WORKER_THREADS = '0';
  const esbuild = require('node:module').createRequire(join(root, 'bin', '_'))('esbuild');
  const { outputFiles } = esbuild.buildSync({
    absWorkingDir: root,
    entryPoints: [entry],
    external: [...NEVER_BUNDLED, ...external],
    // Two ways into zod, one of them lazy, leave it uninitialised in the bundle.
    alias: { 'zod/v4': 'zod', 'zod/v4/core': 'zod/v4/core' },
    bundle: true,
    ...(entry.endsWith('.tsx')
      ? { jsx: 'automatic', jsxImportSource: 'preact' }
      : { platform: 'node', target: 'node20' }),
    supported: { 'dynamic-import': false },
    minifyWhitespace: true,
    minifySyntax: true,
    logLevel: 'silent',
    write: false,
  });
  writeWhole(file, outputFiles[0].text);
  return file;
}

function sourceStamp(root) {
  const inside = (folder) => fs.readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name));
  const files = ['package.json', 'bin/bootstrap.js', ...inside('src'), ...inside('hooks')];
  return files.map((file) => fs.statSync(join(root, file)).ctimeMs).join();
}

/** The path of an up-to-date bundle. One that is out of date takes all the others with it. */
function bundle(root, name) {
  const dist = isWritable(root) ? join(root, 'dist') : join(home(), 'dist', digest(root));
  const [file, stampFile, stamp] = [join(dist, `${name}.js`), join(dist, 'stamp'), sourceStamp(root)];
  if (!fs.existsSync(stampFile) || fs.readFileSync(stampFile, 'utf8') !== stamp) {
    const built = fs.existsSync(stampFile) ? fs.readdirSync(dist).filter((old) => old.endsWith('.cache')) : [];
    for (const old of built) fs.rmSync(join(dist, old), { force: true });
    // Replaced rather than removed: other sessions are running them.
    for (const [other, { entry, external }] of Object.entries(ENTRIES)) {
      if (fs.existsSync(join(dist, `${other}.js`))) build(root, entry, external, join(dist, `${other}.js`));
    }
    writeWhole(stampFile, stamp);
  }
  return fs.existsSync(file) ? file : build(root, ENTRIES[name].entry, ENTRIES[name].external, file);
}

const bundleScript = (root, entry) =>
  build(root, entry, ['esbuild'], join(root, 'dist', `script-${basename(entry)}.js`));

function keepCode(file, script) {
  try {
    writeWhole(file, script.createCachedData());
  } catch {
    // Only speed is lost.
  }
}

/** True the first time that a fault is seen, and again each day that it lasts. */
function isNews(message) {
  const spare = join(os.tmpdir(), `leftoff-notices-${digest(home())}`);
  const markers = [join(home(), 'notices'), spare].map((folder) => join(folder, digest(message)));
  return markers.every((marker) => !fs.existsSync(marker) || ageOf(marker) > DAY) && markers.some(tryToMark);
}

function tryToMark(file) {
  try {
    writeWhole(file, '');
    return true;
  } catch {
    return false;
  }
}

/** The marker keeps the session out of later imports; the message does the same for copies of its transcript. */
function disable(event) {
  const id = String(JSON.parse(fs.readFileSync(0, 'utf8')).session_id);
  const marker = join(home(), 'disabled', encodeURIComponent(id));
  if (!fs.existsSync(marker)) tryToMark(marker);
  if (event === 'SessionStart') fs.writeSync(1, JSON.stringify({ systemMessage: 'leftoff: off for this session' }));
}

function explain(root, error) {
  if (!fs.existsSync(join(root, 'package.json'))) {
    return `it was installed from ${root}, which is gone. Run \`node bin/leftoff install\` in its new folder. Your history is safe.`;
  }
  if (!missing(root, 'dependencies').length) return String(error.message).split('\n')[0];
  return `its dependencies are missing. Run \`node "${join(root, 'bin', 'leftoff')}" setup\`.`;
}

/** Starts at most one installation an hour, and never waits for it. */
function installInBackground(root) {
  const marker = join(home(), 'notices', `install-${digest(root)}`);
  if (ageOf(marker) < DAY / 24 || !tryToMark(marker)) return;
  const script = 'require(process.argv[1]).installDependencies(process.argv[2], "ignore")';
  const options = { detached: true, stdio: 'ignore', windowsHide: true };
  require('node:child_process').spawn(process.execPath, ['-e', script, __filename, root], options).unref();
}

/** The one boundary of every hook: exit 0, and tell the user where the client will show it. */
function failHook(root, event, error) {
  const lacking = fs.existsSync(join(root, 'package.json')) && missing(root, 'dependencies').length > 0;
  if (lacking && event === 'SessionStart') installInBackground(root);
  const why = lacking
    ? `its dependencies are being installed; restart Claude Code in a minute, and it will catch up. If this message returns, ${explain(root, error)}`
    : explain(root, error);
  const message = `leftoff is not recording: ${why}`;
  if (event === 'UserPromptExpansion') fs.writeSync(1, JSON.stringify({ decision: 'block', reason: message }));
  else if (['SessionStart', 'UserPromptSubmit', 'Stop'].includes(event) && isNews(message)) {
    fs.writeSync(1, JSON.stringify({ systemMessage: message }));
  }
}

/** A server with no tools. Without one, the client reports a failed hook after every tool call. */
function serveNothing() {
  const results = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'leftoff', version: '0' },
    }),
    ping: () => ({}),
    'tools/list': () => ({ tools: [] }),
    'tools/call': () => ({ content: [{ type: 'text', text: '{}' }] }),
  };
  const lines = require('node:readline').createInterface({ input: process.stdin });
  lines.on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined || !method) return;
    const answer = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: method } };
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n`);
  });
}

function fail(root, command, error) {
  process.stderr.write(`leftoff: ${explain(root, error)}\n`);
  // A benchmark that fails may have left servers running, which would keep it waiting.
  if (command === '--run') process.stderr.write(`${error.stack}\n`, () => process.exit(1));
  if (command === 'mcp') serveNothing();
  else process.exitCode = 1;
}

module.exports = { bundle, bundleScript, disable, fail, failHook, installDependencies, isNews, keepCode, serveNothing };
