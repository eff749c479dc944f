import type { Home } from '../home.ts';
import { byKeyword, byMeaning } from '../search/candidates.ts';
import { embedQuery, type ModelSource } from '../search/search.ts';
import { stemsOf } from '../search/terms.ts';
import { MEMORY_KINDS, type Memory, memories } from '../store/memories.ts';
import { shortId } from '../store/meta.ts';
import { gist } from '../text/clip.ts';
import type { Remembered } from './remember.ts';

const NEAR = { cosine: 0.7, shared: 0.6 };

/** Current memories that say nearly the same, by meaning or by their words. */
export async function nearMatches(home: Home, memory: Memory, model: ModelSource): Promise<Memory[]> {
  const { db, config } = home;
  const filters = {
    project: memory.project,
    within: memory.environment,
    kinds: [...MEMORY_KINDS],
    decayDays: config.decay_days,
  };
  const ownerOf = ({ passage }: { passage: number }): Memory[] =>
    memories.select(db, 'WHERE key = (SELECT memory FROM passages WHERE key = ?)', passage);
  const own = stemsOf(memory.content);
  const byWords = byKeyword(db, memory.content, filters)
    .matches.slice(0, 5)
    .flatMap(ownerOf)
    .filter(({ id }) => id !== memory.id);
  // With no other memory here, there is no need to load the model.
  const isAlone = !db.get(
    'SELECT 1 FROM memories WHERE (project IS ? OR project IS NULL) AND key <> ?',
    memory.project,
    memory.key,
  );
  const { vector } = isAlone ? { vector: undefined } : await embedQuery(home, memory.content, model, 0);
  const near = [
    ...(vector ? byMeaning(db, vector, filters, []) : [])
      .filter(({ score }) => score >= NEAR.cosine)
      .slice(0, 5)
      .flatMap(ownerOf),
    ...byWords.filter(({ content }) => {
      const theirs = stemsOf(content);
      return [...own].filter((stem) => theirs.has(stem)).length / Math.max(own.size, theirs.size) >= NEAR.shared;
    }),
  ];
  return [...new Map(near.map((other) => [other.id, other])).values()].filter(({ id }) => id !== memory.id).slice(0, 3);
}

/** `supersede` words the call that retires one memory in favour of another. */
export function rememberedText(
  { memory, isNew }: Remembered,
  near: Memory[],
  supersede: (old: string, by: string) => string,
): string {
  const id = shortId(memory.id);
  const hints = near.map(
    (other) =>
      `Close to ${other.kind} ${shortId(other.id)}: "${gist(other.content, 160)}". If the new one replaces it: ${supersede(shortId(other.id), id)}`,
  );
  return [`${isNew ? 'Remembered' : 'Already remembered'} as ${memory.kind} ${id}.`, ...hints].join('\n');
}
