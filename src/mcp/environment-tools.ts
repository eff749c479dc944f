import * as z from 'zod';
import { assertMayEnter } from '../environments/agent.ts';
import { briefOf } from '../environments/brief.ts';
import { findEnvironment, requireEnvironment } from '../environments/choose.ts';
import type { Home } from '../home.ts';
import { healthOf } from '../relay/health.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { count } from '../text/time.ts';
import type { Switchboard } from './environment.ts';
import { type Tool, tool } from './tool.ts';

export function environmentTools(board: Switchboard): Tool[] {
  async function describe(home: Home, view: Viewpoint): Promise<string> {
    const environment = findEnvironment(home.config, await board.refresh());
    await board.relay.ready();
    const servers = board.relay
      .upstreams()
      .map(healthOf)
      .map(({ server, status, tools, problem }) => `- ${server}: ${status}, ${problem ?? count(tools, 'tool')}`);
    const names = home.config.environments.map(({ name, omega }) => (omega ? `${name} (omega)` : name));
    return [
      environment ? briefOf(home, view, environment) : 'No environment is loaded.',
      ...servers,
      `Defined: ${names.join(', ') || 'none'}.`,
    ].join('\n');
  }
  return [
    tool({
      name: 'get_environment',
      description: 'The current environment, its rules and servers.',
      effect: 'reads',
      input: {},
      run: describe,
    }),
    tool({
      name: 'set_environment',
      description: 'Switch to another environment and its tools.',
      effect: 'writes',
      input: { environment: z.string() },
      async run(home, view, input) {
        const environment = requireEnvironment(home.config, input.environment);
        assertMayEnter(environment, () => false);
        await board.enter(home, environment);
        return describe(home, view);
      },
    }),
  ];
}
