import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dataFolder, packageRoot } from '../paths.ts';

/**
 * The client copies all of a plugin's folder, dependencies included. So it is given this small one,
 * whose launcher finds the package through the `origin` file.
 */
export const pluginFolder = (): string => join(dataFolder(), 'plugin');

export function pluginOrigin(): string | undefined {
  const file = join(pluginFolder(), 'origin');
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

function put(name: string, content: string): void {
  const file = join(pluginFolder(), name);
  if (existsSync(file) && readFileSync(file, 'utf8') === content) return;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, content, { mode: 0o700 });
  renameSync(`${file}.${process.pid}`, file);
}

export function writePlugin(): void {
  const inside = (folder: string): string[] => readdirSync(join(packageRoot, folder)).map((name) => join(folder, name));
  for (const name of [...['.claude-plugin', 'commands', 'bin'].flatMap(inside), join('hooks', 'hooks.json')]) {
    put(name, readFileSync(join(packageRoot, name), 'utf8'));
  }
  put('origin', packageRoot);
}

/** Carries an upgrade of the package into the registered copy. */
export function refreshPlugin(): void {
  if (pluginOrigin() === packageRoot) writePlugin();
}
