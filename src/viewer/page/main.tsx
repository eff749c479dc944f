import { type JSX, render } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { grouped } from '../../text/time.ts';
import type { Output } from '../operations.ts';
import { href, useQuery } from './api.ts';
import { Memories } from './memories.tsx';
import { Empty, Loaded, When } from './parts.tsx';
import { SavePage } from './save.tsx';
import { Search } from './search.tsx';
import { SessionPage } from './session.tsx';
import { Setup } from './setup.tsx';
import { NextSession, Timeline } from './timeline.tsx';

type Project = Output<'projects'>['projects'][number];

const TABS = { timeline: 'Timeline', next: 'Next session', memories: 'Memories', saves: 'Saves' };
const currentRoute = (): string[] => location.hash.slice(2).split('/').map(decodeURIComponent);

function ProjectPage({ project, tab = 'timeline', id }: { project: Project; tab?: string; id?: string }): JSX.Element {
  const { key, name, activeAt, path } = project;
  return (
    <>
      <h1>{name}</h1>
      <p class="muted">
        {activeAt ? (
          <>
            Last captured <When at={activeAt} />
          </>
        ) : (
          'Nothing captured yet'
        )}
        {path && (
          <>
            {' '}
            · <code>{path}</code>
          </>
        )}
      </p>
      <nav class="tabs" aria-label="Views">
        {Object.entries(TABS).map(([to, label]) => (
          <a key={to} href={href('project', key, to)} aria-current={to === tab ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {tab === 'next' ? (
        <NextSession project={key} />
      ) : tab === 'memories' ? (
        <Memories project={key} id={id} />
      ) : (
        <Timeline project={key} saves={tab === 'saves'} />
      )}
    </>
  );
}

function Page({ route: [page, id = '', part, inner], project }: { route: string[]; project?: Project }): JSX.Element {
  if (page === 'session') return <SessionPage id={id} found={part ? Number(part) : undefined} />;
  if (page === 'save') return <SavePage id={id} />;
  if (page === 'setup') return <Setup />;
  if (project) return <ProjectPage project={project} tab={part} id={inner} />;
  return (
    <Empty title="Nothing here yet">
      Work in Claude Code, and each session appears here by itself. <code>leftoff import</code> brings in the past ones,
      and <code>leftoff doctor</code> checks that all is well.
    </Empty>
  );
}

function App(): JSX.Element {
  const [route, setRoute] = useState(currentRoute);
  const [query, setQuery] = useState('');
  const box = useRef<HTMLInputElement>(null);
  const projects = useQuery('projects', {});
  useEffect(() => {
    addEventListener('hashchange', () => {
      setRoute(currentRoute());
      setQuery('');
      scrollTo(0, 0);
    });
    addEventListener('keydown', (event) => {
      if (event.key !== '/' || (event.target as Element).matches('input, textarea, select')) return;
      event.preventDefault();
      box.current?.focus();
    });
  }, []);
  const all = projects.data?.projects ?? [];
  const project =
    route[0] && route[0] !== 'project'
      ? undefined
      : (all.find(({ key }) => key === (Number(route[1]) || projects.data?.here)) ?? all[0]);
  return (
    <>
      <header>
        <a class="brand" href={href()}>
          leftoff
        </a>
        <input
          ref={box}
          type="search"
          aria-label="Search"
          placeholder="Search everything  ( / )"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <a class="apart" href={href('setup')} aria-current={route[0] === 'setup' ? 'page' : undefined}>
          Environments and sync
        </a>
      </header>
      <nav class="projects" aria-label="Projects">
        {all.map(({ key, name, sessions, path }) => (
          <a key={key} href={href('project', key)} aria-current={key === project?.key && !query ? 'page' : undefined}>
            <span class="title" title={path ?? undefined}>
              {name}
              {all.some((other) => other.name === name && other.key !== key) && (
                <span class="muted small"> in {path?.split(/[\\/]/).at(-2)}</span>
              )}
            </span>
            <span class="muted small">{grouped(sessions)}</span>
          </a>
        ))}
      </nav>
      <main>
        <Loaded query={projects}>
          {() =>
            query ? (
              <Search query={query} projects={all} onLeave={() => setQuery('')} />
            ) : (
              <Page key={route.join('/')} route={route} project={project} />
            )
          }
        </Loaded>
      </main>
    </>
  );
}

render(<App />, document.body);
