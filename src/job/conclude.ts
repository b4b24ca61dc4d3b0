import { rmSync, writeFileSync } from "node:fs";
import type { Request } from "../schema/request.ts";
import type { JobLock } from "../store/job-lock.ts";
import type { Evidence } from "./evidence.ts";
import { handoffOf, outcomeOf } from "./outcome.ts";
import { workFiles } from "./work-files.ts";

const RESERVE_BYTES = 128 * 1024;

/** Sets room aside for the outcome, so that a job that fills the disk can still say so. */
export function reserveRoom(lock: JobLock): void {
  writeFileSync(workFiles(lock.dir).reserve, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
}

/** Ends a job for good, and releases its lock. */
export function conclude(lock: JobLock, request: Request, evidence: Evidence): void {
  const { dir } = lock;
  rmSync(workFiles(dir).reserve, { force: true });
  const outcome = outcomeOf(dir, request, lock.record(), evidence, new Date());
  if (outcome.artifacts.patch_path === null) rmSync(dir.patch, { force: true });
  lock.finish(outcome, handoffOf(request, outcome));
}
