import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { launcher } from '../paths.ts';
import type { Db } from '../store/driver.ts';
import type { Piece } from '../transcript/piece.ts';
import type { Source } from './discover.ts';
import type { Job, Message } from './reader.ts';

/** Files must be asked for in the order given. With no piece, the caller reads that stretch itself. */
export type ReadAhead = { pieceAt(path: string, start: number): Piece | undefined; close(): unknown };

/** The importer reads about this much itself in the time that the thread takes to start. */
const HEAD_START_BYTES = 4_000_000;
const PATIENCE_MS = 5_000;

/** Reads the transcripts that are new to the store on a second thread, if there is enough of them. */
export function readAhead(db: Db, sources: Source[]): ReadAhead | undefined {
  const known = new Set(db.column<string>('SELECT transcript FROM sessions'));
  const fresh = sources.filter(({ path }) => path.endsWith('.jsonl') && !known.has(path));
  let total = 0;
  const later = fresh.filter(({ bytes }) => {
    total += bytes;
    return total > HEAD_START_BYTES;
  });
  if (total < 2 * HEAD_START_BYTES) return undefined;
  const { port1: inbox, port2: port } = new MessageChannel();
  const job: Job = { paths: later.map(({ path }) => path), port, unread: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(launcher, { argv: ['reader'], execArgv: [], workerData: job, transferList: [port] });
  worker.on('error', () => undefined);
  const files = new Map(job.paths.map((path, file) => [path, file]));

  function receive(): Message | undefined {
    while (!Atomics.load(job.unread, 0))
      if (Atomics.wait(job.unread, 0, 0, PATIENCE_MS) === 'timed-out') return undefined;
    const message = receiveMessageOnPort(inbox)?.message;
    Atomics.sub(job.unread, 0, 1);
    Atomics.notify(job.unread, 0);
    return message;
  }

  function pieceAt(path: string, start: number): Piece | undefined {
    const wanted = files.get(path);
    if (wanted === undefined) return undefined;
    let message = receive();
    while (message && message.file < wanted) message = receive();
    const piece: Piece | undefined = message?.piece && JSON.parse(message.piece);
    if (piece?.start === start) return piece;
    // A thread that has stalled is not waited for again.
    if (message) files.delete(path);
    else files.clear();
    return undefined;
  }

  return { pieceAt, close: () => worker.terminate() };
}
