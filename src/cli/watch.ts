import type { Command } from 'commander';
import { followTranscripts } from '../exchange/follow.ts';
import { bar, percentOf, turnsLeft } from '../gauge/gauge.ts';
import { type Home, openHome } from '../home.ts';
import { limitOf } from '../sessions/limit.ts';
import { shortId } from '../store/meta.ts';
import { projectByKey } from '../store/projects.ts';
import { STANDING, sessions } from '../store/sessions.ts';
import { isLive } from '../store/terminals.ts';
import { ago, MINUTE } from '../text/time.ts';
import { defineReport, type Json, untilInterrupted } from './command.ts';
import { printJson, printStyled, tableLines } from './output.ts';

type Live = {
  id: string;
  project?: string;
  environment: string | null;
  title: string;
  tokens: number;
  percent: number;
  turns_left: number;
  active_at: number;
};

const REFRESH_MS = 2_000;
/** A session that no hook reports on, such as one of Codex's, counts as live for this long after its last line. */
const RECENT = 10 * MINUTE;
const CLEAR_SCREEN = '\u001b[H\u001b[J';

function liveSessions({ db }: Home): Live[] {
  const clause = `WHERE key IN (SELECT key FROM sessions WHERE ended_at IS NULL UNION SELECT key FROM sessions WHERE active_at > ?) AND standing > ${STANDING.empty} ORDER BY started_at DESC LIMIT 200`;
  return sessions
    .select(db, clause, Date.now() - RECENT)
    .filter((session) => isLive(db, session) || (!session.gauge.limit && Date.now() - session.activeAt < RECENT))
    .map((session) => {
      const { id, environment, title, gauge, state, activeAt } = session;
      const limit = gauge.limit ?? limitOf(session);
      const use = {
        tokens: gauge.tokens,
        percent: percentOf(gauge, limit),
        turns_left: turnsLeft(gauge, limit, state.turns),
      };
      return { id, project: projectByKey(db, session.project)?.name, environment, title, ...use, active_at: activeAt };
    });
}

function screenOf(live: Live[]): string {
  if (!live.length) return 'No live sessions. Following Claude Code and Codex transcripts; Ctrl-C stops.';
  const rows = live.map((it) => [
    shortId(it.id),
    [it.project, it.environment].filter(Boolean).join(' · '),
    `${bar(it.percent, 10)} ${it.percent}%`,
    it.tokens ? `~${it.turns_left}` : '',
    ago(it.active_at),
    it.title,
  ]);
  return tableLines(['ID', 'PROJECT', 'CONTEXT', 'TURNS LEFT', 'ACTIVE', 'TITLE'], rows).join('\n');
}

async function watch({ json }: Json): Promise<void> {
  const home = await openHome();
  let shown: string | undefined;
  function draw(): void {
    const live = liveSessions(home);
    const screen = json ? JSON.stringify(live) : screenOf(live);
    if (screen === shown) return;
    shown = screen;
    if (json) printJson(live, 0);
    else printStyled(process.stdout.isTTY ? CLEAR_SCREEN + screen : `${screen}\n`);
  }
  draw();
  const [stop, timer] = [followTranscripts(home, draw), setInterval(draw, REFRESH_MS)];
  await untilInterrupted();
  clearInterval(timer);
  await stop();
}

export function addWatchCommand(program: Command): void {
  defineReport(program, 'watch', "Follow Claude Code's and Codex's transcripts, and show each live session's gauge", [
    'watch',
  ]).action(watch);
}
