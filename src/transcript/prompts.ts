import type { Happening } from './events.ts';
import { kept } from './fields.ts';

const WRAPPER =
  /<(system-reminder|system[_-]instructions?|ide_\w{1,30}|local-command-\w{1,10}|bash-(?:input|stdout|stderr)|(?:task|agent|bash)-notification|teammate-message|user-prompt-submit-hook|environment_context|user_instructions|turn_aborted|skill|leftoff(?:-environment)?)(?: [^>\n]{0,200})?>[\s\S]*?(?:<\/\1>|$)/g;
const NOT_TYPED =
  /^(?:Tool loaded\.$|\{"task_id":|Caveat: The messages below|Stop hook feedback:|Unknown (?:slash command|skill):)/;
const PLAN_OPENING = 'Implement the following plan:';
const OUR_COMMAND = /^\/(?:leftoff:)?(?:ss|rs|load)$/;
const HOUSEKEEPING = /^\/(?:compact|model|resume|rename|export|add-dir|plugins?|mcp|config|branch|fork|cd|feedback)$/;

export type Prompt = { happening?: Happening; ours?: boolean };

function tag(text: string, name: string): string {
  const start = text.indexOf(`<${name}>`);
  return start < 0 ? '' : text.slice(start + name.length + 2, text.lastIndexOf(`</${name}>`)).trim();
}

/** Commands that reach the model are recorded message first; the client's own, name first. */
function readCommand(text: string): Prompt {
  const [name, args] = [tag(text, 'command-name'), tag(text, 'command-args')];
  if (OUR_COMMAND.test(name)) return { ours: true };
  const isRequest = text.startsWith('<command-message>') || (args.length > 20 && !HOUSEKEEPING.test(name));
  return isRequest ? { happening: { kind: 'said', text: kept(`${name} ${args}`), how: 'typed' } } : {};
}

/** What the user typed, without what editors, the client and hooks put around it. */
export function ownWords(raw: string): string {
  const bare = raw.includes('<') ? raw.replace(WRAPPER, '') : raw;
  const text = bare.replace(/\[Image(?: #\d+|: source: [^\]\n]{0,400})\]/g, '').trim();
  return NOT_TYPED.test(text) ? '' : kept(text);
}

/** Reads the text of a user message, which is the user's own words less often than not. */
export function readPrompt(raw: string): Prompt {
  const text = raw.trim();
  if (/^<command-(?:name|message)>/.test(text)) return readCommand(text);
  if (text.startsWith('[Request interrupted by user')) return { happening: { kind: 'interrupt' } };
  if (text.startsWith(PLAN_OPENING)) {
    const [plan] = text.slice(PLAN_OPENING.length).split('If you need specific details from before exiting plan mode');
    return { happening: { kind: 'plan', text: kept(plan) } };
  }
  if (/^(?:ss|rs)$/i.test(text)) return { ours: true };
  const words = ownWords(text);
  return words ? { happening: { kind: 'said', text: words, how: 'typed' } } : {};
}
