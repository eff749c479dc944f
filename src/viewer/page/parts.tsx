import { diffWords } from 'diff';
import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../../fault.ts';
import { ago } from '../../text/time.ts';
import { call, type Query } from './api.ts';

export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children(data: Data): ComponentChildren;
}): ComponentChildren {
  if (query.error)
    return (
      <p class="problem" role="alert">
        {query.error}
      </p>
    );
  return query.data === undefined ? <p class="muted loading">Loading…</p> : children(query.data);
}

export const Empty = ({ title, children }: { title: string; children: ComponentChildren }): JSX.Element => (
  <div class="empty">
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

export const When = ({ at }: { at: number }): JSX.Element => (
  <time title={new Date(at).toLocaleString()}>{ago(at)}</time>
);

export const Kind = ({ kind }: { kind: string }): JSX.Element => (
  <span class="kind" data-kind={kind}>
    {kind}
  </span>
);

/** A button for something that takes a moment and may fail. */
export function Action({
  run,
  children,
  kind,
}: {
  run(): Promise<unknown>;
  children: ComponentChildren;
  kind?: string;
}): JSX.Element {
  const [problem, setProblem] = useState('');
  const act = (): unknown =>
    run().then(
      () => setProblem(''),
      (error) => setProblem(messageOf(error)),
    );
  return (
    <>
      <button type="button" class={kind} onClick={act}>
        {children}
      </button>
      {problem && (
        <span class="problem" role="alert">
          {problem}
        </span>
      )}
    </>
  );
}

export function CopyRestore({ handle }: { handle: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(`/rs ${handle}`);
    setCopied(true);
    setTimeout(() => setCopied(false), 1_500);
  }
  return (
    <Action run={copy}>
      {isCopied ? 'Copied' : 'Copy'} <code>/rs {handle}</code>
    </Action>
  );
}

export function Forget({ id, what, onDone }: { id: string; what: string; onDone(): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const erase = (): Promise<void> =>
    call('forget', { id })
      .then(() => dialog.current?.close())
      .then(onDone);
  return (
    <>
      <button type="button" class="quiet danger" onClick={() => dialog.current?.showModal()}>
        Forget
      </button>
      <dialog ref={dialog} aria-label={`Forget this ${what}?`}>
        <h2>Forget this {what}?</h2>
        <p>It is erased for good, here and on every machine that you sync with. No import brings it back.</p>
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Keep it
          </button>
          <Action run={erase} kind="danger">
            Erase for good
          </Action>
        </div>
      </dialog>
    </>
  );
}

export const Difference = ({ before, after }: { before: string; after: string }): JSX.Element => (
  <p class="text difference">
    {(
      diffWords(before, after, { timeout: 500 }) ?? [
        { value: before, removed: true, added: false },
        { value: after, added: true, removed: false },
      ]
    ).map(({ value, added, removed }, index) =>
      added ? <ins key={index}>{value}</ins> : removed ? <del key={index}>{value}</del> : value,
    )}
  </p>
);

/** What the model is given, line by line, with its headings and speakers picked out. */
export function Handoff({ text }: { text: string }): JSX.Element {
  const lines = text.split('\n').map((line, index) => {
    const label = /^(?:- (?:User|Assistant|Approved plan)[^:"]{0,30}|[A-Z][\w ']{2,40}):/.exec(line)?.[0] ?? '';
    return (
      <div key={index} class={line.startsWith('## ') ? 'heading' : line.startsWith('- ') ? 'item' : ''}>
        <b>{label}</b>
        {line.slice(label.length)}
      </div>
    );
  });
  return <div class="card handoff">{lines}</div>;
}
