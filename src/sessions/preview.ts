import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DEFAULTS } from '../config/settings.ts';
import { Fault } from '../fault.ts';
import { FRAME_LENGTH, frame, renderWork } from '../handoff/render.ts';
import { packageRoot } from '../paths.ts';
import { openScratchStore } from '../store/open.ts';
import { identify } from '../transcript/files.ts';
import { endSession, omissions } from './capture.ts';
import { workOfSession } from './work.ts';

/** The handoff of one transcript, by way of a store in memory. Empty if nothing happened in it. */
export function handoffOfFile(file: string, budget: number, warn?: (omission: string) => unknown): string {
  const transcript = resolve(file);
  if (!existsSync(transcript) || !statSync(transcript).isFile()) throw new Fault(`${file} is not a file`);
  const header = identify(transcript);
  if (header === 'subagent') throw new Fault(`${file} is a subagent's transcript. Give its session's instead.`);
  if (!header)
    throw new Fault(
      `${file} holds no conversation: a transcript is UTF-8, with one JSON object on each LF or CRLF line`,
    );
  const home = { folder: join(packageRoot, 'no such folder'), db: openScratchStore(), config: DEFAULTS };
  try {
    const captured = endSession(home, { ...header, transcript });
    for (const omission of captured ? omissions(captured) : []) warn?.(`${file}: ${omission}`);
    const session = captured?.session;
    return session?.spans.length ? frame(renderWork(workOfSession(home.db, session), budget - FRAME_LENGTH)) : '';
  } finally {
    home.db.close();
  }
}
