import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { type Document, isMap, parseDocument } from 'yaml';
import type { ServerEntry } from '../config/environment-schema.ts';
import { configPath } from '../config/load.ts';
import { parseConfig } from '../config/parse.ts';
import { Fault } from '../fault.ts';
import { redact } from '../store/redact.ts';
import { writeWhole } from '../write.ts';

/** Changes config.yaml, keeping its comments. Nothing is written unless it is valid before and after. */
function editConfig(folder: string, change: (document: Document) => void): void {
  const path = existsSync(configPath(folder)) ? realpathSync(configPath(folder)) : configPath(folder);
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  parseConfig(text, path);
  const document = parseDocument(text);
  change(document);
  const changed = document.toString({ lineWidth: 0 });
  parseConfig(changed, path);
  writeWhole(path, changed);
}

const pathOf = (environment: string, server: string): string[] => ['environments', environment, 'servers', server];

function assertNoSecret({ headers = {}, env = {}, args = [], url = '' }: Partial<ServerEntry>): void {
  const parts = [
    ...Object.entries(headers).map((pair) => pair.join(': ')),
    ...Object.entries(env).map((pair) => pair.join('=')),
    args.join(' '),
    url,
  ];
  if (parts.some((part) => redact(part) !== part))
    throw new Fault('That looks like a secret. Put it in a variable, and write its name in single quotes as ${NAME}.');
}

export function addServer(folder: string, environment: string, name: string, entry: Partial<ServerEntry>): void {
  assertNoSecret(entry);
  editConfig(folder, (document) => {
    const path = pathOf(environment, name);
    if (document.hasIn(path)) throw new Fault(`${environment} already has a server named ${name}.`);
    for (const depth of [1, 2, 3])
      if (!document.getIn(path.slice(0, depth))) document.setIn(path.slice(0, depth), document.createNode({}));
    document.setIn(path, document.createNode(entry));
  });
}

export function changeServer(
  folder: string,
  environment: string,
  name: string,
  action: 'remove' | 'disable' | 'enable',
): void {
  editConfig(folder, (document) => {
    const path = pathOf(environment, name);
    if (!isMap(document.getIn(path))) throw new Fault(`${environment} has no server named ${name}.`);
    if (action === 'disable') document.setIn([...path, 'disabled'], true);
    else document.deleteIn(action === 'enable' ? [...path, 'disabled'] : path);
  });
}
