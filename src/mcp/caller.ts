import { loadConfig } from '../config/load.ts';
import { type Home, openHome } from '../home.ts';
import { type Viewpoint, viewOf } from '../sessions/choose.ts';
import { locate } from '../sessions/place.ts';
import { sessionById } from '../store/sessions.ts';
import { terminalByPid } from '../store/terminals.ts';

let opened: Home | undefined;

/** The data folder with its settings as they are now. A store that failed to open is tried again on each call. */
export async function currentHome(): Promise<Home> {
  opened ??= await openHome();
  return { ...opened, config: await loadConfig(opened.folder) };
}

export const projectFolder = (): string => process.env.CLAUDE_PROJECT_DIR ?? process.cwd();

/** Who is calling: the session that a hook named, else the one in the terminal that started us, else just the folder. */
export function callerOf(home: Home, sessionId?: string, environment: string | null = null): Viewpoint {
  const id = sessionId || terminalByPid(home.db, process.ppid)?.session;
  const session = sessionById(home.db, id);
  return session ? viewOf(home.db, session) : { ...locate(home.db, projectFolder()), session: id, environment };
}
