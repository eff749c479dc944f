import type { Embedding } from '../config/settings.ts';
import { messageOf } from '../fault.ts';
import { type Embed, loadModel } from './model.ts';

export type Job = { id: number; folder: string; embedding: Embedding; texts: string[] };
export type Done = { id: number; vectors?: Float32Array[]; problem?: string };

/** The child that holds the model for a long-lived parent, so that its memory goes when it does. */
export function main(): void {
  let model: Promise<Embed> | undefined;
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ id, folder, embedding, texts }: Job) => {
    model ??= loadModel(folder, embedding);
    const done: Done = await model
      .then(async (embed) => ({ id, vectors: await embed(texts) }))
      .catch((error) => ({ id, problem: messageOf(error) }));
    process.send?.(done);
  });
}
