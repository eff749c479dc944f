import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../fault.ts';
import { clientFolder, dataFolder } from '../paths.ts';
import { formerStatusLine } from '../statusline.ts';
import { type Fields, fields, string } from '../transcript/fields.ts';
import { parseLine } from '../transcript/lines.ts';
import { writeWhole } from '../write.ts';
import { pluginFolder } from './plugin.ts';

const settingsPath = (): string => join(clientFolder(), 'settings.json');
const isOurs = (statusLine: unknown): boolean => /leftoff['"]? statusline$/.test(string(fields(statusLine).command));

function readSettings(): Fields | undefined {
  const text = existsSync(settingsPath()) ? readFileSync(settingsPath(), 'utf8') : '';
  return text.trim() ? parseLine(text) : {};
}

function writeSettings(settings: Fields): void {
  mkdirSync(clientFolder(), { recursive: true });
  const path = existsSync(settingsPath()) ? realpathSync(settingsPath()) : settingsPath();
  writeWhole(path, `${JSON.stringify(settings, null, 2)}\n`, statSync(path, { throwIfNoEntry: false })?.mode);
}

/** A status line that the user has is kept, and run before ours. Returns whether there was one. */
export function addStatusLine(): boolean {
  const settings = readSettings();
  if (!settings) throw new Fault(`${settingsPath()} is not valid JSON, so the status line was not added.`);
  const former = formerStatusLine(dataFolder());
  if (!settings.statusLine) rmSync(former, { force: true });
  else if (!isOurs(settings.statusLine)) writeFileSync(former, JSON.stringify(settings.statusLine), { mode: 0o600 });
  const script = join(pluginFolder(), 'bin', 'leftoff');
  const quoted =
    process.platform === 'win32' ? `"${script.replaceAll('\\', '/')}"` : `'${script.replaceAll("'", "'\\''")}'`;
  writeSettings({
    ...settings,
    statusLine: { ...fields(settings.statusLine), type: 'command', command: `node ${quoted} statusline` },
  });
  return existsSync(former);
}

/** Puts back what was there before. */
export function removeStatusLine(): void {
  const [settings, former] = [readSettings(), formerStatusLine(dataFolder())];
  if (!settings || !isOurs(settings.statusLine)) return;
  writeSettings({ ...settings, statusLine: existsSync(former) ? parseLine(readFileSync(former)) : undefined });
  rmSync(former, { force: true });
}
