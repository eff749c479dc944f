import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { launcher } from '../paths.ts';
import type { Db } from '../store/driver.ts';
import type { Piece } from '../transcript/piece.ts';
import type { Source } from './discover.ts';
import type { Job, Message } from './reader.ts';

/** Files must be asked for in the order given. With no piece, the caller reads that stretch itself. */
export type ReadAhead = { pieceAt(path: string, start: number): Piece | undefined; close(): unknown };

/** Less than this is read before a thread has started. */
const WORTHWHILE_BYTES = 8_000_000;
/** Once it has started, the thread is waited for under the store's write lock. */
const PATIENCE_MS = { start: 10_000, piece: 2_000 };

/** Reads the transcripts that are new to the store on a second thread, if there is enough of them. */
export function readAhead(db: Db, sources: Source[]): ReadAhead | undefined {
  const known = new Set(db.column<string>('SELECT transcript FROM sessions'));
  const fresh = sources.filter(({ path }) => path.endsWith('.jsonl') && !known.has(path));
  if (fresh.reduce((sum, { bytes }) => sum + bytes, 0) < WORTHWHILE_BYTES) return undefined;
  const { port1: inbox, port2: port } = new MessageChannel();
  const job: Job = { paths: fresh.map(({ path }) => path), port, unread: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(launcher, { argv: ['reader'], execArgv: [], workerData: job, transferList: [port] });
  worker.on('error', () => undefined);
  Atomics.wait(job.unread, 0, 0, PATIENCE_MS.start);
  const files = new Map(job.paths.map((path, file) => [path, file]));

  function receive(): Message | undefined {
    if (Atomics.wait(job.unread, 0, 0, PATIENCE_MS.piece) === 'timed-out') return undefined;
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
