import { hasEnded, type JobRecord } from "../schema/job.ts";
import { removeAbandonedWrites } from "./abandoned-writes.ts";
import { forgetConflict } from "./conflict.ts";
import { readRecord, writeJson } from "./files.ts";
import { reindex } from "./indexes/indexes.ts";
import { forgetLandingFailure } from "./landing-failure.ts";
import { currentLine, landedWith } from "./ledger/entry.ts";
import { appendToLedger } from "./ledger/rebuild.ts";
import { withMutexSync } from "./locks/mutex.ts";
import type { JobDir } from "./paths.ts";

/** The one change that an ended job's record can take. */
export function setReview(dir: JobDir, review: JobRecord["review"]): void {
  withMutexSync(dir.store, "store:review", () => {
    const before = readRecord(dir);
    if (!hasEnded(before)) throw new Error(`Job ${dir.id} cannot be reviewed: it has not ended.`);
    removeAbandonedWrites(dir);
    if (before.review === review) return;
    forgetConflict(dir);
    forgetLandingFailure(dir);
    const after = { ...before, review };
    appendToLedger(dir.store, currentLine({ dir, record: after }), true, () =>
      reindex(dir, before, after, () => writeJson(dir.record, after)),
    );
    for (const other of landedWith(dir, after)) appendToLedger(dir.store, currentLine(other), false);
  });
}
