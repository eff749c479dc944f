import { chmodSync, copyFileSync, existsSync, mkdtempSync, readSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, parse } from 'node:path';
import { Fault } from '../fault.ts';
import { type Db, openDatabase } from '../store/driver.ts';
import { MIGRATIONS } from '../store/migrations.ts';
import { gist } from '../text/clip.ts';
import type { Fields } from '../transcript/fields.ts';
import { type Header, identify, withFile } from '../transcript/files.ts';
import { isUrl, type Source } from './discover.ts';
import { allRecords } from './extract.ts';
import { readClaudeMem } from './formats/claude-mem.ts';
import { readClaudeMemory } from './formats/claude-memory.ts';
import { readContextOs } from './formats/contextos.ts';
import { type Drafts, idFor, parseJson, type Reading, readText } from './formats/format.ts';
import { readExport } from './formats/leftoff.ts';
import { draftOfPoint, pointsIn, readQdrant } from './formats/qdrant.ts';
import { serversIn } from './formats/relay-mcp.ts';
import { isStateJson, readStateJson, readStateMarkdown, type StateFile } from './formats/state-file.ts';
import type { Draft } from './records.ts';

/** What a source turned out to be, and how to get at what it holds. */
export type Recognised = { format: string; close?(): void } & (
  | { header: Header }
  | { drafts(reading: Reading): Drafts }
  | { servers: Fields[] }
  | { skipped: string }
);

/** Even a read-only connection leaves files beside a WAL database, so one that nobody has open is read from a copy. */
function openSource(path: string): { db: Db; close(): void } {
  const folder = existsSync(`${path}-wal`) ? undefined : mkdtempSync(join(tmpdir(), 'leftoff-'));
  const file = folder ? join(folder, 'source.db') : path;
  if (folder) {
    copyFileSync(path, file);
    chmodSync(file, 0o600);
  }
  const db = openDatabase(file, { readOnly: !folder });
  return {
    db,
    close() {
      db.close();
      if (folder) rmSync(folder, { recursive: true, force: true });
    },
  };
}

function readBackup(db: Db): Drafts {
  if (db.column('PRAGMA user_version')[0] !== MIGRATIONS.length)
    throw new Fault(
      'it is from another version of leftoff. Open it as LEFTOFF_HOME with the newer one, and export it.',
    );
  return allRecords(db);
}

function inDatabase(path: string): Recognised | undefined {
  const { db, close } = openSource(path);
  try {
    const tables = db.column<string>('SELECT name FROM sqlite_schema');
    if (tables.includes('sdk_sessions'))
      return { format: 'claude-mem', close, drafts: (reading) => readClaudeMem(db, reading) };
    if (tables.includes('workspaces') && tables.includes('memories'))
      return { format: 'ContextOS', close, drafts: (reading) => readContextOs(db, reading) };
    if (tables.includes('mcp_servers'))
      return { format: 'relay-mcp', close, servers: db.all('SELECT * FROM mcp_servers') };
    if (tables.includes('sketches')) return { format: 'leftoff backup', close, drafts: () => readBackup(db) };
  } catch (error) {
    close();
    throw error;
  }
  close();
  return undefined;
}

/** These files record no project, so they can be loaded from any. */
function stateDrafts(
  path: string,
  { name = parse(path).name, at = Math.round(statSync(path).mtimeMs), notes }: StateFile,
): Draft[] {
  return [
    {
      type: 'save',
      id: idFor('session-state', name, at, notes),
      name: gist(name, 120),
      at,
      title: gist(notes.summary ?? '', 80),
      notes,
    },
  ];
}

function inJson(path: string): Recognised | undefined {
  const value = parseJson(readText(path));
  if (isStateJson(value)) return { format: 'session-state-mcp', drafts: () => stateDrafts(path, readStateJson(value)) };
  if (pointsIn(value).length) return { format: 'contexts-mcp', drafts: () => pointsIn(value).map(draftOfPoint) };
  return serversIn(value).length ? { format: 'relay-mcp', servers: serversIn(value) } : undefined;
}

/** By content where that is possible. Undefined for a file that is none of ours to read. */
export function recognise({ path, isNamed }: Source): Recognised | undefined {
  if (isUrl(path)) return { format: 'contexts-mcp', drafts: () => readQdrant(path) };
  if (!statSync(path).isFile()) return undefined;
  const buffer = Buffer.alloc(200);
  const start = buffer.toString(
    'utf8',
    0,
    withFile(path, (fd) => readSync(fd, buffer)),
  );
  if (start.startsWith('SQLite format 3')) return inDatabase(path);
  if (/^\s*\{\s*"leftoff"\s*:/.test(start)) return { format: 'leftoff export', drafts: () => readExport(path) };
  if (/\.md$/i.test(path)) {
    if (/^created_at:/im.test(start))
      return { format: 'save file', drafts: () => stateDrafts(path, readStateMarkdown(readText(path))) };
    const isMemory = isNamed || /memory/i.test(basename(dirname(path))) || existsSync(join(dirname(path), 'MEMORY.md'));
    return isMemory ? { format: 'Claude Code memory', drafts: readClaudeMemory } : undefined;
  }
  if (start.includes('\0')) throw new Fault('it is not UTF-8 text');
  const header = /\.json$/i.test(path) ? undefined : identify(path);
  if (header === 'subagent') return { format: 'Claude Code', skipped: "a subagent's part of another session" };
  if (header) return { format: header.client, header };
  return /\.jsonl$/i.test(path) ? undefined : inJson(path);
}
