import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../fault.ts';
import { writeWhole } from '../write.ts';
import { type Config, DEFAULTS } from './settings.ts';

type Cache = { stamp: string; config: Config };

let latest: (Cache & { folder: string }) | undefined;

export const configPath = (folder: string): string => join(folder, 'config.yaml');

function readCache(path: string): Cache | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}

/**
 * Parses the file only when it has changed. After a broken edit the last good settings stay in force.
 * With none to fall back on it throws, because defaults would record folders that the file may exclude.
 */
export async function loadConfig(folder: string): Promise<Config> {
  const stats = statSync(configPath(folder), { throwIfNoEntry: false });
  if (!stats) return DEFAULTS;
  const stamp = `${stats.ctimeMs} ${stats.size} ${Object.keys(DEFAULTS)}`;
  const cachePath = join(folder, 'config.cache.json');
  const cache = latest?.folder === folder && latest.stamp === stamp ? latest : readCache(cachePath);
  if (cache?.stamp === stamp) {
    latest = { ...cache, folder };
    return cache.config;
  }

  const { readConfig, settingsOf } = await import('./parse.ts');
  let config: Config;
  try {
    config = settingsOf(readConfig(configPath(folder)));
  } catch (error) {
    if (!(error instanceof Fault) || !cache) throw error;
    config = { ...DEFAULTS, ...cache.config, problem: error.message };
  }
  writeWhole(cachePath, JSON.stringify({ stamp, config }));
  return config;
}
