import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../config/settings.ts';
import { section } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import { memoriesHere, memoryLine } from '../memories/digest.ts';
import { clientFolder } from '../paths.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { clip } from '../text/clip.ts';

export const BRIEF_BUDGET = 4_000;

function notesOf(name: string, room: number): string {
  const path = [clientFolder(), join(homedir(), '.claude')]
    .map((folder) => join(folder, 'env', `${name}.md`))
    .find(existsSync);
  const text = path ? readFileSync(path, 'utf8').replaceAll('\r\n', '\n').trim() : '';
  const rest = `\nThe rest is in ${path}.`;
  return text.length > room ? clip(text, room - rest.length) + rest : text;
}

/** An environment as the model is told of it. Unlike a handoff this is not history: it is the user's own standing rules. */
export function briefOf(
  home: Home,
  view: Viewpoint,
  { name, description, omega, directive, networks, facts }: Environment,
): string {
  const pinned = memoriesHere(
    home,
    { ...view, environment: name },
    'AND pinned AND environment IS NOT NULL ORDER BY importance DESC LIMIT 20',
  );
  const rules = [
    `Environment: ${name}${description ? ` (${clip(description, 200)})` : ''}. It replaces any loaded before, and only its tools exist now.`,
    directive && `The user's directive here: ${clip(directive, 1_000)}`,
    omega && 'This is an omega environment: each relayed call asks the user first.',
    networks.allowed.length && clip(`Allowed networks: ${networks.allowed.join(', ')}`, 300),
    networks.forbidden.length && clip(`Forbidden networks: ${networks.forbidden.join(', ')}`, 300),
    facts && clip(facts, 500),
    ...section(
      'Pinned knowledge:',
      pinned.map((memory) => memoryLine(memory)),
      900,
    ),
  ];
  const head = rules.filter(Boolean).join('\n');
  const body = [head, notesOf(name, BRIEF_BUDGET - head.length - 60)].filter(Boolean).join('\n');
  return `<leftoff-environment>\n${body.replace(/<(?=\s*\/?\s*leftoff)/gi, '‹')}\n</leftoff-environment>`;
}
