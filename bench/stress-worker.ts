import { writeSync } from 'node:fs';
import { DEFAULTS } from '../src/config/settings.ts';
import { findSources } from '../src/exchange/discover.ts';
import { importAll } from '../src/exchange/import.ts';
import { forget } from '../src/memories/forget.ts';
import { remember } from '../src/memories/remember.ts';
import { capture } from '../src/sessions/capture.ts';
import { settle } from '../src/sessions/place.ts';
import { saveState } from '../src/sessions/save.ts';
import { MIGRATIONS } from '../src/store/migrations.ts';
import { openStore } from '../src/store/open.ts';
import { transcript } from '../test/support/transcript.ts';

/** The real migrations, and `count` more that each rewrite a table and leave a mark. */
export const withMigrations = (count: number): string[] => [
  ...MIGRATIONS,
  ...Array.from(
    { length: count },
    (_, n) => `UPDATE events SET body = body || ''; INSERT INTO meta VALUES ('migration ${n}', 'true')`,
  ),
];

/** Does one kind of work over and over, and prints a line for each that is acknowledged. */
export async function main([folder, job, migrations, rounds]: string[]): Promise<void> {
  const say = (line: string): unknown => writeSync(1, `${line}\n`);
  say('ready');
  const home = {
    folder: folder as string,
    db: openStore(folder as string, 30_000, withMigrations(Number(migrations))),
    config: DEFAULTS,
  };
  const view = settle(home.db, home.folder);
  const t = transcript({ cwd: home.folder, path: `${folder}/transcripts/${process.pid}-${Date.now()}.jsonl` });
  for (let n = 0; n < Number(rounds); n++) {
    const text = `${job}${process.pid}x${Date.now()}x${n}`;
    const jobs: Record<string, () => unknown> = {
      capture: () =>
        capture(
          home,
          { id: t.id, cwd: t.cwd, transcript: t.ask(text).edit('a.ts').reply('Done.').flush().path },
          { reply: 'Done.' },
        ),
      import: () =>
        importAll(home, findSources([t.ask(text).reply('Done.').flush().path])).then(
          ([outcome]) => outcome?.error && Promise.reject(new Error(outcome.error)),
        ),
      save: () => saveState(home, view, { name: 'plan', summary: text }),
      forget: () => forget(home, view, remember(home, view, { content: text, kind: 'note', author: 'user' })),
    };
    await (jobs[job as string] ?? (jobs.save as () => unknown))();
    say(text);
  }
}
