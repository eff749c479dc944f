import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { FIELDS } from '../../search/filters.ts';
import type { Hit } from '../../search/hits.ts';
import { MEMORY_KINDS } from '../../store/memories.ts';
import type { Output } from '../operations.ts';
import { href, useQuery } from './api.ts';
import { Empty, Kind, Loaded, When } from './parts.tsx';

type Projects = Output<'projects'>['projects'];

function Marked({ text, stems }: { text: string; stems: string[] }): JSX.Element {
  // Stems are letters and digits only, so they are safe in a pattern.
  const parts = stems.length ? text.split(new RegExp(`((?:${stems.join('|')})[a-z]*)`, 'i')) : [text];
  return <>{parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part))}</>;
}

function linkTo({ id, kind, event, project }: Hit, projects: Projects): string {
  if (kind === 'session' || kind === 'save') return href(kind, id, ...(event === undefined ? [] : [event]));
  return href('project', (projects.find(({ name }) => name === project) ?? projects[0])?.key ?? 0, 'memories', id);
}

export function Search({
  query,
  projects,
  onLeave,
}: {
  query: string;
  projects: Projects;
  onLeave(): void;
}): JSX.Element {
  const [filters, setFilters] = useState<Record<string, string | undefined>>({});
  const results = useQuery('search', { ...filters, query, project: Number(filters.project) || undefined }, 120);
  const set =
    (name: string) =>
    (event: { currentTarget: { value: string } }): void =>
      setFilters({ ...filters, [name]: event.currentTarget.value || undefined });
  const choice = (name: string, any: string, options: [string | number, string][]): JSX.Element => (
    <label>
      {name}
      <select onChange={set(name)}>
        <option value="">{any}</option>
        {options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <>
      <h1>Search</h1>
      <div class="filters small">
        {choice(
          'project',
          'Everywhere',
          projects.map(({ key, name }) => [key, name]),
        )}
        {choice(
          'kind',
          'Any',
          ['session', 'save', ...MEMORY_KINDS].map((kind) => [kind, kind]),
        )}
        {choice(
          'field',
          'Any',
          FIELDS.map((field) => [field, field.replace('_', ' ')]),
        )}
        {['tag', 'branch', 'file'].map((name) => (
          <label key={name}>
            {name}
            <input onInput={set(name)} />
          </label>
        ))}
        {['since', 'until'].map((name) => (
          <label key={name}>
            {name}
            <input type="date" onChange={set(name)} />
          </label>
        ))}
      </div>
      <div aria-live="polite">
        <Loaded query={results}>
          {({ hits, note, stems }) => (
            <>
              {note && <p class="muted small">{note}</p>}
              {!hits.length && <Empty title="Nothing matches well">Try other words, or fewer filters.</Empty>}
              {hits.map((hit) => (
                <a key={hit.id} class="card hit" href={linkTo(hit, projects)} onClick={onLeave}>
                  <div class="line">
                    <Kind kind={hit.kind} />
                    <span class="title">{hit.title}</span>
                  </div>
                  <p>
                    <Marked text={hit.snippet} stems={stems} />
                  </p>
                  <p class="muted small">
                    {hit.project ?? 'Everywhere'} · <When at={Date.parse(hit.date)} />
                  </p>
                </a>
              ))}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
