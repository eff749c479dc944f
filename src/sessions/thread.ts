import type { Earlier } from '../handoff/render.ts';
import { ownSentences, PASTED } from '../handoff/sentences.ts';
import { openTodos, STANDS_ALONE } from '../handoff/state.ts';
import type { Db } from '../store/driver.ts';
import { requestsOf } from '../store/events.ts';
import { latestSave } from '../store/saves.ts';
import { type Session, STANDING, sessionById } from '../store/sessions.ts';
import { heft } from '../text/clip.ts';
import { DAY } from '../text/time.ts';

/** Words older than this are not inherited. */
const MAX_AGE = 14 * DAY;
const MAX_LINKS = 8;
const SHOWN = 3;
/** Files that unrelated tasks all touch. */
const SHARED_BY_ALL =
  /(?:^|\/)(?:readme|changelog|changes|claude|agents|todo|makefile|\.gitignore|\.env|package|pnpm-lock|yarn|bun|cargo|go|pyproject|uv|requirements|tsconfig|gemfile)(?:[.-][^/]*)?$/i;

const telling = (paths: string[]): string[] => paths.filter((path) => !SHARED_BY_ALL.test(path));

/** The latest session before this one on its branch that was mostly about the same files. */
function byFiles(db: Db, session: Session): string | undefined {
  const own = telling(session.state.files);
  if (!own.length) return undefined;
  const sql = `SELECT id, (SELECT json_group_array(path) FROM files WHERE files.session = key) AS paths FROM sessions
    WHERE project = ? AND active_at BETWEEN ? AND ? AND key <> ? AND branch IS ? AND environment IS ? AND standing >= ? ORDER BY active_at DESC LIMIT 12`;
  const { project, startedAt, key, branch, environment } = session;
  const rows = db.all<{ id: string; paths: string }>(
    sql,
    project,
    startedAt - MAX_AGE,
    startedAt,
    key,
    branch,
    environment,
    STANDING.scripted,
  );
  return rows.find(({ paths }) => {
    const theirs = telling(JSON.parse(paths));
    const shared = own.filter((path) => theirs.includes(path)).length;
    // One file in common is what two tasks get from a router or an index, unless it is all that one of them touched.
    return shared / Math.min(own.length, theirs.length) >= (shared > 1 ? 0.5 : 1);
  })?.id;
}

/** The sessions that this one carries on, latest first. */
export function predecessors(db: Db, session: Session): Session[] {
  const chain: Session[] = [];
  for (let current = session; chain.length < MAX_LINKS; ) {
    const previous = sessionById(db, current.continues ?? byFiles(db, current));
    const isUsable =
      previous &&
      previous.environment === session.environment &&
      ![session, ...chain].some(({ id }) => id === previous.id);
    if (!isUsable || session.activeAt - previous.activeAt > MAX_AGE) break;
    chain.push(previous);
    current = previous;
  }
  return chain;
}

function earlierOf(db: Db, session: Session, later: Session[]): Earlier {
  const said = requestsOf(db, session.spans).flatMap((event) => {
    const text =
      event.kind === 'said'
        ? ownSentences(event.text)
            .filter((sentence) => sentence !== PASTED)
            .join(' ')
        : '';
    return event.kind === 'said' && event.question ? [`${event.question} ${text}`] : [text];
  });
  const [goal, ...rest] = said.filter((text) => heft(text) >= STANDS_ALONE / 2);
  const taken = new Set(later.flatMap(({ state }) => state.todos.map(({ title }) => title)));
  // A later save's list of what is pending replaces all before it.
  const isRestated = later.some(({ id }) => latestSave(db, id)?.notes.summary);
  const open = isRestated
    ? []
    : [...(latestSave(db, session.id)?.notes.pending ?? []), ...openTodos(session.state).map(({ title }) => title)];
  const requests = [goal ?? '', ...rest.slice(-8)].filter(Boolean);
  return {
    title: session.title,
    at: session.activeAt,
    requests,
    open: [...new Set(open)].filter((item) => !taken.has(item)),
  };
}

/** What a session inherits, oldest first: the start of the work always, and its latest stretches. It is quoted afresh each time. */
export function inheritance(db: Db, session: Session, chain: Session[]): Earlier[] {
  const shown = chain.filter((_, index) => index < SHOWN - 1 || index === chain.length - 1);
  return shown.map((earlier) => earlierOf(db, earlier, [session, ...chain.slice(0, chain.indexOf(earlier))])).reverse();
}
