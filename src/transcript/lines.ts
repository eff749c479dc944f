import { readSync } from 'node:fs';

const BATCH_BYTES = 2 * 1024 * 1024;
/** A longer line is skipped. The longest seen in real use is half a megabyte. */
export const MAX_LINE_BYTES: number = 32 * 1024 * 1024;
const NEWLINE = 10;

export type Batch = { lines: Buffer[]; end: number; skipped: boolean };

function readAt(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}

export function parseLine(line: Buffer | string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(line.toString().trim());
    return value && typeof value === 'object' ? value : undefined;
  } catch {
    return undefined;
  }
}

function endOfLine(fd: number, from: number, size: number): number | undefined {
  for (let position = from; position < size; position += BATCH_BYTES) {
    const found = readAt(fd, position, BATCH_BYTES).indexOf(NEWLINE);
    if (found >= 0) return position + found + 1;
  }
  return undefined;
}

/** The next whole lines from `start`. A last line with no newline counts only once it is complete JSON. */
export function readBatch(fd: number, start: number, size: number, bytes: number = BATCH_BYTES): Batch {
  let buffer = readAt(fd, start, Math.min(bytes, size - start));
  if (start + buffer.length < size && !buffer.includes(NEWLINE)) {
    const end = endOfLine(fd, start + buffer.length, size) ?? size;
    if (end - start > MAX_LINE_BYTES) return { lines: [], end, skipped: true };
    buffer = readAt(fd, start, end - start);
  }
  const lines: Buffer[] = [];
  let from = 0;
  for (let to = buffer.indexOf(NEWLINE); to >= 0; to = buffer.indexOf(NEWLINE, from)) {
    lines.push(buffer.subarray(from, to));
    from = to + 1;
  }
  const rest = buffer.subarray(from);
  if (rest.length && start + buffer.length === size && parseLine(rest))
    return { lines: [...lines, rest], end: size, skipped: false };
  return { lines, end: start + from, skipped: false };
}

/** Every whole line of the file. */
export function* readLines(fd: number, size: number, bytes?: number): Generator<Buffer> {
  for (let start = 0; start < size; ) {
    const { lines, end } = readBatch(fd, start, size, bytes);
    if (end === start) return;
    yield* lines;
    start = end;
  }
}

/** FNV-1a. Loading node:crypto would cost a hook 4 ms. */
export function hashOf(bytes: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ (bytes[i] as number), 0x01000193);
  return hash;
}

/** A hash of the bytes before `offset`, by which a replaced file is told from one that grew. */
export const fingerprint = (fd: number, offset: number): number =>
  hashOf(readAt(fd, Math.max(0, offset - 768), Math.min(offset, 768)));
