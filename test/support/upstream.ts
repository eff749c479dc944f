import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { McpError, ResultSchema } from '@modelcontextprotocol/sdk/types.js';

// An MCP server for what the published ones do not do: the conformance suite's fixed names, paging, crashes and auth.

const text = (value) => ({ type: 'text', text: value });
const image = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' };
const resource = (uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded' } });
const saying = (...content) => ({ content });
const choices = (titled) =>
  ['a', 'b', 'c'].map((value) => (titled ? { const: value, title: value.toUpperCase() } : value));
const eliciting =
  (properties) =>
  async (_, { sendRequest }) =>
    saying(
      text(
        JSON.stringify(
          await sendRequest(
            {
              method: 'elicitation/create',
              params: { message: 'Tell me', requestedSchema: { type: 'object', properties } },
            },
            ResultSchema,
          ),
        ),
      ),
    );

function build({ log = () => undefined, extra = 0 }) {
  const capabilities = {
    tools: { listChanged: true },
    resources: { subscribe: true },
    prompts: {},
    logging: {},
    completions: {},
  };
  const server = new Server({ name: 'upstream', version: '1' }, { capabilities });
  const stepwise =
    (notification) =>
    async (_, { sendNotification, _meta }) => {
      for (const step of [0, 50, 100]) await sendNotification(notification(step, _meta));
      await sleep(20);
      return saying(text('done'));
    };
  const tools = {
    echo: (input) => ({ ...saying(text(JSON.stringify(input))), structuredContent: input }),
    pid: () => saying(text(String(process.pid))),
    crash: () => process.exit(1),
    grow() {
      tools.grown = () => saying(text('grown'));
      return server.sendToolListChanged().then(() => saying());
    },
    wait: (_, { signal }) => new Promise(() => signal.addEventListener('abort', () => log('cancelled'))),
    refuse: () => Promise.reject(Object.assign(new Error(`bad key ${process.env.KEY}`), { code: -32042 })),
    [`dotted.${'long'.repeat(30)}`]: () => saying(text('long')),
    test_simple_text: () => saying(text('Plain text')),
    test_image_content: () => saying(image),
    test_audio_content: () => saying({ type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' }),
    test_embedded_resource: () => saying(resource('test://embedded-resource')),
    test_multiple_content_types: () => saying(text('Several'), image, resource('test://mixed-content-resource')),
    test_error_handling: () => ({ ...saying(text('It failed')), isError: true }),
    test_tool_with_logging: stepwise((step) => ({
      method: 'notifications/message',
      params: { level: 'info', data: `Step ${step}` },
    })),
    test_tool_with_progress: stepwise((progress, meta) => ({
      method: 'notifications/progress',
      params: { progressToken: meta?.progressToken ?? 0, progress, total: 100 },
    })),
    async test_sampling({ prompt }, { sendRequest }) {
      const params = { messages: [{ role: 'user', content: text(prompt) }], maxTokens: 100 };
      return saying((await sendRequest({ method: 'sampling/createMessage', params }, ResultSchema)).content);
    },
    test_elicitation: eliciting({ username: { type: 'string' }, email: { type: 'string' } }),
    test_elicitation_sep1034_defaults: eliciting({
      name: { type: 'string', default: 'John Doe' },
      age: { type: 'integer', default: 30 },
      score: { type: 'number', default: 95.5 },
      status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
      verified: { type: 'boolean', default: true },
    }),
    test_elicitation_sep1330_enums: eliciting({
      untitledSingle: { type: 'string', enum: choices() },
      titledSingle: { type: 'string', oneOf: choices(true) },
      legacyEnum: { type: 'string', enum: choices(), enumNames: choices() },
      untitledMulti: { type: 'array', items: { type: 'string', enum: choices() } },
      titledMulti: { type: 'array', items: { anyOf: choices(true) } },
    }),
  };
  for (let n = Object.keys(tools).length; n < extra; n++) tools[`filler_${n}`] = tools.echo;
  const prompts = {
    test_simple_prompt: () => [text('Simple')],
    test_prompt_with_arguments: ({ arg1, arg2 }) => [text(`With ${arg1} and ${arg2}`)],
    test_prompt_with_embedded_resource: ({ resourceUri }) => [resource(resourceUri)],
    test_prompt_with_image: () => [image],
  };
  const described = (names) => names.map((name) => ({ name, description: `About ${name}` }));
  const methods = {
    'tools/list'({ cursor = '0' }) {
      const all = described(Object.keys(tools)).map((tool) => ({
        ...tool,
        inputSchema: { type: 'object' },
        annotations: { readOnlyHint: true },
      }));
      const end = Number(cursor) + 10;
      return { tools: all.slice(Number(cursor), end), nextCursor: end < all.length ? String(end) : undefined };
    },
    'tools/call'({ name, arguments: input = {} }, context) {
      log(name);
      return tools[name](input, context);
    },
    'prompts/list': () => ({ prompts: described(Object.keys(prompts)) }),
    'prompts/get': ({ name, arguments: input }) => ({
      messages: prompts[name](input).map((content) => ({ role: 'user', content })),
    }),
    'resources/list': () => ({
      resources: described(['static-text', 'static-binary', 'watched-resource']).map((it) => ({
        ...it,
        uri: `test://${it.name}`,
      })),
    }),
    'resources/templates/list': () => ({
      resourceTemplates: [{ name: 'data', uriTemplate: 'test://template/{id}/data' }],
    }),
    'resources/read': ({ uri }) => ({
      contents: [
        {
          uri,
          mimeType: 'text/plain',
          ...(uri.endsWith('binary') ? { blob: image.data } : { text: `Text of ${uri}` }),
        },
      ],
    }),
    'resources/subscribe': () => ({}),
    'resources/unsubscribe': () => ({}),
    'completion/complete': () => ({ completion: { values: ['one'] } }),
  };
  server.fallbackRequestHandler = async ({ method, params = {} }, context) =>
    methods[method] ? methods[method](params, context) : Promise.reject(new McpError(-32601, method));
  return server;
}

/** As a process: LOG names a file for the calls that arrive, DELAY holds up the start, and TOOLS adds fillers. */
export async function main() {
  const { LOG, DELAY = '0', TOOLS = '0' } = process.env;
  await sleep(Number(DELAY));
  await build({ log: (line) => LOG && appendFileSync(LOG, `${line}\n`), extra: Number(TOOLS) }).connect(
    new StdioServerTransport(),
  );
}

/** On loopback: Streamable HTTP at /mcp unless `legacy`, and SSE at /mcp/sse. */
export async function serveUpstream({ accepts = () => true, legacy = false, port = 0 } = {}) {
  const transports = new Map();
  const http = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://localhost');
    const known = transports.get(request.headers['mcp-session-id'] ?? url.searchParams.get('sessionId'));
    if (!accepts(request.headers)) return response.writeHead(401).end(`refused ${request.headers.authorization}`);
    if (known) return known.handlePostMessage?.(request, response) ?? known.handleRequest(request, response);
    if (url.pathname === '/mcp/sse' && request.method === 'GET') {
      const transport = new SSEServerTransport('/mcp/message', response);
      transports.set(transport.sessionId, transport);
      return build({}).connect(transport);
    }
    if (legacy || url.pathname !== '/mcp' || request.headers['mcp-session-id']) return response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => transports.set(id, transport),
    });
    await build({}).connect(transport);
    return transport.handleRequest(request, response);
  });
  await new Promise((done) => http.listen(port, '127.0.0.1', done));
  const close = () => new Promise((done) => http.close(done).closeAllConnections());
  return { port: http.address().port, url: `http://127.0.0.1:${http.address().port}`, close };
}
