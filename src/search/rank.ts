import type { KeywordMatches, Match } from './candidates.ts';

export type Ranked = { owner: number; passage: number; score: number; isGood: boolean };

export function rank(keyword: KeywordMatches | undefined, meaning: Match[] | undefined): Ranked[] {
  const owners = new Map<number, Ranked>();
  for (const matches of [keyword?.matches ?? [], meaning ?? []]) {
    const seen = new Set<number>();
    for (const { owner, passage, score } of matches) {
      if (seen.has(owner)) continue;
      seen.add(owner);
      const entry = owners.get(owner) ?? { owner, passage, score: 0, isGood: false };
      entry.score += 1 / (10 + seen.size);
      entry.isGood ||= matches !== meaning || score > 0.25;
      owners.set(owner, entry);
    }
  }
  return [...owners.values()].sort((a, b) => b.score - a.score);
}
