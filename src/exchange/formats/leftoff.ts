import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Fault } from '../../fault.ts';
import { fields } from '../../transcript/fields.ts';
import { type Draft, FORMAT_VERSION } from '../records.ts';
import { parseJson } from './format.ts';

/** Our own export. */
export async function* readExport(path: string): AsyncGenerator<Draft | Error> {
  let [number, isWhole] = [0, false];
  for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Number.POSITIVE_INFINITY })) {
    number++;
    if (!line.trim()) continue;
    let value: Record<string, unknown>;
    try {
      value = fields(parseJson(line.trim()));
    } catch {
      yield new Error(`line ${number} is not valid JSON`);
      continue;
    }
    if (Number(value.leftoff) > FORMAT_VERSION)
      throw new Fault('it was exported by a newer leftoff. Upgrade leftoff to read it.');
    isWhole = value.type === 'end';
    if (!value.leftoff && !isWhole) yield value as Draft;
  }
  if (!isWhole) yield new Error('the export is cut off: its last line is missing');
}
