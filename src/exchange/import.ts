import { messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { omissions } from '../sessions/capture.ts';
import { isExcluded, mayRecord } from '../sessions/place.ts';
import { isForgotten } from '../store/meta.ts';
import { explainStoreError, openScratchStore } from '../store/open.ts';
import { redact } from '../store/redact.ts';
import { sessionById } from '../store/sessions.ts';
import type { Header } from '../transcript/files.ts';
import { applyRecord } from './apply.ts';
import type { Source } from './discover.ts';
import type { Drafts, Reading } from './formats/format.ts';
import { importServers } from './formats/relay-mcp.ts';
import { type ReadAhead, readAhead } from './read-ahead.ts';
import { type Recognised, recognise } from './recognise.ts';
import { record, type StoreRecord } from './records.ts';
import { importTranscript } from './transcripts.ts';

export type Counts = Partial<Record<'session' | 'save' | 'memory' | 'server', number>>;

/** What became of one source. */
export type Outcome = {
  path: string;
  format?: string;
  added: Counts;
  skipped?: string;
  error?: string;
  notes: string[];
};

export type Importing = { isDry?: boolean; environment?: string; onDone?: (source: Source) => void };

type Taking = Importing & { reader?: ReadAhead };

const BATCH = 500;
const BATCH_EVENTS = 20_000;
const MAX_NOTES = 10;
const NOT_RECORDED = 'excluded, disabled or forgotten';

function takeTranscript(home: Home, header: Header, source: Source, outcome: Outcome, { isDry, reader }: Taking): void {
  const before = sessionById(home.db, header.id)?.cursor;
  const captured = isDry
    ? undefined
    : importTranscript(home, source.path, header, { ahead: (start) => reader?.pieceAt(source.path, start) });
  const isRefused = isDry
    ? !mayRecord(home, header.id, header.cwd)
    : !captured || (captured.session.cursor.disabled && !captured.session.cursor.next);
  if (isRefused) outcome.skipped = NOT_RECORDED;
  else if (captured ? captured.session.cursor.next > (before?.next ?? 0) : (before?.offset ?? 0) < source.bytes)
    outcome.added.session = 1;
  if (captured) outcome.notes.push(...omissions(captured));
}

/** Commits a batch at a time, so an interrupted import keeps what it did, and other writers get their turn. */
async function takeDrafts(home: Home, drafts: Drafts, outcome: Outcome, isDry: boolean): Promise<void> {
  const { db } = home;
  const tables = { session: 'sessions', save: 'saves', memory: 'memories' };
  let [batch, events, position, bad]: [StoreRecord[], number, number, number] = [[], 0, 0, 0];
  const isTaken = (it: StoreRecord, table?: string): boolean =>
    isDry
      ? !!table && !isForgotten(db, it.id) && !db.get(`SELECT 1 FROM ${table} WHERE id = ?`, it.id)
      : applyRecord(db, it);
  const flush = (): void => {
    for (const it of db.transaction(() =>
      batch.filter((each) => isTaken(each, tables[each.type as keyof typeof tables])),
    )) {
      outcome.added[it.type as keyof Counts] = (outcome.added[it.type as keyof Counts] ?? 0) + 1;
    }
    [batch, events] = [[], 0];
  };
  for await (const draft of drafts) {
    position++;
    const { data, error } = draft instanceof Error ? { data: undefined, error: undefined } : record.safeParse(draft);
    const problem =
      draft instanceof Error
        ? draft.message
        : error?.issues.map(({ path, message }) => `record ${position}: ${path.join('.')}: ${message}`)[0];
    if (problem && ++bad <= MAX_NOTES) outcome.notes.push(`skipped: ${problem}`);
    if (!data || (data.type === 'session' && data.local?.worktree && !mayRecord(home, data.id, data.local.worktree)))
      continue;
    if (data.type === 'project' && data.places.some(({ path }) => isExcluded(home, path))) continue;
    events += data.type === 'session' ? data.events.length : 0;
    if (batch.push(data) >= BATCH || events > BATCH_EVENTS) flush();
  }
  flush();
  if (bad > MAX_NOTES) outcome.notes.push(`skipped ${bad - MAX_NOTES} more`);
}

async function take(home: Home, found: Recognised, source: Source, outcome: Outcome, taking: Taking): Promise<void> {
  const { isDry = false, environment } = taking;
  const reading: Reading = { home, path: source.path, environment, notes: outcome.notes };
  if ('skipped' in found) outcome.skipped = found.skipped;
  else if ('header' in found) takeTranscript(home, found.header, source, outcome, taking);
  else if ('servers' in found) outcome.added.server = importServers(found.servers, reading, isDry);
  // Reading a format registers the projects that it names, which a dry run must not do to the real store.
  else
    await takeDrafts(
      home,
      found.drafts(isDry ? { ...reading, home: { ...home, db: openScratchStore() } } : reading),
      outcome,
      isDry,
    );
}

async function importOne(home: Home, source: Source, taking: Taking): Promise<Outcome> {
  const outcome: Outcome = { path: redact(source.path), added: {}, notes: [] };
  let found: Recognised | undefined;
  try {
    found = recognise(source);
    outcome.format = found?.format;
    if (found) await take(home, found, source, outcome, taking);
    else outcome[source.isNamed ? 'error' : 'skipped'] = 'not history in a format that leftoff reads';
  } catch (error) {
    if (/disk is full|ENOSPC/.test(messageOf(error))) throw explainStoreError(error, home.folder);
    outcome.error = redact(messageOf(error));
  } finally {
    found?.close?.();
  }
  return outcome;
}

/** Never changes a source. One bad file does not stop the rest, though a store that cannot be written does. */
export async function importAll(home: Home, sources: Source[], options: Importing = {}): Promise<Outcome[]> {
  const reader = options.isDry ? undefined : readAhead(home.db, sources);
  const outcomes: Outcome[] = [];
  try {
    for (const source of sources) {
      outcomes.push(await importOne(home, source, { ...options, reader }));
      options.onDone?.(source);
    }
  } finally {
    await reader?.close();
  }
  return outcomes;
}
