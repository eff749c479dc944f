import type { Db } from '../store/driver.ts';
import { eventsOf, turnAround } from '../store/events.ts';
import { gist } from '../text/clip.ts';
import { endsWithFile, type Filters, passageClause } from './filters.ts';
import { type Hit, hitOf } from './hits.ts';

/** Why a session touched a file: the request or plan of the turn in which it first did. */
function withReason(db: Db, hit: Hit, file: string): Hit {
  const { sql, values } = endsWithFile('path', file);
  const select = `SELECT key, id, seq, path FROM sessions JOIN files ON files.session = key WHERE id = ? AND ${sql} ORDER BY seq`;
  const edit = db.get<{ key: number; id: string; seq: number; path: string }>(select, hit.id, ...values);
  if (!edit) return hit;
  const { from } = turnAround(db, edit, edit.seq);
  const before = eventsOf(db, [{ session: edit.id, from, to: edit.seq }]);
  const [asked, told] = [['said', 'plan'], ['reply']].map((kinds) =>
    before.findLast(({ kind }) => kinds.includes(kind)),
  );
  const quote = (label: string, event: typeof asked): string =>
    event && 'text' in event ? ` ${label}: "${gist(event.text, 140)}"` : '';
  return {
    ...hit,
    event: edit.seq,
    snippet: `Edited ${edit.path}.${quote('Asked', asked)}${quote('Assistant', told)}`,
  };
}

/** What the filters leave, newest first, for a search with no words. */
export function browse(db: Db, filters: Filters, limit: number): Hit[] {
  const { sql, values } = passageClause(filters);
  const select = `SELECT min(key) FROM passages WHERE ${sql} GROUP BY session, save, memory ORDER BY max(at) DESC LIMIT ?`;
  const hits = db.column<number>(select, ...values, limit).flatMap((key) => hitOf(db, key, 0, []) ?? []);
  return hits.map((hit) => (filters.file && hit.kind === 'session' ? withReason(db, hit, filters.file) : hit));
}
