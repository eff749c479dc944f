import { statSync } from 'node:fs';
import { loadConfig } from '../config/load.ts';
import type { Home } from '../home.ts';
import { dataFolder } from '../paths.ts';
import { type Viewpoint, viewOf } from '../sessions/choose.ts';
import { locate } from '../sessions/place.ts';
import type { Db } from '../store/driver.ts';
import { assertReadable, openStore, storeFile } from '../store/open.ts';
import { sessionById } from '../store/sessions.ts';
import { terminalByPid } from '../store/terminals.ts';

const PATIENCE_MS = 5_000;

let opened: { db: Db; inode?: number } | undefined;

/** The data folder as it is now. The server outlasts changes to the settings, a repair of the store, and upgrades. */
export async function currentHome(): Promise<Home> {
  const folder = dataFolder();
  const inode = (): number | undefined => statSync(storeFile(folder), { throwIfNoEntry: false })?.ino;
  if (!opened || opened.inode !== inode()) opened = { db: openStore(folder, PATIENCE_MS), inode: inode() };
  const { db } = opened;
  assertReadable(db, folder);
  return { folder, db, config: await loadConfig(folder) };
}

export const projectFolder = (): string => process.env.CLAUDE_PROJECT_DIR ?? process.cwd();

/** Who is calling: the session that a hook named, else the one in the terminal that started us, else just the folder. */
export function callerOf(home: Home, sessionId?: string, environment: string | null = null): Viewpoint {
  const id = sessionId || terminalByPid(home.db, process.ppid)?.session;
  const session = sessionById(home.db, id);
  return session ? viewOf(home.db, session) : { ...locate(home.db, projectFolder()), session: id, environment };
}
