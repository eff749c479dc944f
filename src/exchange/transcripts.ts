import { environmentOfFolder } from '../environments/choose.ts';
import type { Home } from '../home.ts';
import { type Captured, type CatchUp, capture, endSession } from '../sessions/capture.ts';
import { terminalOf } from '../store/terminals.ts';
import type { Header } from '../transcript/files.ts';

/** Catches up on a transcript that no hook reported. Unless its client is running, the session counts as over. */
export function importTranscript(
  home: Home,
  path: string,
  { id, cwd }: Header,
  catchUp?: CatchUp,
): Captured | undefined {
  const source = { id, cwd, transcript: path, environment: environmentOfFolder(home.config, cwd)?.name };
  return terminalOf(home.db, id) ? capture(home, source, catchUp) : endSession(home, source, catchUp);
}
