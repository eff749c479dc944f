import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { packageRoot } from '../../src/paths.ts';
import { run, scratch, write } from './scratch.ts';
import { scriptedModel } from './scripted-model.ts';
import { TOOLS } from './servers.ts';

const BINARY = join(TOOLS, '@anthropic-ai', `claude-code-${process.platform}-${process.arch}`, 'claude');

export const ours = (tool) => `mcp__plugin_leftoff_leftoff__${tool}`;
export const eventually = (read, timeout = 40_000) => expect.poll(read, { timeout, interval: 100 });

/** The real client on a scratch machine, with no allow rules, talking to a scripted model. `plugin: null` loads none. */
export async function lab({ settings = {}, plugin = packageRoot, ...options } = {}) {
  const s = scratch(options);
  const model = await scriptedModel();
  s.cleanups.push(model.close);
  mkdirSync(join(s.root, 'bin'));
  symlinkSync(BINARY, join(s.root, 'bin', 'claude'));
  Object.assign(s.env, {
    PATH: `${join(s.root, 'bin')}:${s.env.PATH}`,
    TERM: 'xterm-256color',
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'dummy',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
  });
  const firstRun = {
    hasCompletedOnboarding: true,
    theme: 'dark',
    customApiKeyResponses: { approved: ['dummy'], rejected: [] },
  };
  write(
    join(s.config, '.claude.json'),
    JSON.stringify({ ...firstRun, projects: { [s.project]: { hasTrustDialogAccepted: true } } }),
  );
  write(join(s.config, 'settings.json'), JSON.stringify({ permissions: { defaultMode: 'default' }, ...settings }));
  const loading = plugin ? ['--plugin-dir', plugin] : [];
  const claude = (args, { env, cwd = s.project } = {}) => run(BINARY, args, { cwd, env: { ...s.env, ...env } });

  /** The interactive client, in a tmux server of its own. */
  async function open(args = [], env = {}) {
    const socket = join(s.root, randomUUID().slice(0, 8));
    const tmux = (...words) =>
      execFileSync('tmux', ['-S', socket, '-f', '/dev/null', ...words], {
        env: s.env,
        encoding: 'utf8',
        stdio: 'pipe',
      });
    const variables = Object.entries({ ...s.env, ...env }).map(([name, value]) => `${name}=${value}`);
    tmux(
      'new-session',
      '-d',
      '-x',
      '200',
      '-y',
      '150',
      '-c',
      s.project,
      'env',
      '-i',
      ...variables,
      BINARY,
      ...loading,
      ...args,
    );
    const pid = Number(tmux('display-message', '-p', '#{pane_pid}'));
    const isAlive = () =>
      run('ps', ['-o', 'stat=', '-p', String(pid)], {}).then(({ stdout }) => /^[^Z\s]/.test(stdout));
    const ui = {
      pid,
      screen: () => tmux('capture-pane', '-p').replace(/\n{2,}/g, '\n'),
      shows: (pattern) => eventually(ui.screen).toMatch(pattern),
      keys: (...keys) => tmux('send-keys', ...keys),
      async submit(text) {
        tmux('send-keys', '-l', '--', text);
        await sleep(500);
        ui.keys('Enter');
      },
      /** Submits a prompt, scripts the replies, and waits until the turn and its hooks are over. */
      async turn(text, ...replies) {
        const last = { text: `Done ${randomUUID().slice(0, 4)}.`, ...(replies.at(-1)?.tools ? {} : replies.pop()) };
        model.say(...replies, last);
        await ui.submit(text);
        await ui.shows(last.text);
        await eventually(ui.screen).not.toMatch(/esc to interrupt|running \w+ hook/i);
      },
      async end(signal = 'SIGTERM') {
        if (await isAlive()) process.kill(pid, signal);
        await eventually(isAlive).toBe(false);
      },
    };
    s.cleanups.push(() => ui.end());
    await ui.shows(/❯/);
    return ui;
  }

  return {
    ...s,
    model,
    claude,
    open,
    print: (prompt, { args = [], ...rest } = {}) => claude([...loading, ...args, '-p', prompt], rest),
  };
}
