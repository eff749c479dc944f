import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { findSources } from '../src/exchange/discover.ts';
import { importAll } from '../src/exchange/import.ts';
import type { Home } from '../src/home.ts';
import { indexSession } from '../src/search/passages.ts';
import { blankSession, commitSession } from '../src/sessions/capture.ts';
import { settle } from '../src/sessions/place.ts';
import { recordHappenings } from '../src/sessions/record.ts';
import { sessions } from '../src/store/sessions.ts';
import type { Happening } from '../src/transcript/events.ts';

export type Query = { query: string; kind: string; gold: string[] };
/** One store's worth of history, and what is asked of it. */
export type Haystack = { fill(home: Home): Promise<unknown>; queries: Query[] };

type Chat = { id: string; at: number; lines: { byUser: boolean; text: string }[] };

export const jsonLines = <Row>(text: string): Row[] =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export function addChats(home: Home, chats: Chat[]): void {
  const { db } = home;
  db.transaction(() => {
    const { project } = settle(db, '/chats');
    for (const { id, at, lines } of chats) {
      const session = sessions.insert(db, blankSession(id, project.key, '/chats', at));
      recordHappenings(
        home,
        session,
        lines.map(
          ({ byUser, text }): Happening => (byUser ? { kind: 'said', text, how: 'typed' } : { kind: 'reply', text }),
        ),
      );
      indexSession(db, session, session.cursor.next);
      commitSession(db, session);
    }
  });
}

function coding(data: string): Haystack[] {
  const sources = findSources([join(data, 'transcripts')]).filter(
    ({ path }) => path.endsWith('.jsonl') && !/Irrlicht|codex/.test(path),
  );
  const queries = jsonLines<Query>(readFileSync(join(data, 'labels', 'search.jsonl'), 'utf8'));
  return [{ fill: (home) => importAll(home, sources), queries }];
}

function locomo(data: string): Haystack[] {
  type Line = { speaker: string; text: string; blip_caption?: string };
  type Sample = { qa: { question: string; evidence?: string[] }[]; conversation: Record<string, string | Line[]> };
  const samples: Sample[] = JSON.parse(readFileSync(join(data, 'retrieval', 'locomo5.json'), 'utf8'));
  return samples.map(({ qa, conversation }) => {
    const chats = Object.keys(conversation)
      .filter((key) => /^session_\d+$/.test(key))
      .map((key) => ({
        id: key.replace('session_', 'D'),
        at: Date.parse(`${String(conversation[`${key}_date_time`]).split(' on ')[1]} UTC`),
        lines: (conversation[key] as Line[]).map(({ speaker, text, blip_caption }) => ({
          byUser: speaker === conversation.speaker_a,
          text: `${speaker}: ${text}${blip_caption ? ` [${blip_caption}]` : ''}`,
        })),
      }));
    const queries = qa.map(({ question, evidence = [] }) => ({
      query: question,
      kind: 'all',
      gold: evidence.join(' ').match(/D\d+(?=:)/g) ?? [],
    }));
    return { fill: async (home) => addChats(home, chats), queries: queries.filter(({ gold }) => gold.length) };
  });
}

/** Sessions are renamed by position, and only roles and text are read: the ids and `has_answer` give the labels away. */
function longMemEval(data: string, half: string): Haystack[] {
  type Sample = {
    question: string;
    answer_session_ids: string[];
    haystack_dates: string[];
    haystack_session_ids: string[];
    haystack_sessions: { role: string; content: string }[][];
  };
  const samples = jsonLines<Sample>(
    gunzipSync(readFileSync(join(data, 'retrieval', `longmemeval-${half}.jsonl.gz`))).toString(),
  );
  return samples.map((sample) => {
    const chats = sample.haystack_sessions.map((lines, index) => ({
      id: `s${index}`,
      at: Date.parse(`${sample.haystack_dates[index]?.replace(/\(\w+\) /, '')} UTC`),
      lines: lines
        .filter(({ content }) => content)
        .map(({ role, content }) => ({ byUser: role === 'user', text: content })),
    }));
    const gold = sample.haystack_session_ids.flatMap((id, index) =>
      sample.answer_session_ids.includes(id) ? [`s${index}`] : [],
    );
    return { fill: async (home) => addChats(home, chats), queries: [{ query: sample.question, kind: 'all', gold }] };
  });
}

export const SETS: Record<string, (data: string) => Haystack[]> = {
  coding,
  locomo,
  'longmemeval-tune': (data) => longMemEval(data, 'tune'),
  'longmemeval-report': (data) => longMemEval(data, 'report'),
};
