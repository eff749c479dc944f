import { createServer } from 'node:http';

export function textOf(message) {
  const content = message?.content ?? [];
  return typeof content === 'string' ? content : content.map((block) => block.text ?? textOf(block)).join('\n');
}

/** A turn of the agent loop is 'main'; a title or a suggestion is 'side'. */
function kindOf(body) {
  const last = textOf(body.messages.findLast(({ role }) => role === 'user'));
  if (/create a detailed summary of/i.test(last)) return 'compact';
  return !body.tools?.length || last.includes('[SUGGESTION MODE') ? 'side' : 'main';
}

function stream(response, { text, tools = [], tokens = 120 }, model, n) {
  const send = (type, data) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const usage = {
    input_tokens: 100,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: tokens - 120,
    output_tokens: 20,
  };
  const said =
    text || !tools.length
      ? [
          [
            { type: 'text', text: '' },
            { type: 'text_delta', text: text ?? 'ok' },
          ],
        ]
      : [];
  const calls = tools.map(([name, input], index) => [
    { type: 'tool_use', id: `toolu_${n}_${index}`, name, input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify(input) },
  ]);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: { id: `msg_${n}`, type: 'message', role: 'assistant', model, content: [], stop_reason: null, usage },
  });
  [...said, ...calls].forEach(([content_block, delta], index) => {
    send('content_block_start', { index, content_block });
    send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
  });
  send('message_delta', {
    delta: { stop_reason: tools.length ? 'tool_use' : 'end_turn' },
    usage: { output_tokens: 20 },
  });
  send('message_stop', {});
  response.end();
}

/**
 * The Messages API on loopback. Each turn takes the next of `replies`, or says "ok".
 * A reply is `{ text, tools: [[name, input]], tokens }`, or a function of the request that gives one.
 */
export async function scriptedModel() {
  const [replies, requests] = [[], []];
  const server = createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray()).toString();
    const json = (status, value) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    if (request.url.includes('count_tokens')) return json(200, { input_tokens: Math.ceil(raw.length / 4) });
    if (!request.url.startsWith('/v1/messages'))
      return json(404, { type: 'error', error: { type: 'not_found_error', message: request.url } });
    const body = JSON.parse(raw);
    const kind = kindOf(body);
    const n = requests.push({
      kind,
      body,
      text: body.messages.map(textOf).join('\n'),
      tools: body.tools?.map(({ name }) => name) ?? [],
    });
    const next = {
      main: () => replies.shift() ?? {},
      compact: () => ({ text: '<summary>The scripted summary.</summary>' }),
      side: () => ({}),
    }[kind]();
    stream(response, typeof next === 'function' ? await next(body) : next, body.model, n);
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  const turns = () => requests.filter(({ kind }) => kind === 'main');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    turns,
    say: (...more) => replies.push(...more),
    /** All that the model was given for its latest turn. */
    seen: () => turns().at(-1)?.text ?? '',
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
