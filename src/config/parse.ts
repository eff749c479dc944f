import { readFileSync, statSync } from 'node:fs';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import { Fault, messageOf } from '../fault.ts';
import { type ConfigFile, configFile } from './schema.ts';

export { settingsOf } from './schema.ts';

const MAX_CONFIG_BYTES = 1024 * 1024;

/** The offset of the deepest key on `path` that the document has. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  for (let depth = path.length; depth > 0; depth--) {
    const parent = document.getIn(path.slice(0, depth - 1), true);
    const key = path[depth - 1];
    const pair = isMap(parent)
      ? parent.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const node = pair?.key ?? document.getIn(path.slice(0, depth), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return 0;
}

/** A key with nothing under it counts as absent, except where that would grant more than an empty one. */
function withoutBlanks(key: unknown, value: unknown): unknown {
  return value ?? (key === 'allow' ? [] : key === 'omega' || key === 'disabled' ? null : undefined);
}

/** Throws a Fault that names the line and key, and never quotes a value: it could be a secret. */
export function parseConfig(text: string, path: string): ConfigFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { lineCounter, prettyErrors: false, merge: true });
  const fault = (offset: number, what: string): Fault =>
    new Fault(`${path}, line ${lineCounter.linePos(offset).line}: ${what}`);
  const [error] = document.errors;
  if (error) throw fault(error.pos[0], `not valid YAML (${error.code.toLowerCase().replaceAll('_', ' ')})`);
  let value: unknown;
  try {
    value = document.toJS({ reviver: withoutBlanks }) ?? {};
  } catch (cause) {
    throw fault(0, messageOf(cause));
  }
  const { data, error: invalid } = configFile.safeParse(value);
  if (data) return data;
  const issue = invalid.issues[0] as (typeof invalid.issues)[number];
  const isUnknown = issue.code === 'unrecognized_keys';
  const keys = isUnknown ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  const what = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message;
  throw fault(offsetOf(document, keys), `${keys.join('.') || 'the file'}: ${isUnknown ? 'not a known setting' : what}`);
}

export function readConfig(path: string): ConfigFile {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > MAX_CONFIG_BYTES) throw new Fault(`${path} is larger than 1 MB`);
  const text = size ? readFileSync(path, 'utf8') : '';
  if (text.includes('\0')) throw new Fault(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return parseConfig(text, path);
}
