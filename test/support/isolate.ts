import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';

// No test may see the home, the client or the session of whoever runs it.
const home = mkdtempSync(join(tmpdir(), 'leftoff-home-'));
for (const name of Object.keys(process.env)) if (/^(CLAUDE|LEFTOFF|ANTHROPIC)/.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: home, USERPROFILE: home });
afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));

fc.configureGlobal({ seed: 20270102, numRuns: 60 });
