import { mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { launcher } from '../../src/paths.ts';
import { shortId } from '../../src/store/meta.ts';
import { run, scratch, write } from '../support/scratch.ts';
import { TOOLS } from '../support/servers.ts';

const script = (input) => ({ type: 'custom_tool_call', namespace: 'functions', name: 'exec', call_id: 'call', input });
const reply = (words) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: words }] });

/** The real Codex, set up as docs/search.md says, talking to a model that answers with `items` in turn. */
async function codexOn(s, items) {
  const requests = [];
  const model = createServer(async (request, response) => {
    if (!request.url.endsWith('/responses')) return response.writeHead(404).end();
    const id = String(requests.push(await text(request)));
    const send = (type, fields) => response.write(`data: ${JSON.stringify({ type, ...fields })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    send('response.output_item.done', { item: items.shift() });
    send('response.completed', { response: { id } });
    response.end();
  });
  await new Promise((done) => model.listen(0, '127.0.0.1', done));
  s.cleanups.push(() => model.close());
  const url = `http://127.0.0.1:${model.address().port}`;
  write(
    join(s.home, '.codex', 'config.toml'),
    `model_provider = "scripted"
sandbox_mode = "danger-full-access"
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "MODEL_KEY"
[mcp_servers.leftoff]
command = "leftoff"
args = ["mcp"]
required = true
startup_timeout_sec = 60`,
  );
  mkdirSync(join(s.root, 'bin'));
  symlinkSync(launcher, join(s.root, 'bin', 'leftoff'));
  // The model refuses to be a proxy, so nothing that Codex sends leaves the machine.
  const env = { ...s.env, PATH: `${join(s.root, 'bin')}:${s.env.PATH}`, MODEL_KEY: 'dummy', HTTPS_PROXY: url };
  async function exec(...args) {
    const { code, stderr } = await run(
      process.execPath,
      [join(TOOLS, '@openai', 'codex', 'bin', 'codex.js'), 'exec', ...args],
      { cwd: s.project, env },
    );
    expect(code, stderr).toBe(0);
    return /session id: (\S+)/.exec(stderr)[1];
  }
  return { requests, exec };
}

test('Codex can use the memory, and /rs picks up its work and a fork of it', async () => {
  const s = scratch();
  s.repo(s.project);
  await s.cli(['remember', '--type', 'decision', 'We use the outbox pattern for Kafka writes']);
  write(join(s.project, 'test.sh'), 'echo "FAIL the relay drops events"; exit 1');
  const patch = '*** Begin Patch\n*** Add File: src/relay.ts\n+export {};\n*** End Patch';
  const { requests, exec } = await codexOn(s, [
    script(`text(await tools.mcp__leftoff__recall({ query: 'kafka' }));
      await tools.apply_patch(${JSON.stringify(patch)});
      await tools.exec_command({ cmd: 'sh test.sh' });`),
    reply('The relay is written, and loses events under load.'),
    reply('Polling would avoid the race.'),
  ]);
  const id = await exec('Write the relay for order events');
  expect(requests[1]).toMatch(/by user\) We use the outbox pattern/);
  const fork = await exec('fork', id, 'Would polling the table be simpler?');

  expect((await s.cli(['import'])).stdout).toBe('Imported 2 sessions from Codex (2 sources).\n');
  const { context } = await s.slash(s.transcript(), 'rs', shortId(id));
  expect(context).toMatch(
    /User: "Write the relay[\s\S]*loses events under load[\s\S]*`sh test.sh`: FAIL the relay drops events[\s\S]*Edited: src\/relay.ts/,
  );
  expect(context).not.toContain('environment_context');
  expect((await s.slash(s.transcript(), 'rs', shortId(fork))).context).toMatch(
    /Write the relay[\s\S]*Polling would avoid/,
  );
});
