import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lab } from '../support/client.ts';

const EDITS = ['--permission-mode', 'acceptEdits'];
const writing = (l, file) => ({ tools: [['Write', { file_path: join(l.project, file), content: 'x' }]] });
const handoffIn = (text) =>
  text.slice(text.lastIndexOf('<leftoff>'), text.lastIndexOf('</leftoff>')).split('Also here')[0];

test('two terminals keep their own work through /clear and compaction, and a third takes neither', async () => {
  const l = await lab();
  l.repo();
  const [a, b] = [await l.open(EDITS), await l.open(EDITS)];
  await a.turn('Fix the flaky upload test', writing(l, 'upload.ts'), {});
  await b.turn('Migrate the orders table', writing(l, 'orders.sql'), {});

  await l.print('anything going on?');
  expect(l.model.seen()).toMatch(/Also here:(\n- ".*" \(open in another terminal\): \/rs \w+){2}/);
  expect(handoffIn(l.model.seen())).not.toContain('##');

  await a.submit('/clear');
  await a.shows(/leftoff: /);
  await a.turn('go on');
  expect(handoffIn(l.model.seen())).toContain('upload');
  expect(handoffIn(l.model.seen())).not.toContain('orders');

  await b.submit('/compact');
  await b.shows(/Compacted/);
  await b.turn('go on');
  expect(handoffIn(l.model.seen())).toContain('orders.sql');
  expect(handoffIn(l.model.seen())).not.toContain('flaky upload');
});

test('resume and fork add no handoff and store no turn twice; only what changed in git is told', async () => {
  const l = await lab();
  l.repo();
  const id = '11111111-1111-4111-8111-111111111111';
  l.model.say(writing(l, 'a.ts'), { text: 'Written.' });
  await l.print('Write the parser', { args: ['--session-id', id, ...EDITS] });
  await l.print('Resumed here', { args: ['--resume', id] });
  await l.print('Forked here', { args: ['--resume', id, '--fork-session'] });
  expect(l.model.seen()).not.toContain('<leftoff>');
  await l.cli(['import']);
  const { db } = await l.store();
  expect(db.column("SELECT body ->> 'text' FROM events WHERE kind = 'said'")).toEqual([
    'Write the parser',
    'Resumed here',
    'Forked here',
  ]);
  const [fork] = await l.json(['list']);
  expect((await l.cli(['show', fork.id])).stdout).toMatch(
    /Write the parser[\s\S]*Resumed here[\s\S]*Forked here[\s\S]*Edited: a.ts/,
  );

  l.env.GIT_COMMITTER_DATE = new Date(Date.now() + 60_000).toISOString();
  l.commit(l.project, 'a.ts');
  await l.print('Back again', { args: ['--resume', id] });
  expect(handoffIn(l.model.seen())).toMatch(/Since then: 1 new commit; changed: a.ts\.\s*$/);
});

test('a scripted run does not push interactive work out, and a rewind in the client drops what it undid', async () => {
  const l = await lab();
  const ui = await l.open(EDITS);
  await ui.turn('Fix the flaky upload test', writing(l, 'upload.ts'), {});
  await ui.turn('Rewrite it in Haskell');
  await ui.submit('/rewind');
  await ui.shows(/Rewind[\s\S]*\(current\)/);
  ui.keys('Up', 'Enter');
  await ui.shows(/Restore conversation/);
  ui.keys('Enter');
  await ui.shows(/─\n❯.Rewrite it in Haskell/);
  ui.keys('C-u');
  await ui.turn('Add a retry instead');
  await ui.end();
  l.model.say(writing(l, 'CHANGES.txt'), {});
  await l.print('Regenerate the changelog', { args: EDITS });
  await l.print('what was I working on?');
  expect(handoffIn(l.model.seen())).toContain('Add a retry instead');
  expect(handoffIn(l.model.seen())).not.toMatch(/Haskell|changelog/);
});
