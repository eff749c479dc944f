import { basename } from 'node:path';
import type { Home } from '../../home.ts';
import { BACKGROUND } from '../../memories/digest.ts';
import { cleanTags } from '../../memories/remember.ts';
import { mayRecord } from '../../sessions/place.ts';
import type { Db } from '../../store/driver.ts';
import { projectByKey } from '../../store/projects.ts';
import { STANDING, sessionById } from '../../store/sessions.ts';
import { gist } from '../../text/clip.ts';
import { stringsIn } from '../../text/lists.ts';
import { type Fields, number, string } from '../../transcript/fields.ts';
import { readPrompt } from '../../transcript/prompts.ts';
import { refOf } from '../extract.ts';
import type { Draft, ProjectRef } from '../records.ts';
import { idFor, madeAt, optional, type Reading } from './format.ts';

const AUTHOR = 'claude-mem';

function* rowsOf(source: Db, table: string): Generator<Fields> {
  if (!source.get('SELECT 1 FROM sqlite_schema WHERE name = ?', table)) return;
  for (let after = -1; ; ) {
    const page = source.all<Fields>(`SELECT * FROM ${table} WHERE id > ? ORDER BY id LIMIT 500`, after);
    if (!page.length) return;
    yield* page;
    after = number(page.at(-1)?.id);
  }
}

/** claude-mem knows a project only by its folder's name. That is matched only where it leaves no doubt. */
function projectNamed({ db }: Home, name: string): ProjectRef {
  const places = db.all<{ path: string; project: number }>('SELECT path, project FROM places');
  const [key, another] = new Set(
    places.filter(({ path }) => basename(path) === name.split('/')[0]).map(({ project }) => project),
  );
  const project = another ? undefined : projectByKey(db, key ?? null);
  return project ? refOf(project) : { id: idFor(AUTHOR, name), name, remote: null, root: null };
}

export function* readClaudeMem(source: Db, { home }: Reading): Generator<Draft> {
  const clientId = (row: Fields | undefined): string =>
    (row && optional(row, 'content_session_id', 'claude_session_id')) ?? '';
  const joinKey = (row: Fields): string | undefined => optional(row, 'memory_session_id', 'sdk_session_id');
  const sessions = [...rowsOf(source, 'sdk_sessions')];
  const byJoinKey = new Map(sessions.filter(joinKey).map((row) => [joinKey(row), row]));
  const named = new Map<string, ProjectRef>();

  /** Undefined for what must not be recorded. */
  function placeOf(
    row: Fields,
    session = byJoinKey.get(joinKey(row)),
  ): { project: ProjectRef; session: string | null } | undefined {
    const name = optional(row, 'merged_into_project', 'project') ?? 'unknown-project';
    const captured = sessionById(home.db, clientId(session));
    const isExcluded = home.config.exclude.some((folder) => basename(folder) === name.split('/')[0]);
    if (isExcluded || (session && !mayRecord(home, clientId(session), captured?.worktree ?? '/'))) return undefined;
    if (!named.has(name)) named.set(name, projectNamed(home, name));
    const own = captured && projectByKey(home.db, captured.project);
    return { project: own ? refOf(own) : (named.get(name) as ProjectRef), session: captured?.id ?? null };
  }

  const prompts = new Map<string, Fields[]>();
  for (const row of rowsOf(source, 'user_prompts'))
    prompts.get(clientId(row))?.push(row) ?? prompts.set(clientId(row), [row]);
  for (const row of sessions) {
    const place = placeOf(row, row);
    const said = prompts.get(clientId(row)) ?? [
      { prompt_text: row.user_prompt, created_at_epoch: row.started_at_epoch },
    ];
    const events = said.flatMap(({ prompt_text, created_at_epoch }) => {
      const { happening } = readPrompt(string(prompt_text));
      return happening ? { ...happening, at: number(created_at_epoch) } : [];
    });
    // Where we have the transcript, it holds these prompts and more.
    if (!place || place.session || !events.length) continue;
    const id = idFor(AUTHOR, clientId(row));
    const times = { startedAt: number(row.started_at_epoch), activeAt: events.at(-1)?.at ?? 0 };
    yield {
      type: 'session',
      id,
      project: place.project,
      standing: STANDING.aside,
      ...times,
      events,
      spans: [{ session: id, from: 0, to: events.length }],
    };
  }

  for (const row of rowsOf(source, 'session_summaries')) {
    const place = placeOf(row);
    const summary = ['investigated', 'learned', 'completed', 'notes']
      .flatMap((field) => optional(row, field) ?? [])
      .join('\n');
    const [at, task] = [number(row.created_at_epoch), string(row.request)];
    const notes = { summary, pending: stringsIn(row.next_steps), files: stringsIn(row.files_edited) };
    if (place)
      yield {
        type: 'save',
        id: idFor(AUTHOR, 'summary', row.id, at),
        project: place.project,
        author: AUTHOR,
        at,
        title: gist(task || summary, 80),
        task,
        notes,
      };
  }

  for (const row of rowsOf(source, 'observations')) {
    const place = placeOf(row);
    const content = [
      optional(row, 'title'),
      optional(row, 'subtitle'),
      optional(row, 'narrative', 'text'),
      ...stringsIn(row.facts),
    ]
      .filter(Boolean)
      .join('\n');
    const [at, tags] = [number(row.created_at_epoch), cleanTags([string(row.type), ...stringsIn(row.concepts)])];
    const kind = row.type === 'decision' ? 'decision' : tags.includes('gotcha') ? 'gotcha' : 'note';
    // A model inferred these, by the thousand: they are for search, and stay out of hydration.
    const details = {
      kind,
      content,
      tags,
      files: stringsIn(row.files_modified),
      importance: BACKGROUND,
      decayDays: 0,
    } as const;
    if (place && content)
      yield {
        type: 'memory',
        id: idFor(AUTHOR, 'observation', row.id, at),
        ...place,
        author: AUTHOR,
        ...details,
        ...madeAt(at),
      };
  }
}
