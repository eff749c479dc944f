import type { Entry, Reading } from './events.ts';
import { readEntry } from './files.ts';
import { fingerprint, readBatch } from './lines.ts';

/** What a stretch of a transcript amounts to. `reading` and `fingerprint` are as at its end. */
export type Piece = {
  start: number;
  end: number;
  entries: Entry[];
  reading: Reading;
  fingerprint: number;
  /** A line over the size limit was left out. */
  skipped: boolean;
  /** How many lines were not JSON. */
  broken: number;
};

/** The next batch of lines from `start`. Advances `reading`. */
export function readPiece(fd: number, start: number, size: number, reading: Reading): Piece {
  const { lines, end, skipped } = readBatch(fd, start, size);
  const entries = lines.map((line) => readEntry(line, reading)).filter((entry) => !!entry);
  return {
    start,
    end,
    entries,
    reading,
    fingerprint: fingerprint(fd, end),
    skipped,
    broken: lines.length - entries.length,
  };
}
