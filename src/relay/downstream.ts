import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import { type Notification, type Request, ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { clip } from '../text/clip.ts';
import { type Downstream, NO_TIMEOUT } from './relay.ts';

export type Extra = RequestHandlerExtra<Request, Notification>;

export const RELAY_CAPABILITIES = {
  tools: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  prompts: { listChanged: true },
  completions: {},
  logging: {},
};

/** A server's client. With `extra`, what is sent belongs to that request. Approval is asked for by elicitation. */
export function downstreamOf(server: Server, extra?: Extra): Downstream {
  const ask: Downstream['ask'] = (request, signal) =>
    (extra?.sendRequest ?? server.request.bind(server))(request, ResultSchema, { signal, timeout: NO_TIMEOUT });
  return {
    identity: server,
    signal: extra?.signal,
    notify: (notification) => (extra ? extra.sendNotification(notification) : server.notification(notification)),
    ask,
    async approve({ params }, what) {
      if (!server.getClientCapabilities()?.elicitation) return false;
      const message = `Allow this call in ${what}?\n${clip(JSON.stringify(params?.arguments ?? {}), 2_000)}`;
      const { action } = await ask(
        { method: 'elicitation/create', params: { message, requestedSchema: { type: 'object', properties: {} } } },
        extra?.signal,
      );
      return action === 'accept';
    },
  };
}
