import { spawn } from 'node:child_process';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { packageRoot } from '../../src/paths.ts';

export const TOOLS = join(packageRoot, 'test', 'tools', 'node_modules');

export const published = (name, ...args) => ({
  command: process.execPath,
  args: [join(TOOLS, '@modelcontextprotocol', `server-${name}`, 'dist', 'index.js'), ...args],
});

/** Our own test server over stdio. `prepare.ts` bundles it. */
export const fixture = (env = {}) => ({
  command: process.execPath,
  args: ['-e', 'require(process.argv[1]).main()', join(packageRoot, 'dist', 'script-upstream.ts.js')],
  env,
});

export async function freePort() {
  const server = createServer();
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  const { port } = server.address();
  await new Promise((done) => server.close(done));
  return port;
}

/** server-everything over HTTP. It would listen on every interface, so it is held to loopback. */
export async function serveEverything(s, transport) {
  const port = await freePort();
  const confine =
    "import {Server} from 'node:net'; const {listen} = Server.prototype; Server.prototype.listen = function (port, done) { return listen.call(this, port, '127.0.0.1', done) }";
  const child = spawn(
    process.execPath,
    ['--import', `data:text/javascript,${confine}`, ...published('everything', transport).args],
    { env: { PORT: String(port) }, stdio: ['ignore', 'ignore', 'pipe'] },
  );
  s.cleanups.push(() => child.kill());
  await new Promise((done) => child.stderr.on('data', (chunk) => String(chunk).includes(`port ${port}`) && done()));
  return `http://127.0.0.1:${port}/${transport === 'sse' ? 'sse' : 'mcp'}`;
}

/** `leftoff relay` on a free port. */
export async function startRelay(s, args, token) {
  const running = s.cli(['relay', ...args, '--port', '0'], { env: { LEFTOFF_RELAY_TOKEN: token } });
  s.cleanups.push(() => running.child.kill() && running);
  const failure = running.then(({ stderr }) => Promise.reject(new Error(stderr)));
  return Promise.race([
    new Promise((done) => running.child.stdout.once('data', (line) => done(/http\S+/.exec(line)[0]))),
    failure,
  ]);
}
