import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findSources } from '../exchange/discover.ts';
import { importAll } from '../exchange/import.ts';
import { type Home, openHome } from '../home.ts';
import { packageRoot } from '../paths.ts';
import type { Hit } from '../search/hits.ts';
import { ownModel } from '../search/model.ts';
import { search } from '../search/search.ts';
import { viewOf } from '../sessions/choose.ts';
import { restore } from '../sessions/restore.ts';
import { type Session, sessions } from '../store/sessions.ts';

export const EXAMPLE_TRANSCRIPT: string = join(packageRoot, 'examples', 'jwt-auth.jsonl');

/** Captures, restores and searches our example session, in a store that is then thrown away. */
export async function runExample(
  real: Home,
  byMeaning: boolean,
): Promise<{ handoff: string; query: string; hits: Hit[] }> {
  const home = await openHome({ folder: mkdtempSync(join(tmpdir(), 'leftoff-example-')) });
  try {
    await importAll(home, findSources([EXAMPLE_TRANSCRIPT]));
    const [session] = sessions.select(home.db, '') as [Session];
    const handoff = restore(home, viewOf(home.db, session), { targets: [session] }).text;
    const query = byMeaning ? 'users get logged out' : 'refresh token';
    const { hits } = await search(home, query, { by: byMeaning ? undefined : 'keyword' }, () => ownModel(real));
    return { handoff, query, hits };
  } finally {
    home.db.close();
    rmSync(home.folder, { recursive: true, force: true });
  }
}
