// What keeps a job or a workspace, whatever its age.

import { basename } from "node:path";
import { threadMutex } from "../../request/thread/thread.ts";
import { hasEnded, type JobRecord } from "../../schema/job.ts";
import { type IsolatedWorkspace, isIsolated } from "../../schema/workspace.ts";
import { parentsOf } from "../../store/family.ts";
import { liveJobs } from "../../store/indexes/indexes.ts";
import type { Job } from "../../store/jobs.ts";
import { isHeld } from "../../store/locks/holder.ts";
import { tryMutex, withMutex } from "../../store/locks/mutex.ts";
import { hasJournal } from "../../store/paths.ts";

export const HOUR_MS = 3_600_000;

export function endedBy(record: JobRecord, time: number): boolean {
  return hasEnded(record) && Date.parse(record.finished_at) <= time;
}

/** Why a thread must be left alone now, or null. The caller holds the thread, so no job can join it meanwhile. */
export function whyInUse(store: string, jobs: Job[], { exceptByBatch = false } = {}): string | null {
  const live = jobs.find(({ dir, record }) => !hasEnded(record) || isHeld(dir));
  if (live) return `job ${live.dir.id} of its thread has not ended`;
  // A batch only waits for its jobs. A plan goes on to check them together.
  const isBatch = ({ parts_are: parts, plan }: JobRecord): boolean => parts === "jobs" && !plan;
  const parentJob = jobs
    .flatMap(({ record }) => parentsOf(store, record))
    .find(({ record }) => !hasEnded(record) && !(exceptByBatch && isBatch(record)));
  if (parentJob) return `it belongs to job ${parentJob.dir.id}, which has not ended`;
  if (jobs.some(({ record }) => hasJournal(store, record.source.root)))
    return "a landing on its source is not finished";
  const ids = new Set(jobs.map(({ dir }) => dir.id));
  for (const { record } of liveJobs(store)) {
    const parent = record.lineage && basename(record.lineage.parent_job_path);
    if (parent && ids.has(parent)) return `job ${record.job_id} follows it and has not ended`;
    if (record.after?.some((id) => ids.has(id))) return `job ${record.job_id} comes after it and has not ended`;
    if (record.plan && record.parts.some((id) => ids.has(id)))
      return `it belongs to job ${record.job_id}, which has not ended`;
  }
  return null;
}

export function isolatedWorkspace(jobs: Job[]): IsolatedWorkspace | null {
  const workspace = jobs.find(({ record }) => record.workspace)?.record.workspace;
  return isIsolated(workspace) ? workspace : null;
}

/** No patch could be taken of the last worker's work, so the workspace's files are the only copy. */
export function isUncaptured(jobs: Job[]): boolean {
  return jobs.find(({ record }) => record.trees?.start)?.record.trees?.end === null;
}

async function ifFree<T>(store: string, name: string, action: () => Promise<T>): Promise<[T] | null> {
  const mutex = tryMutex(store, name);
  if (!mutex) return null;
  try {
    return [await action()];
  } finally {
    mutex.release();
  }
}

/** Held around the thread's own mutex, so that others can tell a tidy, which is worth waiting for, from a user. */
function tidyMutex(threadId: string): string {
  return `tidy:${threadId}`;
}

/** As `withThread`, but does nothing where anybody has the thread. */
export async function whileTidying(store: string, threadId: string, action: () => Promise<void>): Promise<void> {
  await ifFree(store, tidyMutex(threadId), () => ifFree(store, threadMutex(threadId), action));
}

/** As `withThread`, but gives `busy` at once where a resume, a landing or a long check has the thread. */
export async function ifThreadFree<T>(store: string, threadId: string, busy: T, action: () => Promise<T>): Promise<T> {
  const attempt = (): Promise<[T] | null> => ifFree(store, threadMutex(threadId), action);
  const [result] = (await attempt()) ?? (await withMutex(store, tidyMutex(threadId), attempt)) ?? [busy];
  return result;
}
