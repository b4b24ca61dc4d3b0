const COLLECT_EVERY_BYTES = 8 * 1024 * 1024;

let uncollectedBytes = 0;
let collect: Promise<() => void> | undefined;

async function exposeCollector(): Promise<() => void> {
  const [v8, vm] = await Promise.all([import("node:v8"), import("node:vm")]);
  v8.setFlagsFromString("--expose-gc");
  return vm.runInNewContext("gc");
}

/** Left to itself, V8 lets some hundred MB of a child's spent output pile up. Ordinary jobs never print this much. */
export function countOutput(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  collect ??= exposeCollector();
  void collect.then((now) => now());
}
