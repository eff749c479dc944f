import { frame, section } from '../handoff/render.ts';
import type { Home } from '../home.ts';
import type { Viewpoint } from '../sessions/choose.ts';
import { listedLine, listWork } from '../sessions/listing.ts';
import { DAY } from '../text/time.ts';
import { driftOf } from '../workspace/drift.ts';
import { memoriesHere, memoryDigest, memoryLine } from './digest.ts';

export const OVERVIEWS = ['current', 'week', 'all'] as const;
const BUDGET = 6_000;

/** What the `context` tool and command give. Listing a memory does not count as recalling it. */
export function overview(home: Home, view: Viewpoint, scope: (typeof OVERVIEWS)[number]): string {
  const since = Date.now() - 7 * DAY;
  const listing = (heading: string, rest: string, ...values: number[]): string[] =>
    section(
      heading,
      memoriesHere(home, view, rest, ...values).map((memory) => memoryLine(memory)),
      BUDGET,
    );
  const work = (): string[] =>
    listWork(home.db, { project: view.project?.key ?? null, kinds: ['session', 'save'], limit: 20 })
      .filter(({ at }) => at > since)
      .map(listedLine);
  const parts = {
    current: () => [
      ...driftOf(view.worktree, { at: Date.now(), files: [] }).standing,
      ...memoryDigest(home, view, '').lines,
    ],
    week: () => [
      ...listing('## Remembered this week', 'AND created_at > ? ORDER BY created_at DESC LIMIT 20', since),
      ...section('## Work this week', work(), 2_500),
    ],
    all: () => listing('## Project memory', 'ORDER BY pinned DESC, importance DESC, created_at DESC LIMIT 50'),
  };
  const lines = parts[scope]();
  return lines.length ? frame(lines.join('\n')) : 'Nothing is remembered here yet.';
}
