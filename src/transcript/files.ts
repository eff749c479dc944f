import { closeSync, fstatSync, openSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { readClaudeRecord } from './claude.ts';
import { editsIn } from './claude-tools.ts';
import { readCodexRecord } from './codex.ts';
import type { Entry, Happening, Reading } from './events.ts';
import { fields, string } from './fields.ts';
import { parseLine, readLines } from './lines.ts';
import { isIrrelevant } from './skim.ts';

export type Header = { id: string; cwd: string; client: 'Claude Code' | 'Codex' };

export function withFile<Result>(path: string, use: (fd: number, size: number) => Result): Result {
  const fd = openSync(path, 'r');
  try {
    return use(fd, fstatSync(fd).size);
  } finally {
    closeSync(fd);
  }
}

/** What a line amounts to. Undefined for one that is not a JSON object. */
export function readEntry(line: Buffer, reading: Reading): Entry | undefined {
  if (isIrrelevant(line, reading)) return { happenings: [] };
  const record = parseLine(line);
  if (record) return (record.payload ? readCodexRecord : readClaudeRecord)(record, reading);
  return line.toString().trim() ? undefined : { happenings: [] };
}

/** Which session a file records, and where it ran; 'subagent' for a part of another file; undefined for anything else. */
export function identify(path: string): Header | 'subagent' | undefined {
  const name = basename(path).replace(/\.jsonl$/i, '');
  return withFile(path, (fd, size) => {
    let seen = 0;
    for (const line of readLines(fd, size, 32_768)) {
      const record = parseLine(line);
      if (record?.type === 'user' || record?.type === 'assistant') {
        if (record.isSidechain && (record.agentId || name.startsWith('agent-'))) return 'subagent';
        const id = /^[0-9a-f-]{36}$/.test(name) ? name : string(record.sessionId).slice(0, 80) || name;
        if (record.message) return { id, cwd: string(record.cwd) || dirname(path), client: 'Claude Code' };
      }
      const meta = record?.type === 'session_meta' && fields(record.payload);
      if (meta && fields(meta.source).subagent) return 'subagent';
      if (meta)
        return { id: string(meta.id).slice(0, 80) || name, cwd: string(meta.cwd) || dirname(path), client: 'Codex' };
      if (++seen > 2_000) break;
    }
    return undefined;
  });
}

const agentsFolder = (transcript: string): string => join(transcript.replace(/\.jsonl$/, ''), 'subagents');

/** The edits in a subagent's own transcript, if it has one. */
export function agentEdits(transcript: string, agent: string): Happening[] {
  const path = join(agentsFolder(transcript), `agent-${basename(agent)}.jsonl`);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
  return withFile(path, (fd, size) => {
    const edits: Happening[] = [];
    for (const line of readLines(fd, size)) {
      const record = line.includes('"tool_use"') && line.includes('_path"') ? parseLine(line) : undefined;
      if (record?.type === 'assistant') edits.push(...editsIn(record.message));
    }
    return edits;
  });
}

/** The subagents that have written since `at`. */
export function agentsSince(transcript: string, at: number): string[] {
  const folder = agentsFolder(transcript);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  const names = readdirSync(folder).filter((name) => /^agent-.*\.jsonl$/.test(name));
  return names.filter((name) => statSync(join(folder, name)).mtimeMs >= at).map((name) => name.slice(6, -6));
}
