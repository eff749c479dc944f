import { lock } from 'proper-lockfile';

/** Takes a lock between processes, and returns how to release it. One whose holder died is free after `stale` milliseconds. */
export async function takeLock(path: string, retries: object | number, stale: number): Promise<() => Promise<void>> {
  // What runs under a lock is idempotent, so one lost to a long pause only costs some work twice.
  const release = await lock(path, {
    lockfilePath: path,
    realpath: false,
    stale,
    update: 1_500,
    retries,
    onCompromised: () => undefined,
  });
  return () => release().catch(() => undefined);
}
