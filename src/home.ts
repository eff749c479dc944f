import { loadConfig } from './config/load.ts';
import type { Config } from './config/settings.ts';
import { dataFolder } from './paths.ts';
import type { Db } from './store/driver.ts';
import { openStore } from './store/open.ts';

/** The data folder, opened. Every operation takes one. */
export type Home = { folder: string; db: Db; config: Config };

export async function openHome({ folder = dataFolder(), patience = 10_000 } = {}): Promise<Home> {
  return { folder, db: openStore(folder, patience), config: await loadConfig(folder) };
}
