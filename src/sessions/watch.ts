import { dueLevel, type Gauge, warningLine } from '../gauge/gauge.ts';
import type { Home } from '../home.ts';
import { changeSession, type Session } from '../store/sessions.ts';
import { snapshot } from './checkpoints.ts';
import { limitOf } from './limit.ts';

/** What a hook knows of the model, beyond what the transcript says. */
export type Reported = { model?: string; window?: number };

export const ASK_TO_SAVE =
  'leftoff: the context is nearly full and will soon be compacted. Call the save_state tool once now, with a summary of where the work ' +
  'stands, the decisions and their reasons, and what is pending. Then carry on with the task.';

/**
 * Measures a session that was just caught up. `warning` is for the user, once per level between compactions.
 * `request` is for the model, and is given only if `modelListens`, that is when a turn is running anyway.
 */
export function watchContext(
  home: Home,
  session: Session,
  reported: Reported,
  modelListens: boolean,
): { warning?: string; request?: string } {
  const known = { model: reported.model ?? session.gauge.model, window: reported.window ?? session.gauge.window };
  const limit = limitOf({ ...session, gauge: { ...session.gauge, ...known } });
  const { turns, breakPoint } = session.state;
  const breakReason = breakPoint?.turn === turns && !modelListens ? breakPoint.reason : undefined;
  const due = (gauge: Gauge): ReturnType<typeof dueLevel> => dueLevel(gauge, limit, !!breakReason, home.config.warn);
  const isQuiet = !due(session.gauge) && !(modelListens && session.gauge.saveDue);
  if (isQuiet && limit === session.gauge.limit && known.window === session.gauge.window) return {};

  const told = changeSession(home.db, session.id, (current) => {
    const gauge = Object.assign(current.gauge, known, { limit });
    const level = due(gauge);
    if (level) {
      gauge.told.push(level, ...(breakReason ? (['break'] as const) : []));
      gauge.warnings = [...gauge.warnings, { level, at: Date.now(), tokens: gauge.tokens }].slice(-30);
    }
    if (level === 'critical') {
      snapshot(home.db, current, 'the context was nearly full');
      gauge.saveDue = true;
    }
    const request = modelListens && gauge.saveDue ? ASK_TO_SAVE : undefined;
    if (request) gauge.saveDue = undefined;
    return { warning: level && warningLine(gauge, limit, turns, level, breakReason), request };
  });
  return told ?? {};
}
