import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';
import { findEnvironment } from '../environments/choose.ts';
import type { Home } from '../home.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { forOtherClients } from '../sessions/hydrate.ts';
import { gist } from '../text/clip.ts';
import { callerOf, currentHome } from './caller.ts';

const MAX_BYTES = 2_048;
const PREAMBLE =
  'leftoff keeps memory across sessions. Use recall for earlier work, remember for lasting facts, and save_state before stopping.\n';

export function instructionsFor(home: Home, view: Viewpoint): string {
  const rules = findEnvironment(home.config, view.environment);
  const opening =
    PREAMBLE +
    (rules ? `Environment: ${rules.name}. ${gist(rules.directive ?? '', 300)} get_environment has its rules.\n` : '');
  // The budget is in characters, which outside ASCII take more than a byte.
  for (let budget = MAX_BYTES - opening.length; budget > 300; budget = Math.floor(budget * 0.7)) {
    const text = opening + forOtherClients(home, view, budget);
    if (Buffer.byteLength(text) <= MAX_BYTES) return text;
  }
  return opening;
}

async function instructions(environment: string | null): Promise<string> {
  const home = await currentHome();
  return instructionsFor(home, { ...callerOf(home, undefined, environment), environment });
}

/**
 * Clients other than Claude Code have no hooks, so they are hydrated in the answer to `initialize`.
 * The SDK fixes its instructions before it knows who is calling, hence this goes around it. Call before `connect`.
 */
export function hydrateOnInitialize(transport: Transport, environment: () => Promise<string | null>): void {
  const send = transport.send.bind(transport);
  let pending: unknown;
  transport.onmessage = (message) => {
    if ('id' in message && isInitializeRequest(message) && message.params.clientInfo.name !== 'claude-code')
      pending = message.id;
  };
  transport.send = async (message, options) => {
    if (!('result' in message) || message.id !== pending) return send(message, options);
    pending = undefined;
    return send(
      {
        ...message,
        result: {
          ...message.result,
          instructions: await environment()
            .then(instructions)
            .catch(() => PREAMBLE),
        },
      },
      options,
    );
  };
}
