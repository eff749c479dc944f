import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../src/text/time.ts';
import { scratch, write } from './support/scratch.ts';

const ago = (ms) => Date.now() - ms;
const work = (s, task, options = {}, files = [`${task.split(' ').at(-1)}.ts`]) =>
  files.reduce((t, file) => t.edit(file), s.transcript(options).ask(task)).reply('Done.');
const heading = ({ context }) => /^## (.*?) · /m.exec(context)?.[1];

describe('repositories', () => {
  test('subdirectories, second clones and a moved folder share history; a namesake does not', async () => {
    const s = scratch();
    s.repo();
    await s.import(work(s, 'Work on billing'));
    mkdirSync(join(s.project, 'src'));
    s.git(s.root, 'clone', '-q', s.project, 'clone');
    expect(heading(await s.start({ cwd: join(s.project, 'src') }))).toBe('Work on billing');
    expect(heading(await s.start({ cwd: join(s.root, 'clone') }))).toBe('Work on billing');
    expect((await s.start({ cwd: s.repo(join(s.root, 'other', 'shop')) })).stdout).toBe('');
    renameSync(s.project, join(s.root, 'moved'));
    const moved = await s.start({ cwd: join(s.root, 'moved') });
    expect(heading(moved)).toBe('Work on billing');
    expect(moved.context).not.toContain('another worktree');
    expect((await s.start({ cwd: s.repo() })).stdout).toBe('');
  });

  test('two projects from one template stay apart, and one remote in two spellings does not', async () => {
    const s = scratch();
    s.git(s.repo(), 'remote', 'add', 'origin', 'https://user:hunter2@example.com/Team/shop.git');
    await s.import(work(s, 'Work on billing'));
    for (const [name, url, expected] of [
      ['blog', 'git@example.com:team/blog.git', undefined],
      ['again', 'git@example.com:team/shop', 'Work on billing'],
    ]) {
      s.git(s.root, 'clone', '-q', s.project, name);
      s.git(join(s.root, name), 'remote', 'set-url', 'origin', url);
      expect(heading(await s.start({ cwd: join(s.root, name) }))).toBe(expected);
    }
    expect(s.stored()).not.toContain('hunter2');
  });

  test('a folder keeps its history when it moves, and when it becomes a repository', async () => {
    const s = scratch();
    await s.import(work(s, 'Work on notes'));
    const cwd = join(s.root, 'moved');
    renameSync(s.project, cwd);
    mkdirSync(s.project);
    expect(heading(await s.start({ cwd }))).toBe('Work on notes');
    expect(heading(await s.start({ cwd: s.repo(cwd) }))).toBe('Work on notes');
  });

  test("work in progress is chosen by worktree and branch, and a sibling's is only listed", async () => {
    const s = scratch();
    const [tree, fresh] = ['tree', 'fresh'].map((name) => join(s.root, name));
    s.git(s.repo(), 'worktree', 'add', '-qb', 'search', tree);
    s.git(s.project, 'worktree', 'add', '-qb', 'new', fresh);
    const search = work(s, 'Work on search', { cwd: tree, branch: 'search', at: ago(HOUR) });
    await s.import(
      work(s, 'Work on billing', { at: ago(3 * HOUR) }),
      work(s, 'Work on hotfix', { branch: 'hotfix', at: ago(2 * HOUR) }),
      search,
    );
    expect(heading(await s.start())).toBe('Work on billing');
    expect(heading(await s.start({ cwd: tree }))).toBe('Work on search');
    const empty = await s.start({ cwd: fresh });
    expect(heading(empty)).toBeUndefined();
    expect(empty.context).toContain(`"Work on search" (59 minutes ago, search): /rs ${search.id.slice(0, 8)}`);
    expect(heading(await s.slash(s.transcript({ cwd: fresh }), 'rs', search.id.slice(0, 8)))).toBe('Work on search');
  });

  test("a repository's config cannot make us run a command", async () => {
    const s = scratch();
    s.repo();
    await s.import(work(s, 'Work on billing'));
    const trap = `touch '${join(s.root, 'ran')}'`;
    write(join(s.project, '.gitattributes'), '* filter=x');
    appendFileSync(
      join(s.project, '.git', 'config'),
      `[core]\nfsmonitor = "${trap}"\n[filter "x"]\nclean = "${trap}"\nrequired = true\n`,
    );
    utimesSync(join(s.project, 'README.md'), 1, 1);
    expect((await s.start()).context).toContain('Uncommitted: .gitattributes');
    expect(existsSync(join(s.root, 'ran'))).toBe(false);
  });
});

describe('terminals', () => {
  async function openElsewhere(s, options) {
    const terminal = s.terminal();
    await s.hook('UserPromptSubmit', work(s, 'Work on uploads', options), {}, terminal.env);
    return terminal;
  }

  test('a live session is listed, and becomes the work once its client is dead', async () => {
    const s = scratch();
    const terminal = await openElsewhere(s);
    const third = await s.start();
    expect(heading(third)).toBeUndefined();
    expect(third.context).toContain('"Work on uploads" (open in another terminal)');
    await terminal.close();
    expect(heading(await s.start())).toBe('Work on uploads');
  });

  test.each([
    ['idle for hours', `UPDATE terminals SET seen_at = ${ago(5 * HOUR)}`, { at: ago(5 * HOUR) }],
    ['whose pid was reused', "UPDATE terminals SET born = 'earlier'", {}],
  ])('a terminal %s is not live', async (_, sql, options) => {
    const s = scratch();
    await openElsewhere(s, options);
    (await s.store()).db.exec(sql);
    expect(heading(await s.start())).toBe('Work on uploads');
  });

  test.each([
    ['finished work gets a pointer', (t) => t, '', false],
    ['unfinished work comes whole', (t) => t.todos({ Retry: 'pending' }), '', true],
    ['work that was warned about comes whole', (t) => t.use(300_000).reply('More.'), '', true],
    ['hydrate: full overrides', (t) => t, 'hydrate: full', true],
    ['hydrate: pointer overrides', (t) => t.todos({ Retry: 'pending' }), 'hydrate: pointer', false],
  ])('after /clear, %s', async (_, more, config, isWhole) => {
    const s = scratch();
    s.configure(config);
    const { env } = s.terminal();
    const t = more(work(s, 'Work on uploads'));
    for (const event of ['UserPromptSubmit', 'Stop', 'SessionEnd']) await s.hook(event, t, {}, env);
    const { context } = await s.start({}, 'clear', env);
    expect(context).toContain('## Work on uploads');
    expect(context.includes('Edited: uploads.ts')).toBe(isWhole);
    expect(context.includes(`/rs ${t.id.slice(0, 8)}`)).toBe(!isWhole);
  });
});

test('a greeting, a side question and a scripted run do not push real work out', async () => {
  const s = scratch();
  await s.import(
    s
      .transcript({ at: ago(5 * HOUR) })
      .ask('hi')
      .reply('Hello!'),
  );
  expect((await s.start()).stdout).toBe('');
  await s.import(
    work(s, 'Work on billing', { at: ago(4 * HOUR) }),
    s
      .transcript({ at: ago(3 * HOUR) })
      .ask('What does the --frozen flag do in this script?')
      .read('a.sh')
      .reply('It locks.'),
    work(s, 'Regenerate the changelog', { entrypoint: 'sdk-cli', at: ago(2 * HOUR) }),
    s.transcript().ask('hi').reply('Hello!'),
  );
  expect(heading(await s.start())).toBe('Work on billing');
});

describe('work that spans sessions', () => {
  const FILES = ['src/auth.ts', 'src/user.ts', 'package.json'];
  const monday = (s, days = 2.5) =>
    work(s, 'Move the API from sessions to JWT', { at: ago(days * DAY) }, FILES)
      .ask('Never touch the public routes')
      .todos({ 'Drop the sessions table': 'pending' })
      .reply('Paused.');
  const WHOLE =
    /## Fix the expiry[\s\S]*continues "Move the API.*" \(2 days ago\)[\s\S]*Never touch the public routes[\s\S]*Drop the sessions table/;

  test('is linked by the files that it edits', async () => {
    const s = scratch();
    await s.import(monday(s), work(s, 'Fix the expiry', { at: ago(DAY) }, ['src/auth.ts']));
    expect((await s.start()).context).toMatch(WHOLE);
  });

  test('is linked by /rs', async () => {
    const s = scratch();
    await s.import(monday(s));
    const tuesday = s.transcript();
    await s.slash(tuesday, 'rs');
    await s.hook('SessionEnd', tuesday.ask('Fix the expiry').edit('other.ts').reply('Fixed.'));
    expect((await s.start()).context).toMatch(WHOLE);
  });

  test('is not linked by hydration or by files that every task touches, when tasks alternate', async () => {
    const s = scratch();
    await s.import(monday(s));
    const other = s.transcript({ at: ago(DAY) });
    expect(heading(await s.hook('SessionStart', other, { source: 'startup' }))).toContain('Move the API');
    await s.hook('SessionEnd', other.ask('Restyle the footer').edit('footer.css').edit('package.json').reply('Done.'));
    expect((await s.start()).context).not.toContain('public routes');
    await s.import(work(s, 'Fix the expiry', {}, FILES));
    const { context } = await s.start();
    expect(context).toMatch(WHOLE);
    expect(context.split('Also here')[0]).not.toContain('footer');
  });

  test('does not inherit words that are weeks old', async () => {
    const s = scratch();
    await s.import(monday(s, 30), work(s, 'Fix the expiry', {}, FILES));
    expect((await s.start()).context).not.toContain('public routes');
  });
});

test('the handoff is checked against git as it is now', async () => {
  const s = scratch();
  s.git(s.repo(), 'checkout', '-qb', 'jwt');
  for (const file of ['same.ts', 'changed.ts', 'gone.ts']) s.commit(s.project, file);
  await s.import(
    work(s, 'Move to JWT', { branch: 'jwt', at: Date.now() - 8000 }, ['same.ts', 'changed.ts', 'gone.ts']),
  );
  expect((await s.start()).context).not.toContain('Since then');
  s.env.GIT_COMMITTER_DATE = new Date(Date.now() + 60_000).toISOString();
  rmSync(join(s.project, 'gone.ts'));
  s.commit(s.project, 'changed.ts');
  s.commit(s.project, 'other.ts');
  expect((await s.start()).context).toContain('Since then: 2 new commits; changed: changed.ts; gone: gone.ts.');
  s.git(s.project, 'checkout', '-qB', 'main');
  expect((await s.start()).context).toContain('the branch is now main, which contains all of jwt');
});

test('old work shrinks to a pointer, after a time that can be set', async () => {
  const s = scratch();
  await s.import(work(s, 'Work on billing', { at: ago(20 * DAY) }));
  expect((await s.start()).context).toMatch(/Not loaded.*\/rs \w{8}/);
  s.configure('pointer_after_days: 30');
  expect((await s.start()).context).toContain('Edited: billing.ts');
  s.configure('hydrate: off');
  expect((await s.start()).stdout).toBe('');
});
