const STEP_MS = 250;
/** A step that took longer than this was spent frozen or asleep, not merely on a busy machine. */
const LONGEST_STEP_MS = 1000;

export type AwakeTimer = {
  /** Starts the count again. Cheap enough to call for every line of output. Does nothing once expired or cleared. */
  reset(): void;
  clear(): void;
};

/** Calls `onExpiry` once, after `seconds` during which this process was awake. */
export function awakeTimer(seconds: number, onExpiry: () => void): AwakeTimer {
  let leftMs = seconds * 1000;
  let countedTo = performance.now();
  let cleared = false;
  let timeout: NodeJS.Timeout;

  function schedule(): void {
    // By way of setImmediate, so that output that is already waiting is read first and can reset the count.
    timeout = setTimeout(() => setImmediate(step), Math.min(leftMs, STEP_MS));
  }

  function step(): void {
    if (cleared) return;
    const now = performance.now();
    const tookMs = now - countedTo;
    countedTo = now;
    // Such a step still counts for a little, so that a starved process times out in the end.
    leftMs -= tookMs > LONGEST_STEP_MS ? Math.min(STEP_MS, leftMs / 2) : tookMs;
    if (leftMs < 1) onExpiry();
    else schedule();
  }

  schedule();
  return {
    reset(): void {
      leftMs = seconds * 1000;
      countedTo = performance.now();
    },
    clear(): void {
      cleared = true;
      clearTimeout(timeout);
    },
  };
}
