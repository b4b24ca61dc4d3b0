// Which threads keep their copies of dependencies. All but the newest give up those that can be made again.

import { existsSync } from "node:fs";
import { attempt } from "../../process/attempt.ts";
import { hasEnded } from "../../schema/job.ts";
import { decodeLeftOut, type IsolatedWorkspace } from "../../schema/workspace.ts";
import { tryReadOutcome } from "../../store/files.ts";
import { jobsOfThread } from "../../store/indexes/indexes.ts";
import { forgetWarm, keptThreads, noteKept, READY_THREADS, usedAt, warmThreads } from "../../store/indexes/warm.ts";
import type { Job } from "../../store/jobs.ts";
import { isRunnerStore } from "../../store/team-paths.ts";
import { mayHoldCopies } from "../../workspace/make/copies.ts";
import { toRaw } from "../../workspace/raw-path.ts";
import { hasOwnFiles } from "../../workspace/snapshots/records.ts";
import { HOUR_MS, isolatedWorkspace, isUncaptured, whileTidying, whyInUse } from "./in-use.ts";

const DAY_MS = 24 * HOUR_MS;

interface Holder {
  id: string;
  /** Newest first. */
  jobs: Job[];
  workspace: IsolatedWorkspace;
  lastUse: number;
}

/** Null for a thread that is at work, or holds no copies. It locks nothing. */
function holderOf(store: string, id: string): Holder | null {
  const used = usedAt(store, id);
  const jobs = jobsOfThread(store, id);
  if (!jobs.every(({ record }) => hasEnded(record))) return null;
  const workspace = isolatedWorkspace(jobs);
  const reported = (): string[] =>
    jobs.flatMap(({ dir }) => tryReadOutcome(dir)?.not_in_patch ?? []).map((entry) => toRaw(decodeLeftOut(entry).path));
  if (workspace && hasOwnFiles(workspace) && mayHoldCopies(workspace, reported())) {
    const ends = jobs.map(({ record }) => Date.parse(record.finished_at ?? ""));
    return { id, jobs, workspace, lastUse: Math.max(used, ...ends) };
  }
  if (usedAt(store, id) === used) forgetWarm(store, id);
  return null;
}

async function tidyThread(store: string, { id, jobs, lastUse }: Holder): Promise<void> {
  // Looked at before the lock too: a supervisor that finds the thread locked counts on it being tidied.
  const isInUse = (rounds: Job[]): boolean => whyInUse(store, rounds, { exceptByBatch: true }) !== null;
  if (isInUse(jobs)) return;
  await whileTidying(store, id, async () => {
    const holder = holderOf(store, id);
    if (holder?.lastUse !== lastUse || isInUse(holder.jobs)) return;
    const isIdle = lastUse <= Date.now() - DAY_MS;
    let holdsMore = true;
    // Dropped copies are restored from the source, so it must still exist.
    if (existsSync(holder.workspace.source.root) && !isUncaptured(holder.jobs)) {
      const { chooseCopies } = await import("./choose-copies.ts");
      const { dropCopies } = await import("../../workspace/make/drop.ts");
      const chosen = await chooseCopies(holder.workspace, holder.jobs, isIdle).catch(() => null);
      // A job that comes after this one does not lock its thread, and may have begun meanwhile.
      if (isInUse(holder.jobs)) return;
      if (chosen) await dropCopies(holder.workspace, chosen.copies);
      holdsMore = !chosen?.isAll;
    }
    if (holdsMore && !isIdle) noteKept(store, id);
    else forgetWarm(store, id);
  });
}

/** Callers at the same time share the work, since each passes over a thread that another has. */
export async function tidyCopies(store: string, { includesIdle }: { includesIdle: boolean }): Promise<void> {
  const warm = new Set(warmThreads(store));
  const holders = [...new Set([...warm, ...(includesIdle ? keptThreads(store) : [])])]
    .flatMap((id) => attempt(() => holderOf(store, id)) ?? [])
    .sort((a, b) => b.lastUse - a.lastUse || (a.id < b.id ? -1 : 1));
  const counts = new Map<string, number>();
  for (const holder of holders) {
    const { root, git_common_dir: repository } = holder.workspace.source;
    const place = warm.has(holder.id) ? (counts.get(repository ?? root) ?? 0) + 1 : 0;
    if (place > 0) counts.set(repository ?? root, place);
    const isIdle = includesIdle && holder.lastUse <= Date.now() - DAY_MS;
    // A runner reads an ended job's dependencies without a lock, and then drops the whole workspace itself.
    if (isIdle || (place > READY_THREADS && !isRunnerStore(store))) await tidyThread(store, holder).catch(() => {});
  }
}
