import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Health } from '../../relay/health.ts';
import { count } from '../../text/time.ts';
import type { Output } from '../operations.ts';
import { call, useQuery } from './api.ts';
import { Action, Kind, Loaded, When } from './parts.tsx';

/** Checking starts a server or reaches its host, so it waits for a click. */
function EnvironmentCard({ environment }: { environment: Output<'setup'>['environments'][number] }): JSX.Element {
  const { name, description, directive, omega, servers } = environment;
  const [health, setHealth] = useState<Health[]>();
  const rows: Partial<Health>[] = health ?? servers;
  return (
    <article class="card stack">
      <div class="actions">
        <span class="grow">
          <b>{name}</b> {omega && <Kind kind="omega" />} <span class="muted">{description}</span>
        </span>
        {servers.length > 0 && (
          <Action run={() => call('health', { environment: name }).then(setHealth)}>Check health</Action>
        )}
      </div>
      {directive && <p class="text">{directive}</p>}
      {rows.map(({ server, address, status, tools = 0, latency_ms, problem }) => (
        <div key={server} class="small">
          <div class="line">
            <b>{server}</b>
            {status && <Kind kind={status} />}
            {status === 'up' && (
              <span class="fixed">
                {count(tools, 'tool')}, {latency_ms} ms
              </span>
            )}
            <code class="title muted">{address}</code>
          </div>
          {problem && <p class="problem">{problem}</p>}
        </div>
      ))}
    </article>
  );
}

export function Setup(): JSX.Element {
  return (
    <Loaded query={useQuery('setup', {})}>
      {({ environments, sync }) => (
        <>
          <h1>Environments and sync</h1>
          <h2>Environments</h2>
          {!environments.length && (
            <p class="card muted">
              None is defined. <code>leftoff env add</code> gives homelab, prod or writing its own memory, rules and
              tools.
            </p>
          )}
          {environments.map((environment) => (
            <EnvironmentCard key={environment.name} environment={environment} />
          ))}
          <h2>Sync</h2>
          {sync ? (
            <div class="card stack">
              <code>{sync.server}</code>
              <p>
                {sync.syncedAt ? (
                  <>
                    Synced <When at={sync.syncedAt} />
                  </>
                ) : (
                  'Never synced'
                )}
                , {count(sync.waiting, 'record')} waiting.
              </p>
              {sync.problem && <p class="problem">The last attempt failed: {sync.problem}</p>}
            </div>
          ) : (
            <p class="card muted">
              Off: everything stays on this machine. <code>leftoff sync init</code> replicates through your own
              PostgreSQL.
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}
