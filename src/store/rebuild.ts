import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasEnded } from "../schema/job.ts";
import { endedTotals, forgetTotals } from "./checkpoint.ts";
import { removeFile, tryReadOutcome, tryReadRecord } from "./files.ts";
import { allJobDirs } from "./find.ts";
import { loadJobs, reindex } from "./indexes.ts";
import { lineOf } from "./ledger-entry.ts";
import { replaceLines } from "./line-file.ts";
import { withMutexSync } from "./mutex.ts";
import { ID_LENGTH, indexRoot, jobsRoot, ledgerPath } from "./paths.ts";

/** Held by whoever replaces the ledger. Those who append only wait for it. */
export const LEDGER_MUTEX = "store:ledger";

/** Present once the indexes cover every job. */
export function indexedMark(store: string): string {
  return join(indexRoot(store), "complete");
}

function needsRebuild(store: string): boolean {
  return !(existsSync(ledgerPath(store)) && existsSync(indexedMark(store))) && existsSync(jobsRoot(store));
}

/** Rebuilds the ledger and the indexes if either is missing. */
export function ensureIndexed(store: string): void {
  if (needsRebuild(store)) withMutexSync(store, LEDGER_MUTEX, () => needsRebuild(store) && rebuild(store));
}

/** Makes the ledger and the indexes anew from the job directories, and says how many jobs they hold. */
export function rebuildLedger(store: string): number {
  return existsSync(jobsRoot(store)) ? withMutexSync(store, LEDGER_MUTEX, () => rebuild(store)) : 0;
}

function rebuild(store: string): number {
  removeFile(indexedMark(store));
  const order: string[] = [];
  for (const dir of allJobDirs(store)) {
    const record = tryReadRecord(dir);
    if (record) order.push(`${record.created_at} ${dir.id}`);
  }
  const ids = order.sort().map((item) => item.slice(-ID_LENGTH));
  mkdirSync(indexRoot(store), { recursive: true, mode: 0o700 });
  // Added to what is there: a job that is being published right now has its entries before its job.json.
  for (const { dir, record } of loadJobs(store, ids)) reindex(dir, null, record);
  forgetTotals(store);
  replaceLines(ledgerPath(store), linesOf(store, ids));
  writeFileSync(indexedMark(store), "", { mode: 0o600 });
  endedTotals(store);
  return ids.length;
}

function* linesOf(store: string, ids: string[]): Generator<string> {
  for (const { dir, record } of loadJobs(store, ids)) {
    const outcome = hasEnded(record.state) ? tryReadOutcome(dir) : null;
    yield JSON.stringify({ ...lineOf(dir, record, outcome), first: true, at: record.created_at });
  }
}
