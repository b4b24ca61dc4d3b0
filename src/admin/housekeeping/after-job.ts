// Store maintenance that a supervisor does after its job has ended.

import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../process/attempt.ts";
import { READY_THREADS, warmThreads } from "../../store/indexes/warm.ts";
import { checkLedger } from "../../store/ledger/rebuild.ts";
import { tryMutex } from "../../store/locks/mutex.ts";
import { indexRoot } from "../../store/paths.ts";
import { HOUR_MS } from "./in-use.ts";

/** Whether it is this caller's turn to look for day-old threads. At most one caller an hour gets true. */
function takeTurn(store: string): boolean {
  const stamp = join(indexRoot(store), "tidied");
  const isDue = (): boolean =>
    Math.abs(Date.now() - (statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0)) >= HOUR_MS;
  const mutex = isDue() && tryMutex(store, "store:tidy");
  if (!mutex) return false;
  try {
    if (!isDue()) return false;
    writeFileSync(stamp, `${new Date().toISOString()}\n`, { mode: 0o600 });
    return true;
  } finally {
    mutex.release();
  }
}

/** Drops the copies of dependencies that older threads hold, and with `includesIdle` the day-old. Never rejects. */
export async function dropOldCopies(store: string, { includesIdle = false } = {}): Promise<void> {
  try {
    if (!includesIdle && warmThreads(store).length <= READY_THREADS) return;
    await (await import("./copies.ts")).tidyCopies(store, { includesIdle });
  } catch {
    // This only saves space, and the next job's supervisor tries again.
  }
}

/** Updates the ledger and drops old copies of dependencies. Never rejects. */
export async function tidyAfterJob(store: string): Promise<void> {
  const includesIdle = attempt(() => {
    checkLedger(store);
    return takeTurn(store);
  });
  await dropOldCopies(store, { includesIdle: includesIdle === true });
}
