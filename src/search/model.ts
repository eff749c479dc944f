import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Embedding } from '../config/settings.ts';
import { Fault, messageOf } from '../fault.ts';
import type { Home } from '../home.ts';

export type Embed = (texts: string[]) => Promise<Float32Array[]>;

type Extractor = (text: string, options: object) => Promise<{ data: Float32Array }>;
type Transformers = {
  env: Record<string, unknown>;
  pipeline(task: string, model: string, options: object): Promise<Extractor>;
};

/** Vectors of different models cannot be compared, so the store records this beside them. */
export const modelName = ({ model, url }: Embedding): string => (url ? `${model} at ${url}` : model);

const modelFolder = (folder: string, { model }: Embedding): string => join(folder, 'models', model);

export const hasModel = (folder: string, embedding: Embedding): boolean =>
  !!embedding.url || existsSync(join(modelFolder(folder, embedding), 'onnx', 'model_quantized.onnx'));

function remote({ model, url, api_key_env }: Embedding): Embed {
  const key = api_key_env && process.env[api_key_env];
  if (api_key_env && !key) throw new Fault(`the variable ${api_key_env} is not set`);
  return async (input) => {
    const response = await fetch(`${url?.replace(/\/(?:embeddings\/?)?$/, '')}/embeddings`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key ? { authorization: `Bearer ${key}` } : {}) },
      body: JSON.stringify({ model, input }),
      signal: AbortSignal.timeout(input.length > 1 ? 60_000 : 10_000),
    });
    if (!response.ok) throw new Fault(`${url} answered ${response.status}`);
    const { data } = (await response.json()) as { data?: { index: number; embedding: number[] }[] };
    if (data?.length !== input.length) throw new Fault(`${url} did not return one vector for each text`);
    return data.sort((a, b) => a.index - b.index).map(({ embedding }) => Float32Array.from(embedding));
  };
}

async function local(folder: string, embedding: Embedding, download: boolean, threads: number): Promise<Embed> {
  const { env, pipeline }: Transformers = require('@huggingface/transformers');
  mkdirSync(join(folder, 'models'), { recursive: true, mode: 0o700 });
  Object.assign(env, {
    cacheDir: join(folder, 'models'),
    localModelPath: join(folder, 'models'),
    allowRemoteModels: download,
  });
  if (process.env.HF_ENDPOINT) env.remoteHost = process.env.HF_ENDPOINT;
  const session_options = { intraOpNumThreads: threads, interOpNumThreads: 1 };
  const extract = await pipeline('feature-extraction', embedding.model, { dtype: 'q8', session_options });
  return async (texts) => {
    const vectors: Float32Array[] = [];
    // One at a time: padding a batch costs more than it saves, and makes a vector depend on its neighbours.
    for (const text of texts) vectors.push((await extract(text, { pooling: 'mean', normalize: true })).data);
    return vectors;
  };
}

/** Throws a Fault that says why search has to be by keyword. Only with `download` does it fetch the model. */
export async function loadModel(
  folder: string,
  embedding: Embedding,
  { download = false, threads = 1 } = {},
): Promise<Embed> {
  if (embedding.url) return remote(embedding);
  const isThere = hasModel(folder, embedding);
  if (!isThere && !download) throw new Fault('the embedding model has not been downloaded; `leftoff index` fetches it');
  try {
    return await local(folder, embedding, !isThere, threads);
  } catch (error) {
    if (/Cannot find module/.test(messageOf(error)))
      throw new Fault('@huggingface/transformers does not run here, or is not installed');
    if (isThere && download) {
      rmSync(modelFolder(folder, embedding), { recursive: true, force: true });
      return loadModel(folder, embedding, { download, threads });
    }
    const remedy = isThere
      ? 'is damaged; `leftoff index` fetches it again'
      : `could not be fetched (${messageOf(error).split('\n')[0]})`;
    throw new Fault(`the embedding model ${remedy}`);
  }
}

const loaded = new Map<string, Promise<Embed>>();

/** The model in this process, for one that soon exits. */
export function ownModel({ folder, config }: Home): Promise<Embed> {
  const key = `${folder} ${modelName(config.embedding)}`;
  if (!loaded.has(key)) loaded.set(key, loadModel(folder, config.embedding));
  return loaded.get(key) as Promise<Embed>;
}
