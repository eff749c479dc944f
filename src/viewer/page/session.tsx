import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { shortId } from '../../store/meta.ts';
import { grouped } from '../../text/time.ts';
import { href, useQuery } from './api.ts';
import { ContextChart } from './chart.tsx';
import { CopyRestore, Forget, Handoff, Loaded, When } from './parts.tsx';

function Filling({ id }: { id: string }): JSX.Element {
  return (
    <Loaded query={useQuery('filling', { id })}>
      {(shares) =>
        shares.length ? (
          <table class="filling">
            <tbody>
              {shares.map(({ what, tokens }) => (
                <tr key={what}>
                  <th scope="row">{what}</th>
                  <td>
                    <progress max={shares[0]?.tokens} value={tokens} aria-label={what} />
                  </td>
                  <td>{grouped(tokens)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        ) : (
          <p class="muted">This needs the transcript, which is no longer on this machine.</p>
        )
      }
    </Loaded>
  );
}

/** The line that a search led to takes the focus, once, which also scrolls to it. */
const reveal = (element: HTMLElement | null): void => element?.focus();

function Turns({ id, from, found }: { id: string; from: number; found?: number }): JSX.Element {
  const [hasMore, setMore] = useState(false);
  return (
    <Loaded query={useQuery('turns', { id, from })}>
      {({ lines, next }) => (
        <>
          {lines.map(({ seq, who, text }) => (
            <div
              key={seq}
              class="turn"
              data-who={who}
              tabIndex={-1}
              ref={found !== undefined && seq === lines.find((line) => line.seq >= found)?.seq ? reveal : undefined}
            >
              {who !== 'action' && <b class="small">{who}</b>}
              <p class="text">{text}</p>
            </div>
          ))}
          {next &&
            (hasMore ? (
              <Turns id={id} from={next} />
            ) : (
              <button type="button" class="more" onClick={() => setMore(true)}>
                Show later turns
              </button>
            ))}
        </>
      )}
    </Loaded>
  );
}

export function SessionPage({ id, found }: { id: string; found?: number }): JSX.Element {
  const from = Math.max(0, (found ?? 0) - 100);
  return (
    <Loaded query={useQuery('session', { id })}>
      {({ title, branch, environment, activeAt, project, chart, handoff }) => (
        <>
          <a class="small" href={href('project', project)}>
            ← Timeline
          </a>
          <h1>{title || 'Untitled'}</h1>
          <div class="actions">
            <span class="muted grow">
              <When at={activeAt} />
              {[branch, environment].filter(Boolean).map((fact) => ` · ${fact}`)}
            </span>
            <CopyRestore handle={shortId(id)} />
            <Forget id={id} what="session" onDone={() => location.assign(href('project', project))} />
          </div>
          {chart.points.length > 1 && (
            <div class="pair">
              <section class="card">
                <h2>Context over time</h2>
                <ContextChart chart={chart} />
              </section>
              <section class="card">
                <h2>
                  What filled it <span class="muted small">tokens, estimated</span>
                </h2>
                <Filling id={id} />
              </section>
            </div>
          )}
          <h2>Handoff</h2>
          <Handoff text={handoff} />
          <h2>Turns</h2>
          {from > 0 && <a href={href('session', id)}>Read from the start</a>}
          <Turns id={id} from={from} found={found} />
        </>
      )}
    </Loaded>
  );
}
