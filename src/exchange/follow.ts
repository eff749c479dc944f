import { existsSync } from 'node:fs';
import { watch } from 'chokidar';
import { loadConfig } from '../config/load.ts';
import type { Home } from '../home.ts';
import { onceSettled } from '../transcript/settle.ts';
import { transcriptFolders } from './discover.ts';
import { importAll } from './import.ts';

/** Imports every Claude Code and Codex transcript as it grows. Returns how to stop. */
export function followTranscripts(home: Home, onCaughtUp: () => void): () => Promise<void> {
  const changed = new Set<string>();
  const burst = onceSettled(() => catchUp().catch(() => undefined));

  async function catchUp(): Promise<void> {
    const sources = [...changed].filter(existsSync).map((path) => ({ path, bytes: 0 }));
    changed.clear();
    await importAll({ ...home, config: await loadConfig(home.folder) }, sources);
    onCaughtUp();
  }

  const note = (path: string): void => {
    changed.add(path);
    burst.changed();
  };
  const watcher = watch(transcriptFolders(), {
    ignored: (path, stats) =>
      /[\\/](?:subagents|tool-results|memory)$/.test(path) || (!!stats?.isFile() && !path.endsWith('.jsonl')),
  });
  watcher
    .on('add', note)
    .on('change', note)
    .on('error', () => undefined);
  return () => {
    burst.cancel();
    return watcher.close();
  };
}
