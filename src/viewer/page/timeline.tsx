import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Listed } from '../../sessions/listing.ts';
import { count, grouped } from '../../text/time.ts';
import { href, useQuery } from './api.ts';
import { Empty, Handoff, Kind, Loaded } from './parts.tsx';

const PAGE = 50;
const dayOf = (at: number): string =>
  new Date(at).toLocaleDateString(undefined, { weekday: 'long', day: 'numeric', month: 'long', year: 'numeric' });

function Entry({ entry }: { entry: Listed }): JSX.Element {
  const { id, kind, name, title, reason, at, branch, environment, context, blockers, next_steps } = entry;
  const isMinor = kind === 'checkpoint' || kind === 'snapshot';
  const facts = [
    branch,
    environment,
    blockers.length && `${blockers.length} failing`,
    next_steps.length && `${next_steps.length} pending`,
  ].filter(Boolean);
  return (
    <a class={isMinor ? 'entry minor' : 'entry'} href={href(kind === 'session' ? 'session' : 'save', id)}>
      <time>{new Date(at).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit' })}</time>
      <div>
        <div class="line">
          <Kind kind={kind} />
          <span class="title">{isMinor ? reason : [name, title].filter(Boolean).join(': ') || 'Untitled'}</span>
        </div>
        {!isMinor && context && <p class="excerpt">{context}</p>}
        {!isMinor && facts.length > 0 && <p class="muted small">{facts.join(' · ')}</p>}
      </div>
    </a>
  );
}

/** A page of entries by day, which loads the next below itself. */
export function Timeline({
  project,
  saves,
  before,
}: {
  project: number;
  saves?: boolean;
  before?: number;
}): JSX.Element {
  const query = useQuery('timeline', { project, saves, before });
  const [hasMore, setMore] = useState(false);
  const startsDay = (entries: Listed[], index: number): boolean =>
    dayOf(entries[index]?.at ?? 0) !== dayOf(entries[index - 1]?.at ?? before ?? 0);
  return (
    <Loaded query={query}>
      {(entries) => (
        <>
          {!entries.length &&
            !before &&
            (saves ? (
              <Empty title="No saves yet">
                Type <code>/ss a-name</code> in Claude Code to keep a moment that you can come back to.
              </Empty>
            ) : (
              <Empty title="No sessions yet">They appear here as you work in this project.</Empty>
            ))}
          {entries.map((entry, index) => (
            <div key={entry.id}>
              {startsDay(entries, index) && <h2 class="day">{dayOf(entry.at)}</h2>}
              <Entry entry={entry} />
            </div>
          ))}
          {entries.length >= PAGE &&
            (hasMore ? (
              <Timeline project={project} saves={saves} before={entries.at(-1)?.at} />
            ) : (
              <button type="button" class="more" onClick={() => setMore(true)}>
                Show earlier
              </button>
            ))}
        </>
      )}
    </Loaded>
  );
}

export function NextSession({ project }: { project: number }): JSX.Element {
  return (
    <Loaded query={useQuery('next', { project })}>
      {({ text, tokens, worktree }) =>
        text ? (
          <>
            <p class="muted">
              What the next session in <code>{worktree}</code> will be told: {count(text.length, 'character')},{' '}
              <b>about {grouped(tokens)} tokens</b> (an estimate).
            </p>
            <Handoff text={text} />
          </>
        ) : (
          <Empty title="Nothing to hand over">The next session here will be told nothing.</Empty>
        )
      }
    </Loaded>
  );
}
