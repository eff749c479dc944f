import { readFileSync } from 'node:fs';
import type { Environment } from '../config/settings.ts';
import { Fault } from '../fault.ts';
import type { Db } from '../store/driver.ts';
import { terminalByPid } from '../store/terminals.ts';

function parentOf(pid: number): number {
  try {
    if (process.platform === 'linux')
      return Number(readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1)?.split(' ')[1]);
    return Number(
      process
        .getBuiltinModule('node:child_process')
        .execFileSync('ps', ['-o', 'ppid=', '-p', String(pid)], { encoding: 'utf8', windowsHide: true }),
    );
  } catch {
    return 0;
  }
}

/** Whether a running Claude Code session is among a process's ancestors, that is, whether a model started it. */
export function descendsFromSession(db: Db, pid: number): boolean {
  for (let parent = parentOf(pid), depth = 0; parent > 1 && depth < 64; parent = parentOf(parent), depth++) {
    if (terminalByPid(db, parent)) return true;
  }
  return false;
}

export const isInAgentShell = (db: Db): boolean =>
  !!(process.env.CLAUDECODE || process.env.CLAUDE_CODE_SESSION_ID) || descendsFromSession(db, process.pid);

/** `isUser` is asked only for an omega environment. */
export function assertMayEnter(environment: Environment, isUser: () => boolean): void {
  if (environment.omega && !isUser()) {
    throw new Fault(
      `${environment.name} is an omega environment, which only the user can enter: by typing /load ${environment.name}, or in a terminal of their own.`,
    );
  }
}
