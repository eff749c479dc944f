import { Fault, messageOf } from '../../fault.ts';
import { cleanTags } from '../../memories/remember.ts';
import { MEMORY_KINDS } from '../../store/memories.ts';
import { gist } from '../../text/clip.ts';
import { stringsIn } from '../../text/lists.ts';
import { type Fields, fields, list, string } from '../../transcript/fields.ts';
import type { Draft } from '../records.ts';
import { idFor, madeAt, optional, timeOf } from './format.ts';

const AUTHOR = 'contexts-mcp';
const COLLECTIONS = ['session-memory', 'global-context'];

/** The points in a saved answer to `scroll`, in a list of such answers, or in a plain list. */
export function pointsIn(dump: unknown): Fields[] {
  if (Array.isArray(dump)) return list(dump).flatMap((item) => (item.payload ? [item] : pointsIn(item)));
  const { result, points } = fields(dump);
  return list(points ?? fields(result).points).filter(({ payload }) => payload);
}

export function draftOfPoint(point: Fields): Draft | Error {
  const payload = fields(point.payload);
  const at = timeOf(payload.timestamp) ?? timeOf(point.id) ?? 0;
  const [environment, tags] = [optional(payload, 'environment'), cleanTags(stringsIn(payload.tags))];
  const shared = { environment, author: AUTHOR };
  if (typeof payload.content === 'string') {
    const category = string(payload.category).toLowerCase();
    const content = [optional(payload, 'title'), payload.content].filter(Boolean).join(': ');
    // What it tags `global` is what it hands over whenever the environment is loaded.
    const details = { content, tags: cleanTags([...tags, category]), pinned: tags.includes('global'), decayDays: 0 };
    return {
      type: 'memory',
      id: idFor(AUTHOR, 'knowledge', point.id),
      kind: MEMORY_KINDS.find((kind) => kind === category) ?? 'note',
      ...shared,
      ...details,
      ...madeAt(at),
    };
  }
  if (typeof payload.task !== 'string')
    return new Error(`point ${string(point.id) || Number(point.id)} is not one of contexts-mcp's`);
  const reason = payload.git_commit
    ? 'a commit'
    : payload.test_result
      ? 'a test run'
      : payload.auto_save
        ? 'the context was nearly full'
        : undefined;
  const notes = {
    summary: [payload.task, optional(payload, 'context')].filter(Boolean).join('\n'),
    pending: stringsIn(payload.next_steps),
    files: stringsIn(payload.key_artifacts),
    tags,
  };
  const outline = { title: gist(payload.task, 80), task: payload.task, blockers: stringsIn(payload.blockers) };
  return {
    type: 'save',
    id: idFor(AUTHOR, 'session', point.id),
    kind: reason ? 'checkpoint' : 'save',
    reason,
    at,
    branch: optional(payload, 'branch'),
    ...shared,
    ...outline,
    notes,
  };
}

/** A Qdrant server's URL reads contexts-mcp's two collections; one that ends in /collections/NAME, just that. */
export async function* readQdrant(url: string): AsyncGenerator<Draft | Error> {
  const [, base, named] = /^(.*?)(?:\/collections\/([^/]+))?\/?$/.exec(url) ?? [];
  const key = process.env.QDRANT_API_KEY;
  let found = 0;
  for (const collection of named ? [named] : COLLECTIONS) {
    for (let offset: unknown; offset !== null; ) {
      const response = await fetch(`${base}/collections/${collection}/points/scroll`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...(key ? { 'api-key': key } : {}) },
        body: JSON.stringify({ limit: 256, offset, with_payload: true, with_vector: false }),
        redirect: 'error',
        signal: AbortSignal.timeout(30_000),
      }).catch((error) => Promise.reject(new Fault(`it cannot be reached: ${messageOf(error.cause ?? error)}`)));
      if (response.status === 404) break;
      if (!response.ok)
        throw new Fault(
          `it answered ${response.status}${response.status < 404 ? '. Set QDRANT_API_KEY if it needs a key.' : ''}`,
        );
      found++;
      const page = await response.json();
      yield* pointsIn(page).map(draftOfPoint);
      const next = fields(fields(page).result).next_page_offset ?? null;
      offset = next === offset ? null : next;
    }
  }
  if (!found)
    throw new Fault(
      `it has no collection named ${named ?? COLLECTIONS.join(' or ')}. Add /collections/NAME to the URL.`,
    );
}
