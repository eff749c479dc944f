import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DEFAULTS } from '../src/config/settings.ts';
import { findSources } from '../src/exchange/discover.ts';
import { pointersFor } from '../src/search/pointers.ts';
import { capture } from '../src/sessions/capture.ts';
import { viewOf } from '../src/sessions/choose.ts';
import { openScratchStore } from '../src/store/open.ts';
import { type Session, sessionById } from '../src/store/sessions.ts';
import { gist } from '../src/text/clip.ts';
import { newReading } from '../src/transcript/events.ts';
import { identify, readEntry } from '../src/transcript/files.ts';
import { machine } from './measure.ts';
import { jsonLines, type Query } from './retrieval-sets.ts';

/** `npm run bench:pointers -- DATA`: replays every prompt in order of time, each repository a project, and prints each pointer to be judged. */
export function main([data]: string[]): void {
  if (!data) throw new Error('Give the folder that holds transcripts/ and labels/.');
  const { root } = machine();
  const home = { folder: root, db: openScratchStore(), config: DEFAULTS };
  const files = findSources([join(data, 'transcripts')])
    .filter(({ path }) => !/Irrlicht|codex/.test(path) && typeof identify(path) === 'object')
    .map(({ path }) => ({ path, text: readFileSync(path, 'utf8') }));
  const began = (text: string): string => /"timestamp":"([^"]+)"/.exec(text)?.[1] ?? '';
  let [prompts, spoke] = [0, 0];
  for (const { path, text } of files.sort((a, b) => began(a.text).localeCompare(began(b.text)))) {
    const source = {
      id: basename(path, '.jsonl'),
      cwd: join(root, basename(dirname(path))),
      transcript: join(root, basename(path)),
    };
    mkdirSync(source.cwd, { recursive: true });
    const [reading, shown] = [newReading(), [] as string[]];
    for (const line of text.split('\n')) {
      const entry = readEntry(Buffer.from(line), reading);
      const said = entry?.turn && entry.happenings.find(({ kind }) => kind === 'said');
      if (said && 'text' in said) {
        const pointers = pointersFor(
          home,
          viewOf(home.db, capture(home, source, { reply: '' })?.session as Session),
          said.text,
          shown,
        );
        shown.push(...pointers.map(({ id }) => id));
        prompts++;
        spoke += Number(pointers.length > 0);
        if (pointers.length)
          console.log([gist(said.text, 200), ...pointers.map((pointer) => pointer.line), ''].join('\n'));
      }
      appendFileSync(source.transcript, `${line}\n`);
    }
    capture(home, source, { close: true });
  }
  console.log(`Spoke at ${spoke} of ${prompts} prompts.`);
  const queries = jsonLines<Query>(readFileSync(join(data, 'labels', 'search.jsonl'), 'utf8'));
  const pointed = queries
    .filter(({ gold }) => gold.length)
    .map(({ query, kind, gold }) => {
      const view = { ...viewOf(home.db, sessionById(home.db, gold[0]) as Session), session: undefined };
      return { kind, isRight: pointersFor(home, view, query, []).map(({ id }) => gold.includes(id)) };
    });
  for (const wanted of ['exact', 'topic']) {
    const asked = pointed.filter(({ kind }) => kind === wanted);
    const found = asked.filter(({ isRight }) => isRight.includes(true));
    console.log(`Found the right session for ${found.length} of ${asked.length} ${wanted} queries.`);
  }
  const all = pointed.flatMap(({ isRight }) => isRight);
  console.log(
    `Of ${all.length} pointers given for all the queries, ${all.filter(Boolean).length} are to a right session.`,
  );
}
