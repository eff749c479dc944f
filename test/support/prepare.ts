import { createRequire } from 'node:module';
import { join } from 'node:path';
import { DEFAULTS } from '../../src/config/settings.ts';
import { packageRoot } from '../../src/paths.ts';
import { loadModel } from '../../src/search/model.ts';

/** Fetches the real model once, and builds the bundles before the tests race to. */
export async function setup() {
  await loadModel(join(packageRoot, '.cache'), DEFAULTS.embedding, { download: true });
  const { bundle, bundleScript } = createRequire(import.meta.url)('../../bin/bootstrap.js');
  for (const name of ['hook', 'cli', 'mcp', 'embedder', 'reader', 'statusline', 'viewer']) bundle(packageRoot, name);
  bundleScript(packageRoot, 'test/support/upstream.ts');
}
