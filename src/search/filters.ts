import type { Value } from '../store/driver.ts';
import { isCurrent } from '../store/memories.ts';

export const FIELDS = ['task', 'context', 'decisions', 'blockers', 'next_steps'] as const;

/** Which passages a search may find. Every filter applies before the best are picked. */
export type Filters = {
  /** This project's, and what belongs to none. Null for a folder where nothing has been stored. */
  project?: number | null;
  /** This environment's, and memories that hold everywhere. */
  environment?: string;
  /** What can be seen from this environment, or from none: its own, and what has none. */
  within?: string | null;
  /** `session`, `save`, or kinds of memory. */
  kinds?: string[];
  tag?: string;
  branch?: string;
  /** A path, or its end. */
  file?: string;
  since?: number;
  until?: number;
  field?: (typeof FIELDS)[number];
  archived?: boolean;
  decayDays?: number;
  /** A session to leave out, such as the one that is asking. */
  except?: string;
};

export type Clause = { sql: string; values: Value[] };

const clause = (sql: string, ...values: Value[]): Clause => ({ sql, values });
const all = (clauses: (Clause | false | undefined | '')[]): Clause => {
  const given = clauses.filter((part): part is Clause => !!part);
  return clause(given.map(({ sql }) => sql).join(' AND ') || '1', ...given.flatMap(({ values }) => values));
};
const NONE = clause('0');

export const endsWithFile = (column: string, file: string): Clause =>
  clause(`instr('/' || lower(${column}) || char(10), '/' || lower(?) || char(10)) > 0`, file);

function listHas(list: string, test: Clause): Clause {
  return clause(`EXISTS (SELECT 1 FROM json_each(${list}) WHERE ${test.sql})`, ...test.values);
}

/** Conditions on the rows of `sessions`, `saves` and `memories`. */
export function ownerClauses(filters: Filters): Record<'sessions' | 'saves' | 'memories', Clause> {
  const { project, environment, kinds, tag, branch, file, field, except } = filters;
  const shared = [
    project !== undefined && clause('(project = ? OR project IS NULL)', project),
    environment && clause('(environment = ? OR (environment IS NULL AND project IS NULL))', environment),
    filters.within !== undefined && clause('(environment IS ? OR environment IS NULL)', filters.within),
    branch && clause('branch = ?', branch),
  ];
  const tagged = (list: string): Clause | undefined =>
    tag ? listHas(list, clause('lower(value) = lower(?)', tag)) : undefined;
  const concerns = (list: string): Clause | undefined =>
    file ? listHas(list, endsWithFile('value', file)) : undefined;
  const edited = file ? endsWithFile('path', file) : undefined;

  return {
    sessions: all([
      ...shared,
      (tag || field === 'decisions' || (kinds && !kinds.includes('session'))) && NONE,

      except && clause('key IS NOT (SELECT key FROM sessions WHERE id = ?)', except),
      edited && clause(`key IN (SELECT session FROM files WHERE ${edited.sql})`, ...edited.values),
    ]),
    saves: all([
      ...shared,
      kinds && !kinds.includes('save') && NONE,
      tagged("notes, '$.tags'"),
      concerns("notes, '$.files'"),
    ]),
    memories: all([
      ...shared,
      !filters.archived && clause(isCurrent(filters.decayDays ?? 0)),
      field && (field === 'decisions' ? clause("kind = 'decision'") : NONE),
      kinds && clause('kind IN (SELECT value FROM json_each(?))', JSON.stringify(kinds)),
      tagged('tags'),
      concerns('files'),
    ]),
  };
}

/** A condition on `passages`. */
export function passageClause(filters: Filters): Clause {
  const owners = ownerClauses(filters);
  const owned = (column: string, name: keyof typeof owners): string =>
    owners[name].sql === '1'
      ? `passages.${column} IS NOT NULL`
      : `passages.${column} IN (SELECT key FROM ${name} WHERE ${owners[name].sql})`;
  const { since, until, field } = filters;
  return all([
    clause(
      `(${owned('session', 'sessions')} OR ${owned('save', 'saves')} OR ${owned('memory', 'memories')})`,
      ...[owners.sessions, owners.saves, owners.memories].flatMap(({ values }) => values),
    ),
    since !== undefined && clause('passages.at >= ?', since),
    until !== undefined && clause('passages.at < ?', until),
    field && clause("passages.kind IN (?, 'memory')", field),
  ]);
}

/** Whether the filters leave nearly everything in, so that the whole index is the quickest way to the best. */
export const isBroad = ({ archived, decayDays, except, ...narrowing }: Filters): boolean =>
  Object.values(narrowing).every((value) => value === undefined);
