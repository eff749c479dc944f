import { parse, stringify } from 'yaml';
import { Fault } from '../../fault.ts';
import type { Notes } from '../../handoff/render.ts';
import type { Save } from '../../store/saves.ts';
import { toList } from '../../text/lists.ts';
import { type Fields, fields, string } from '../../transcript/fields.ts';
import { optional, timeOf } from './format.ts';

// A save as one file: session-state-mcp's JSON, or Markdown with the same fields.

export type StateFile = { name?: string; at?: number; notes: Notes };

const lowerKeys = (value: unknown): Fields =>
  Object.fromEntries(Object.entries(fields(value)).map(([key, inner]) => [key.trim().toLowerCase(), inner]));
const items = (value: unknown): string[] =>
  value == null ? [] : (toList(typeof value === 'string' || Array.isArray(value) ? value : [value]) as string[]);

export const isStateJson = (value: unknown): boolean => 'summary' in lowerKeys(value);

export function readStateJson(value: unknown): StateFile {
  const state = lowerKeys(value);
  const notes = {
    summary: items(typeof state.summary === 'string' ? [state.summary] : state.summary)
      .join('\n')
      .trim(),
    decisions: items(state.decisions),
    pending: items(state.pending),
    files: items(state.files_touched),
  };
  const at = timeOf(state.created_at);
  if (state.created_at && !at)
    throw new Fault('created_at is not a date, or could be read two ways. Write it as 2026-03-31T09:00:00.');
  return { name: optional(state, 'name', 'slug'), at, notes: { ...notes, workMode: optional(state, 'work_mode') } };
}

export function frontMatter(text: string): { head: Fields; body: string } {
  const [whole, yaml] = /^\s*---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$)/.exec(text) ?? [''];
  try {
    return { head: lowerKeys(yaml && parse(yaml, { logLevel: 'error' })), body: text.slice(whole.length) };
  } catch {
    // People and models write `description: a: b`, which is not YAML and is still clear.
    const pairs = [...(yaml ?? '').matchAll(/^\s*(\w+):[ \t]*(.+)$/gm)].map(([, key, value]) => [key, value]);
    return { head: lowerKeys(Object.fromEntries(pairs)), body: text.slice(whole.length) };
  }
}

const SECTIONS: Record<string, 'summary' | 'decisions' | 'pending' | 'files_touched'> = {
  summary: 'summary',
  decisions: 'decisions',
  pending: 'pending',
  files: 'files_touched',
  'files touched': 'files_touched',
};

/** Whatever stands under a heading that we do not know stays in the summary. Ticked items are no longer pending. */
export function readStateMarkdown(text: string): StateFile {
  const { head, body } = frontMatter(text);
  const parts = {
    summary: [] as string[],
    decisions: [] as string[],
    pending: [] as string[],
    files_touched: [] as string[],
  };
  let section: keyof typeof parts = 'summary';
  for (const line of body.split('\n')) {
    const heading = /^\s{0,3}#{1,6}\s+(.*)/.exec(line)?.[1]?.trim().replace(/:$/, '').toLowerCase();
    const known = heading && Object.hasOwn(SECTIONS, heading) ? SECTIONS[heading] : undefined;
    if (heading) section = known ?? 'summary';
    const list = parts[section];
    const bullet = /^\s?(?:[-*+]|\d+[.)])\s+/.exec(line)?.[0];
    if (known) continue;
    if (section === 'summary') list.push(line.replace(/^\\#/, '#'));
    else if (/^\s\s/.test(line) && list.length) list.push(`${list.pop()}\n${line.trim()}`);
    else if (line.trim()) list.push(line.slice(bullet?.length).trim());
  }
  const pending = parts.pending.filter((item) => !/^\[x\]/i.test(item)).map((item) => item.replace(/^\[ ?\]\s*/, ''));
  return readStateJson({
    ...head,
    name: head.name && String(head.name),
    ...parts,
    pending,
    summary: parts.summary.join('\n'),
  });
}

/** Where the model wrote no summary, the request and the last reply stand in for it. */
function fieldsOf({ name, at, notes, task, context, blockers, nextSteps }: Save): Fields {
  const quoted = [task && `Last request: ${task}`, context && `Last reply: ${context}`].filter(Boolean).join('\n\n');
  return {
    name,
    slug: string(name)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, ''),
    created_at: new Date(at).toISOString(),
    summary: [notes.note, notes.summary ?? quoted, ...blockers.map((blocker) => `Failing: ${blocker}`)]
      .filter(Boolean)
      .join('\n\n'),
    decisions: notes.decisions ?? [],
    pending: [...new Set([...(notes.pending ?? []), ...nextSteps])],
    files_touched: notes.files ?? [],
    work_mode: notes.workMode ?? '',
  };
}

export function writeState(save: Save, format: 'json' | 'md'): string {
  const state = fieldsOf(save);
  if (format === 'json') return `${JSON.stringify(state, null, 2)}\n`;
  const listed = (heading: string, list: unknown, mark = '- '): string[] =>
    items(list).length
      ? [
          `## ${heading}`,
          items(list)
            .map((item) => mark + item.trim().replace(/\n+/g, '\n  '))
            .join('\n'),
        ]
      : [];
  const head = stringify({ name: state.name, created_at: state.created_at, work_mode: state.work_mode || undefined });
  const blocks = [
    `---\n${head}---`,
    '## Summary',
    string(state.summary).replace(/^#/gm, '\\#'),
    ...listed('Decisions', state.decisions),
    ...listed('Pending', state.pending, '- [ ] '),
    ...listed('Files', state.files_touched),
  ];
  return `${blocks.join('\n\n')}\n`;
}
