import { outline } from '../handoff/state.ts';
import type { Db } from '../store/driver.ts';
import { newId } from '../store/meta.ts';
import { redact } from '../store/redact.ts';
import { type Save, saves } from '../store/saves.ts';
import type { Session } from '../store/sessions.ts';
import { MAX_MESSAGE } from '../transcript/fields.ts';

const KEPT_CHECKPOINTS = 8;
export const BEFORE_COMPACTION = 'before compaction';

/** The session as it stands, as a save of the given kind. */
export function pointIn(db: Db, session: Session, kind: Save['kind'], at: number): Omit<Save, 'key'> {
  const { project, id, environment, spans, state } = session;
  const unnamed = { name: null, nameKey: null, replaced: false, shared: false, reason: null, author: null, notes: {} };
  return {
    id: newId(db),
    project,
    session: id,
    environment,
    branch: state.branch ?? null,
    kind,
    at,
    spans,
    ...unnamed,
    ...outline(state),
  };
}

/** Past the limit, the checkpoint that is closest to its neighbours goes, so that those left span the session. */
export function checkpoint(db: Db, session: Session, reason: string, at: number): void {
  saves.insert(db, { ...pointIn(db, session, 'checkpoint', at), reason });
  const kept = db.all<{ key: number; at: number }>(
    "SELECT key, at FROM saves WHERE session = ? AND kind = 'checkpoint' ORDER BY key",
    session.id,
  );
  if (kept.length <= KEPT_CHECKPOINTS) return;
  const older = kept
    .slice(1, -3)
    .map(({ key }, index) => ({ key, gap: (kept[index + 2]?.at ?? 0) - (kept[index]?.at ?? 0) }));
  db.run('DELETE FROM saves WHERE key = ?', older.sort((a, b) => a.gap - b.gap)[0]?.key);
}

export function snapshot(db: Db, session: Session, reason: string): Save {
  return saves.insert(db, { ...pointIn(db, session, 'snapshot', Date.now()), reason });
}

/** Puts the client's summary beside the snapshot that was taken for the same compaction. */
export function keepClientSummary(db: Db, session: Session, summary: string): void {
  db.transaction(() => {
    const [latest] = saves.select(
      db,
      'WHERE session = ? AND reason = ? ORDER BY key DESC LIMIT 1',
      session.id,
      BEFORE_COMPACTION,
    );
    const target = latest && !latest.notes.clientSummary ? latest : snapshot(db, session, BEFORE_COMPACTION);
    const text = /<summary>([\s\S]*)<\/summary>/.exec(summary.slice(0, 4 * MAX_MESSAGE))?.[1] ?? summary;
    saves.update(db, target.key, { notes: { clientSummary: redact(text).trim().slice(0, MAX_MESSAGE) } });
  });
}
