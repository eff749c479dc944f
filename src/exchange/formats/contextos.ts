import { cleanTags } from '../../memories/remember.ts';
import type { Db } from '../../store/driver.ts';
import { MEMORY_KINDS } from '../../store/memories.ts';
import { type Fields, number, string } from '../../transcript/fields.ts';
import type { Draft } from '../records.ts';
import { idFor, madeAt, projectAt, type Reading, timeOf } from './format.ts';

export function* readContextOs(source: Db, { home }: Reading): Generator<Draft> {
  const [version] = source.column<number>('PRAGMA user_version');
  for (const workspace of source.all<Fields>('SELECT * FROM workspaces')) {
    const project = projectAt(home, string(workspace.root_path));
    for (const row of project
      ? source.all<Fields>('SELECT * FROM memories WHERE workspace_id = ?', string(workspace.id))
      : []) {
      // Version 4 archived rows that had never been recalled by mistake, and version 5 restores them.
      const wasMistake = version === 4 && !row.last_recalled_at;
      yield {
        type: 'memory',
        id: idFor('ContextOS', row.id),
        project,
        kind: MEMORY_KINDS.find((kind) => kind === string(row.type).toLowerCase()) ?? 'note',
        content: string(row.content),
        author: 'ContextOS',
        tags: cleanTags([string(row.tags)]),
        importance: Math.min(1, Math.max(0, number(row.importance ?? 0.5))),
        decayDays: row.decay_days == null || row.decay_days === 90 ? null : number(row.decay_days),
        archivedAt: wasMistake ? null : timeOf(row.archived_at),
        ...madeAt(timeOf(row.created_at) ?? 0),
      };
    }
  }
}
