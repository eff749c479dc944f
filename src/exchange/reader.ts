import { type MessagePort, workerData } from 'node:worker_threads';
import { newReading } from '../transcript/events.ts';
import { identify, withFile } from '../transcript/files.ts';
import { readPiece } from '../transcript/piece.ts';

/** `unread[0]` counts the messages that wait on `port`. */
export type Job = { paths: string[]; port: MessagePort; unread: Int32Array };
/** A piece of `paths[file]` as JSON, which is quicker to take in than a clone. With none, that file is done. */
export type Message = { file: number; piece?: string };

const MOST_UNREAD = 16;

/** The thread that parses and redacts transcripts while an import stores the ones before. */
export function main(): void {
  const { paths, port, unread }: Job = workerData;
  function send(message: Message): void {
    while (Atomics.load(unread, 0) === MOST_UNREAD) Atomics.wait(unread, 0, MOST_UNREAD);
    port.postMessage(message);
    Atomics.add(unread, 0, 1);
    Atomics.notify(unread, 0);
  }
  function readWhole(file: number, fd: number, size: number): void {
    const reading = newReading();
    for (let start = 0; start < size; ) {
      const piece = readPiece(fd, start, size, reading);
      if (piece.end === start) return;
      send({ file, piece: JSON.stringify(piece) });
      start = piece.end;
    }
  }
  for (const [file, path] of paths.entries()) {
    try {
      if (typeof identify(path) === 'object') withFile(path, (fd, size) => readWhole(file, fd, size));
    } catch {
      // The import meets the same fault when it reads the file itself, and reports it.
    }
    send({ file });
  }
}
