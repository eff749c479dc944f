import { environmentOfFolder } from '../environments/choose.ts';
import { Fault } from '../fault.ts';
import type { Home } from '../home.ts';
import { capture, endSession, type Source } from '../sessions/capture.ts';
import { sessionById } from '../store/sessions.ts';
import { terminalOf } from '../store/terminals.ts';
import { identify } from '../transcript/files.ts';

/** `added` counts new records. With none, `skipped` may say why. */
export type Outcome = { added: number; skipped?: string; warning?: string };

export function importTranscript(home: Home, path: string): Outcome {
  const header = identify(path);
  if (header === 'subagent') return { added: 0, skipped: "a subagent's part of another session" };
  if (!header) throw new Fault('no conversation found: it is not a transcript, or not UTF-8');
  const source: Source = {
    ...header,
    transcript: path,
    environment: environmentOfFolder(home.config, header.cwd)?.name,
  };
  const before = sessionById(home.db, header.id)?.cursor.next ?? 0;
  const captured = terminalOf(home.db, header.id) ? capture(home, source) : endSession(home, source);
  if (!captured || (captured.session.cursor.disabled && !captured.session.cursor.next))
    return { added: 0, skipped: 'excluded, disabled or forgotten' };
  return {
    added: Number(captured.session.cursor.next > before),
    warning: captured.skipped ? 'a line over 32 MB was skipped' : undefined,
  };
}
