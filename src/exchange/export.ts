import { closeSync, existsSync, openSync, renameSync, rmSync } from 'node:fs';
import { Fault } from '../fault.ts';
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

/** A consistent copy of the store, while other processes write to it. It appears whole or not at all. */
export function backUp(db: Db, path: string): void {
  if (existsSync(path)) throw new Fault(`${path} exists already.`);
  const partial = `${path}.${process.pid}.partial`;
  try {
    closeSync(openSync(partial, 'w', 0o600));
    db.run('VACUUM INTO ?', partial);
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}
