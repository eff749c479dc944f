import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULTS } from '../src/config/settings.ts';
import { findSources } from '../src/exchange/discover.ts';
import { exportLines } from '../src/exchange/export.ts';
import { importAll } from '../src/exchange/import.ts';
import { remember } from '../src/memories/remember.ts';
import { viewOf } from '../src/sessions/choose.ts';
import { saveState } from '../src/sessions/save.ts';
import { openScratchStore } from '../src/store/open.ts';
import { sessionById } from '../src/store/sessions.ts';
import { histories, play } from './support/histories.ts';
import { scratch, write } from './support/scratch.ts';

/** Every table but the derived ones, which are compared through what they hold. */
function contents(db) {
  const rows = (table) =>
    db
      .all(`SELECT * FROM ${table}`)
      .map(({ dirty, cursor, ...row }) =>
        JSON.stringify(row, (key, value) =>
          /^(spans|state|notes|gauge|body)$/.test(key) ? Object.entries(JSON.parse(value)).sort() : value,
        ),
      )
      .sort();
  return [
    ...['projects', 'places', 'sessions', 'events', 'turns', 'files', 'saves', 'memories'].map((table) =>
      rows(table)
        .map((row) => row.replace(/^\{"key":\d+/, ''))
        .sort(),
    ),
    db.column('SELECT sum(length) FROM passages'),
  ];
}

test('importing an export into an empty store gives the same store', async () => {
  const s = scratch();
  const words = fc.string({ unit: 'grapheme', minLength: 1 }).map((text) => `x${text}`);
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(histories, fc.constantFrom('a', 'b', undefined), words), { minLength: 1, maxLength: 3 }),
      async (all) => {
        const [from, to] = [0, 1].map(() => ({ folder: s.data, db: openScratchStore(), config: DEFAULTS }));
        for (const [steps, name, text] of all) {
          const t = play(s.transcript(), steps).flush();
          await importAll(from, findSources([t.path]));
          const view = viewOf(from.db, sessionById(from.db, t.id));
          saveState(from, view, { name, summary: text, decisions: [text] });
          remember(from, view, {
            content: `${text}!?`,
            kind: 'gotcha',
            tags: [text],
            author: 'user',
            scope: name ? 'project' : 'everywhere',
          });
        }
        const [outcome] = await importAll(
          to,
          findSources([write(join(s.root, 'all.jsonl'), [...exportLines(from.db)].join(''))]),
        );
        expect(outcome).toMatchObject({ format: 'leftoff export', notes: [] });
        expect(contents(to.db)).toEqual(contents(from.db));
      },
    ),
    { numRuns: 30 },
  );
});

test('one project, a backup taken during a write, and an export that is cut off or from the future', async () => {
  const [s, other] = [scratch(), scratch()];
  await s.import(s.transcript().ask('In the shop'), s.transcript({ cwd: s.home }).ask('At home'));
  const { stdout } = await s.cli(['export', '--project']);
  expect([stdout.includes('In the shop'), stdout.includes('At home')]).toEqual([true, false]);
  const file = (text) => write(join(s.root, 'export.jsonl'), text);
  expect((await other.cli(['import', file(stdout.replace('"leftoff":1', '"leftoff":2'))])).stderr).toContain(
    'newer leftoff',
  );
  const cut = await other.cli(['import', file(`\ufeff${stdout.replace(/.*\n$/, '').replaceAll('\n', '\r\n\r\n')}`)]);
  expect(cut.stdout + cut.stderr).toMatch(/Imported 1 session[\s\S]*cut off/);

  const { db } = await s.store();
  db.exec('BEGIN IMMEDIATE; DELETE FROM sessions');
  await s.cli(['export', '--backup', 'copy.db']);
  db.exec('ROLLBACK');
  await other.cli(['import', join(s.project, 'copy.db')]);
  expect((await other.json(['list', '--all'])).map(({ title }) => title).sort()).toEqual(['At home', 'In the shop']);
});

test.each(['md', 'json'])(
  "a save in the repository as %s reaches a colleague's /rs, also edited by hand, and only on request",
  async (format) => {
    const [mine, theirs] = [scratch(), scratch()];
    mine.repo();
    await (await mine.mcp()).call('save_state', {
      name: 'Auth Spec',
      summary: 'Halfway.\n# Not a heading',
      decisions: ['Cookies,\nagainst XSS'],
      pending: ['Rotate keys'],
    });
    expect(readdirSync(mine.project).sort()).toEqual(['.git', 'README.md']);
    const path = join(mine.project, '.leftoff', `auth-spec.${format}`);
    const written = async () =>
      (await mine.cli(['export', '--save', 'auth-spec', '--format', format])) && readFileSync(path, 'utf8');
    const text = await written();
    expect(await written()).toBe(text);
    expect((await mine.slash(mine.transcript(), 'rs', 'auth-spec')).context).not.toContain('whoever committed');

    write(
      path,
      `\ufeff${text.replace('Rotate keys', 'Rotate all keys').replace('## Pending', '### PENDING:').replaceAll('\n', '\r\n')}`,
    );
    mine.commit(mine.project, 'other');
    theirs.git(theirs.root, 'clone', '-q', mine.project, theirs.project);
    expect((await theirs.start()).stdout).toBe('');
    for (const s of [theirs, mine]) {
      const { context } = await s.slash(s.transcript(), 'rs', 'auth spec');
      expect(context).toMatch(
        /from whoever committed .leftoff\/auth-spec[\s\S]*Halfway. # Not a heading\nDecisions:\n- Cookies, against XSS\n.*\n- \[ \] Rotate all keys/,
      );
    }
  },
);

test('a link in the repository is neither read nor written through', async () => {
  const s = scratch();
  mkdirSync(join(s.project, '.leftoff'));
  symlinkSync(write(join(s.root, 'diary.md'), 'Dear diary'), join(s.project, '.leftoff', 'diary.md'));
  expect((await s.slash(s.transcript(), 'rs', 'diary')).stdout).not.toContain('Dear');
  await s.cli(['save', 'diary', '--summary', 'x']);
  expect((await s.cli(['export', '--save', 'diary'])).stderr).toContain('symbolic link');
});
