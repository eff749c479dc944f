import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Fault, messageOf } from '../fault.ts';
import type { Home } from '../home.ts';
import { clientFolder } from '../paths.ts';
import { importTranscript, type Outcome } from './transcripts.ts';

export type Source = { path: string; bytes: number };
export type Report = (Source & Outcome & { error?: string })[];

function filesIn(path: string): string[] {
  if (!existsSync(path)) throw new Fault(`${path} does not exist`);
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => /\.jsonl$/i.test(name)).map((name) => join(path, name));
}

/** Oldest first, so that a fork comes after what it was forked from. With no paths, this machine's transcripts. */
export function findSources(paths: string[]): Source[] {
  const roots = paths.length
    ? paths.map((path) => resolve(path))
    : [join(clientFolder(), 'projects')].filter(existsSync);
  const files = [...new Set(roots.flatMap(filesIn))].map((path) => ({
    path,
    stats: statSync(path, { throwIfNoEntry: false }),
  }));
  files.sort((a, b) => (a.stats?.birthtimeMs ?? 0) - (b.stats?.birthtimeMs ?? 0));
  return files.map(({ path, stats }) => ({ path, bytes: stats?.size ?? 0 }));
}

/** One bad file does not stop the rest. */
export async function importAll(home: Home, sources: Source[], onDone: (source: Source) => void): Promise<Report> {
  return sources.map((source) => {
    try {
      return { ...source, ...importTranscript(home, source.path) };
    } catch (error) {
      return { ...source, added: 0, error: messageOf(error) };
    } finally {
      onDone(source);
    }
  });
}
