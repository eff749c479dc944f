import { fuzz, giants, linearity } from './stress-input.ts';
import { crowd, kills } from './stress-store.ts';

const PARTS: Record<string, () => string | Promise<string>> = {
  crowd,
  kills: () => kills(1_000),
  linearity,
  fuzz,
  giants,
};

/** `npm run stress -- [part…]`. It stops at the first failure. */
export async function main(names: string[]): Promise<void> {
  for (const name of names.length ? names : Object.keys(PARTS)) console.log(await PARTS[name]?.());
}
