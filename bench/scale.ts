import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Home, openHome } from '../src/home.ts';
import { remember } from '../src/memories/remember.ts';
import { launcher } from '../src/paths.ts';
import { indexSession } from '../src/search/passages.ts';
import { workLock } from '../src/sessions/background.ts';
import { blankSession, commitSession } from '../src/sessions/capture.ts';
import { settle } from '../src/sessions/place.ts';
import { recordHappenings } from '../src/sessions/record.ts';
import { sessions } from '../src/store/sessions.ts';
import { hook, pastSession, prompt, start, stopAfterTurn } from './hooks.ts';
import {
  amount,
  type Cost,
  exec,
  interleaved,
  leftoff,
  type Machine,
  machine,
  type Row,
  ratio,
  timed,
} from './measure.ts';
import { ourServer } from './relay.ts';
import { newTranscript, prose, sentence, type Transcript, word } from './workload.ts';

type Store = {
  on: Machine;
  t: Transcript;
  past: Transcript;
  tool(name: string, input?: object): Promise<Cost>;
  page(name: string, input?: object): Promise<Cost>;
  close(): unknown;
};

function addSessions(home: Home, on: Machine, count: number): void {
  const { db } = home;
  const place = settle(db, on.project);
  db.transaction(() => {
    for (let n = 0; n < count; n++) {
      const at = Date.now() - (count - n + 2) * 3_600_000;
      const session = sessions.insert(db, {
        ...blankSession(`session-${n}`, place.project.key, place.worktree, at),
        endedAt: at,
      });
      const turn = () =>
        [
          { kind: 'said', text: prose(1), how: 'typed' },
          { kind: 'edit', path: `src/${word()}.ts` },
          { kind: 'reply', text: prose(4) },
        ] as const;
      recordHappenings(home, session, [{ kind: 'branch', name: 'main' }, ...turn(), ...turn(), ...turn()]);
      indexSession(db, session, session.cursor.next);
      commitSession(db, session);
    }
    // Vectors are the search benchmark's business.
    db.exec('UPDATE passages SET waiting = 0');
  });
}

/** Both stores hold one recent session and a few memories, so that each hook has the same job to do. */
async function store(count: number): Promise<Store> {
  const on = machine();
  const home = await openHome({ folder: on.data });
  addSessions(home, on, count);
  for (let n = 0; n < 12; n++)
    remember(home, settle(home.db, on.project), {
      content: sentence(10),
      kind: n % 2 ? 'gotcha' : 'decision',
      author: 'user',
    });
  const past = pastSession(on, 10);
  leftoff(on, ['index']);
  const server = await ourServer(on);
  const viewer = spawn(process.execPath, [launcher, 'ui'], { env: on.env, cwd: on.project });
  const url = new URL(String((await once(viewer.stdout, 'data'))[0]));
  const request = (input: object): RequestInit => ({
    method: 'POST',
    headers: { authorization: `Bearer ${url.searchParams.get('token')}` },
    body: JSON.stringify(input),
  });
  return {
    on,
    past,
    t: newTranscript(on),
    tool: (name, input = {}) =>
      timed(
        async () =>
          (await server.callTool({ name, arguments: { ...input } })).isError && Promise.reject(new Error(name)),
      ),
    page: (name, input = {}) => timed(async () => (await fetch(`${url.origin}/api/${name}`, request(input))).json()),
    close: () => viewer.kill() && server.close(),
  };
}

function withoutBackground({ data }: Machine): void {
  mkdirSync(join(workLock(data), String(performance.now())), { recursive: true });
}

const HOOKS: Record<string, (it: Store) => Cost> = {
  SessionStart: ({ on }) => start(on),
  UserPromptSubmit: ({ on, t }) => prompt(on, t),
  Stop: ({ on, t }) => stopAfterTurn(on, t),
  PreCompact: ({ on, t }) => hook(on, t, 'PreCompact'),
  '/ss': ({ on, t }) => hook(on, t, 'UserPromptExpansion', { command_name: 'leftoff:ss', command_args: 'plan' }),
  '/rs NAME': ({ on, t }) => hook(on, t, 'UserPromptExpansion', { command_name: 'leftoff:rs', command_args: 'plan' }),
  SessionEnd: ({ on, t }) => hook(on, t, 'SessionEnd'),
};

const OTHERS: Record<string, (it: Store) => Cost | Promise<Cost>> = {
  ...Object.fromEntries(
    ['list', 'handoff', 'show plan', 'status', 'search --file src/app.ts', 'export'].map((line) => [
      `leftoff ${line}`,
      ({ on }: Store) => leftoff(on, line.split(' ')),
    ]),
  ),
  'Tool save_state': ({ tool }) => tool('save_state', { name: 'other', summary: prose(3) }),
  'Tool load_state': ({ tool }) => tool('load_state', { name: 'plan' }),
  'Tool list_states': ({ tool }) => tool('list_states'),
  'Tool context': ({ tool }) => tool('context'),
  'Tool recall': ({ tool }) => tool('recall', { query: sentence(5) }),
  'Tool remember': ({ tool }) => tool('remember', { content: sentence(8) }),
  'Page: projects': ({ page }) => page('projects'),
  'Page: timeline': ({ page }) => page('timeline', { project: 1 }),
  'Page: session': ({ page, past }) => page('session', { id: past.id }),
  'leftoff forget': ({ on }) =>
    leftoff(on, ['forget', JSON.parse(leftoff(on, ['remember', sentence(8), '--json']).stdout).id]),
};

async function largeRepository(): Promise<Row> {
  const on = machine();
  const blob = exec(on, 'git', ['hash-object', '-w', '--stdin']).stdout.trim();
  const paths = Array.from({ length: 100_000 }, (_, n) => `d${n % 300}/f${n}`);
  for (let n = 0; n < 300; n++) mkdirSync(join(on.project, `d${n}`));
  for (const path of paths) writeFileSync(join(on.project, path), '');
  exec(on, 'git', ['update-index', '--index-info'], paths.map((path) => `100644 ${blob}\t${path}\n`).join(''));
  pastSession(on, 10);
  return amount(
    'SessionStart in a repository of 100,000 files',
    (await interleaved(3, { start: () => start(on) })).start.wall,
    'ms',
    500,
  );
}

export async function scaleRows(): Promise<Row[]> {
  const [small, large] = [await store(0), await store(10_000)];
  const both = (rounds: number, job: (it: Store) => Cost | Promise<Cost>): Promise<Record<'small' | 'large', Cost>> => {
    const on = (it: Store) => (): Cost | Promise<Cost> => {
      withoutBackground(it.on);
      return job(it);
    };
    return interleaved(rounds, { small: on(small), large: on(large) });
  };
  const rows: Row[] = [];
  for (const [jobs, rounds, limit] of [
    [HOOKS, 21, 1.2],
    [OTHERS, 3, undefined],
  ] as const) {
    for (const [name, job] of Object.entries(jobs)) {
      const costs = await both(rounds, job);
      rows.push(ratio(`${name}, 10,000 sessions against one`, costs.large.wall, costs.small.wall, limit));
    }
  }
  await Promise.all([small.close(), large.close()]);
  return [...rows, await largeRepository()];
}
