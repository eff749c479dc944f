import type { Db } from '../store/driver.ts';
import { allRecords } from './extract.ts';
import { FORMAT_VERSION } from './records.ts';

/** The lines of an export: a header, a record a line, and a count by which a cut-off file is noticed. */
export function* exportLines(db: Db, project?: number): Generator<string> {
  yield `${JSON.stringify({ leftoff: FORMAT_VERSION })}\n`;
  let records = 0;
  for (const record of allRecords(db, project)) {
    records++;
    yield `${JSON.stringify(record)}\n`;
  }
  yield `${JSON.stringify({ type: 'end', records })}\n`;
}
