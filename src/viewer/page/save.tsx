import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Notes } from '../../handoff/render.ts';
import { shortId } from '../../store/meta.ts';
import type { Save } from '../../store/saves.ts';
import type { Output } from '../operations.ts';
import { call, href, useQuery } from './api.ts';
import { Action, CopyRestore, Difference, Forget, Handoff, Kind, Loaded, When } from './parts.tsx';

const textOf = ({ note, summary, decisions = [], pending = [] }: Notes): string =>
  [note, summary, ...decisions.map((item) => `Decision: ${item}`), ...pending.map((item) => `Pending: ${item}`)]
    .filter(Boolean)
    .join('\n');

function Editor({ save, onClose }: { save: Save; onClose(): void }): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  async function store(): Promise<void> {
    const value = (name: string): string => String(new FormData(form.current as HTMLFormElement).get(name));
    const lines = (name: string): string[] =>
      value(name)
        .split(/\r?\n/)
        .filter((line) => line.trim());
    location.assign(
      href(
        'save',
        await call('editSave', {
          id: save.id,
          summary: value('summary'),
          decisions: lines('decisions'),
          pending: lines('pending'),
        }),
      ),
    );
  }
  return (
    <form ref={form} class="card stack">
      <label>
        Summary
        <textarea name="summary" rows={5} defaultValue={save.notes.summary} />
      </label>
      <label>
        Decisions, one a line
        <textarea name="decisions" rows={3} defaultValue={save.notes.decisions?.join('\n')} />
      </label>
      <label>
        Pending, one a line
        <textarea name="pending" rows={3} defaultValue={save.notes.pending?.join('\n')} />
      </label>
      <div class="actions">
        <Action run={store} kind="primary">
          Save as a new version
        </Action>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
      </div>
    </form>
  );
}

function Versions({ save, versions }: Pick<Output<'save'>, 'save' | 'versions'>): JSX.Element {
  const others = versions.filter(({ id }) => id !== save.id);
  const [index, setIndex] = useState(0);
  const other = others[index] as (typeof others)[number];
  const [before, after] = other.at < save.at ? [other, save] : [save, other];
  return (
    <section class="card stack">
      <div class="actions">
        <label class="inline grow">
          Compare with the version of
          <select onChange={(event) => setIndex(event.currentTarget.selectedIndex)}>
            {others.map(({ id, at, author }) => (
              <option key={id}>
                {new Date(at).toLocaleString()}
                {author && `, by ${author}`}
              </option>
            ))}
          </select>
        </label>
        <a href={href('save', other.id)}>Open it</a>
      </div>
      <Difference before={textOf(before.notes)} after={textOf(after.notes)} />
    </section>
  );
}

export function SavePage({ id }: { id: string }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  return (
    <Loaded query={useQuery('save', { id })}>
      {({ save, versions, handoff }) => {
        const back = save.project ? href('project', save.project) : href();
        return (
          <>
            <a class="small" href={back}>
              ← Timeline
            </a>
            <h1>{save.name ?? save.title}</h1>
            <div class="actions">
              <span class="muted grow">
                <Kind kind={save.kind} /> <When at={save.at} />
                {save.replaced && ' · an earlier version'}
                {save.session && (
                  <>
                    {' '}
                    · <a href={href('session', save.session)}>its session</a>
                  </>
                )}
              </span>
              <CopyRestore handle={(!save.replaced && save.name) || shortId(id)} />
              {save.kind === 'save' && (
                <button type="button" onClick={() => setEditing(true)}>
                  Edit
                </button>
              )}
              <Forget
                id={id}
                what={versions.length > 1 && save.name && !save.replaced ? 'save and its earlier versions' : save.kind}
                onDone={() => location.assign(back)}
              />
            </div>
            {isEditing && <Editor save={save} onClose={() => setEditing(false)} />}
            {versions.length > 1 && <Versions save={save} versions={versions} />}
            <Handoff text={handoff} />
          </>
        );
      }}
    </Loaded>
  );
}
