import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Input, Output } from '../operations.ts';
import { call, useQuery } from './api.ts';
import { Action, Difference, Empty, Forget, Kind, Loaded, When } from './parts.tsx';

const PAGE = 100;

function MemoryCard({
  memory,
  isArchived,
  onChange,
}: {
  memory: Output<'memories'>[number];
  isArchived: boolean;
  onChange(): void;
}): JSX.Element {
  const { id, kind, content, pinned, doneAt, tags, author, createdAt, project, environment, successor } = memory;
  const [draft, setDraft] = useState<string>();
  const change = (edit: Omit<Input<'updateMemory'>, 'id'>) => (): Promise<void> =>
    call('updateMemory', { id, ...edit })
      .then(() => setDraft(undefined))
      .then(onChange);
  const facts = [
    `by ${author}`,
    environment ?? (project ? '' : 'everywhere'),
    pinned && 'pinned',
    doneAt && 'done',
    ...tags.map((tag) => `#${tag}`),
  ].filter(Boolean);
  return (
    <article class="card stack">
      {draft === undefined ? (
        <p class={doneAt ? 'text done' : 'text'}>{content}</p>
      ) : (
        <textarea aria-label="Memory" rows={4} value={draft} onInput={(event) => setDraft(event.currentTarget.value)} />
      )}
      {successor && (
        <details>
          <summary class="small">Compare with what superseded it</summary>
          <Difference before={content} after={successor} />
        </details>
      )}
      <div class="actions">
        <span class="muted small grow">
          <Kind kind={kind} /> <When at={createdAt} /> · {facts.join(' · ')}
        </span>
        {draft === undefined ? (
          <>
            {isArchived && (
              <Action kind="quiet" run={change({ archived: false })}>
                Unarchive
              </Action>
            )}
            {kind === 'todo' && (
              <Action kind="quiet" run={change({ done: !doneAt })}>
                {doneAt ? 'Reopen' : 'Finish'}
              </Action>
            )}
            <Action kind="quiet" run={change({ pinned: !pinned })}>
              {pinned ? 'Unpin' : 'Pin'}
            </Action>
            <button type="button" class="quiet" onClick={() => setDraft(content)}>
              Edit
            </button>
            <Forget id={id} what="memory" onDone={onChange} />
          </>
        ) : (
          <>
            <Action kind="primary" run={change({ content: draft })}>
              Save
            </Action>
            <button type="button" onClick={() => setDraft(undefined)}>
              Cancel
            </button>
          </>
        )}
      </div>
    </article>
  );
}

/** `id` puts one memory first, whatever its state. */
export function Memories({ project, id }: { project: number; id?: string }): JSX.Element {
  const [archived, setArchived] = useState(false);
  const [limit, setLimit] = useState(PAGE);
  const query = useQuery('memories', { project, archived, limit, id });
  return (
    <>
      <label class="inline small">
        <input type="checkbox" onChange={(event) => setArchived(event.currentTarget.checked)} />
        Show archived and superseded instead
      </label>
      <Loaded query={query}>
        {(memories) => (
          <>
            {!memories.length &&
              (archived ? (
                <Empty title="Nothing is archived">A memory is archived when it has long gone unrecalled.</Empty>
              ) : (
                <Empty title="Nothing is remembered yet">
                  Tell Claude “remember that…”, or run <code>leftoff remember</code>.
                </Empty>
              ))}
            {memories.map((memory) => (
              <MemoryCard key={memory.id} memory={memory} isArchived={archived} onChange={query.reload} />
            ))}
            {memories.length === limit && (
              <button type="button" class="more" onClick={() => setLimit(limit + PAGE)}>
                Show more
              </button>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
