import type { Work } from '../handoff/render.ts';
import { fold, foldAll } from '../handoff/state.ts';
import type { Db } from '../store/driver.ts';
import { eventsOf, isStartOf, recentEvents } from '../store/events.ts';
import { shortId } from '../store/meta.ts';
import { latestSave, type Save } from '../store/saves.ts';
import { type Session, sessionById } from '../store/sessions.ts';
import { gist } from '../text/clip.ts';
import { ago } from '../text/time.ts';
import type { Numbered } from '../transcript/events.ts';
import { driftOf } from '../workspace/drift.ts';
import { inheritance, predecessors } from './thread.ts';

/** This many turns after a save, its list of what is pending would mislead. */
const PENDING_LAPSES_AFTER = 8;

const savedPart = (save: Save): Work['saved'] => ({ at: save.at, notes: save.notes, by: save.author ?? undefined });

/** A session as it stands. What was last saved in it leads, unless that was rewound away. */
export function workOfSession(db: Db, session: Session, chain: Session[] = predecessors(db, session)): Work {
  const events = recentEvents(db, session.spans);
  const state = { ...session.state };
  if (session.cursor.reply) {
    const reply: Numbered = { kind: 'reply', seq: session.cursor.next, ...session.cursor.reply };
    events.push(reply);
    fold(state, reply);
  }
  const latest = latestSave(db, session.id);
  const save = latest && isStartOf(latest.spans, session.spans) ? latest : undefined;
  const saved = save && savedPart(save);
  const turnsSince = events.filter((event) => event.kind === 'said' && event.at > (save?.at ?? 0)).length;
  if (saved && turnsSince > PENDING_LAPSES_AFTER) saved.notes = { ...saved.notes, pending: [] };
  const title = [save?.name, session.title].filter(Boolean).join(': ') || (save?.title ?? '');
  return { title, at: session.activeAt, state, events, saved, earlier: inheritance(db, session, chain) };
}

/** A session as it stood at a save, checkpoint or snapshot. */
export function workOfSave(db: Db, save: Save): Work {
  const session = sessionById(db, save.session);
  const isCurrent = session && JSON.stringify(session.spans) === JSON.stringify(save.spans);
  const base = isCurrent
    ? workOfSession(db, session)
    : { state: foldAll(eventsOf(db, save.spans)), events: recentEvents(db, save.spans) };
  const wentOn = session && !isCurrent && session.state.turns > base.state.turns;
  const present = [
    save.reason ? `A ${save.kind}: ${save.reason}.` : '',
    save.replaced ? 'A later save has taken this name.' : '',
    wentOn ? `The session went on after this, until ${ago(session.activeAt)}: /rs ${shortId(session.id)}` : '',
    save.author ? `Not the user's own: it is from ${save.author}.` : '',
    !base.events.length && save.task && !save.notes.summary
      ? `Task: ${gist(save.task, 400)} ${gist(save.context, 400)}`
      : '',
    save.blockers.length && !base.events.length ? `Blockers: ${gist(save.blockers.join('; '), 600)}` : '',
  ];
  const { clientSummary } = save.notes;
  const saved = clientSummary ? { at: save.at, notes: { summary: clientSummary }, by: 'the client' } : savedPart(save);
  return {
    ...base,
    state: { ...base.state, branch: save.branch ?? undefined },
    title: [...new Set([save.name, save.title])].filter(Boolean).join(': '),
    at: save.at,
    saved,
    earlier: session && inheritance(db, session, predecessors(db, session)),
    present: present.filter(Boolean),
  };
}

/** Adds how the worktree differs now from when the work was left. */
export function withDrift(work: Work, worktree: string, from?: string): Work {
  const { changes, standing } = driftOf(worktree, {
    at: work.at,
    branch: work.state.branch,
    files: work.state.files,
    worktree: from,
  });
  const elsewhere =
    from === undefined || from === worktree
      ? []
      : [`It was done ${from ? `in another worktree, ${gist(from, 200)}` : 'on another machine'}.`];
  return { ...work, present: [...(work.present ?? []), ...elsewhere, ...changes, ...standing] };
}
