import { setTimeout as sleep } from "node:timers/promises";

/** Waits for `condition` to give something truthy, and returns that. A condition that throws is not met yet. */
export async function until<T>(condition: () => T | Promise<T>, seconds = 60): Promise<NonNullable<T>> {
  const deadline = Date.now() + seconds * 1000;
  for (let pauseMs = 5; ; pauseMs = Math.min(pauseMs * 2, 100)) {
    let cause: unknown;
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Not true after ${seconds} s: ${condition}`, { cause });
    await sleep(pauseMs);
  }
}
