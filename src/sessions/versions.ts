import { indexSave } from '../search/passages.ts';
import type { Db } from '../store/driver.ts';
import { markForgotten } from '../store/meta.ts';
import { type Save, saves } from '../store/saves.ts';

/** The saves with this one's name in its project and environment, or with no name in its session. Newest first. */
export function versionsOf(
  db: Db,
  { kind, nameKey, project, session, environment }: Omit<Save, 'key'>,
  limit = 1,
): Save[] {
  if (kind !== 'save') return [];
  const [rival, value] = nameKey
    ? ['name_key = ? AND +project IS ?', project]
    : ['+name_key IS ? AND session = ?', session];
  return saves.select(
    db,
    `WHERE kind = 'save' AND ${rival} AND environment IS ? ORDER BY at DESC, id DESC LIMIT ?`,
    nameKey,
    value,
    environment,
    limit,
  );
}

/** Each machine works this out for itself, so it is no change to sync. */
export function setReplaced(db: Db, save: Save, replaced: boolean): void {
  db.run('UPDATE saves SET replaced = ? WHERE key = ?', Number(replaced), save.key);
  indexSave(db, { ...save, replaced });
}

/** Erases saves for good. The newest version that is left becomes the current one. */
export function eraseSaves(db: Db, doomed: Save[]): void {
  for (const { id } of doomed) {
    db.run('DELETE FROM saves WHERE id = ?', id);
    markForgotten(db, id);
  }
  for (const heir of doomed.flatMap((save) => versionsOf(db, save))) if (heir.replaced) setReplaced(db, heir, false);
}

/** What goes when a save is deleted: the current one takes its earlier versions with it. */
export const withEarlierVersions = (db: Db, save: Save): Save[] =>
  save.replaced ? [save] : [save, ...versionsOf(db, save, -1).filter(({ id }) => id !== save.id)];
