const IDLE_MS = 15_000;

function collectGarbage(): void {
  const session = new (process.getBuiltinModule('node:inspector').Session)();
  session.connect();
  session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
}

/** Returns what to call at each request. A server lives for days, and V8 keeps the heap of its busiest moment unless asked. */
export function shrinkWhenIdle(): () => void {
  const timer = setTimeout(collectGarbage, IDLE_MS).unref();
  return () => void timer.refresh();
}
