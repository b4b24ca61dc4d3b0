// One landing may mark several jobs as accepted: every round of a thread, or a job and its parts. It is one patch,
// counted on the last round or on the whole.
import type { JobRecord } from "../schema/job.ts";
import { tryReadOutcome, tryReadRecord } from "./files.ts";
import { type Job, loadJobs } from "./indexes.ts";
import { lookUp } from "./lookup.ts";
import { type JobDir, jobDir, jobDirAt } from "./paths.ts";

/** The cost of this job's accepted patch: null if unknown, and undefined if no patch is counted on this job. */
export function patchCost(dir: JobDir, record: JobRecord, ownCost: number | null): number | null | undefined {
  if (record.review !== "accepted") return undefined;
  if (record.part_of !== null && tryReadRecord(jobDir(dir.store, record.part_of))?.review === "accepted") {
    return undefined;
  }
  const isLater = (round: Job): boolean => round.record.created_at > record.created_at;
  if (acceptedRounds(dir, record).some((round) => isLater(round) && round.record.part_of !== dir.id)) return undefined;
  return withEarlierRounds(dir, record, ownCost);
}

/** The accepted jobs whose `patchCost` may depend on this job's review. */
export function landedWith(dir: JobDir, record: JobRecord): Job[] {
  const outcome = record.composite ? tryReadOutcome(dir) : null;
  const partIds = [...(outcome?.attempts ?? []), ...(outcome?.steps ?? [])].map((part) => part.job_id);
  const parts = [...loadJobs(dir.store, partIds)].filter((part) => part.record.review === "accepted");
  return [...acceptedRounds(dir, record), ...parts];
}

/** A landing moves the thread's base, so rounds that share a base share a patch. */
function acceptedRounds(dir: JobDir, record: JobRecord): Job[] {
  return [...loadJobs(dir.store, lookUp(dir.store, { threadId: record.thread_id }))].filter(
    (round) => round.dir.id !== dir.id && round.record.review === "accepted" && hasSameBase(round.record, record),
  );
}

function hasSameBase(a: JobRecord, b: JobRecord): boolean {
  return a.trees?.base === b.trees?.base;
}

/** Goes back through the rounds whose work is in this patch: to a retry, or to an earlier landing. */
function withEarlierRounds(dir: JobDir, last: JobRecord, ownCost: number | null): number | null {
  let total = ownCost;
  let round = last;
  while (total !== null && round.lineage && round.lineage.action !== "retry") {
    const parentDir = jobDir(dir.store, jobDirAt(round.lineage.parent_job_path).id);
    const parent = tryReadRecord(parentDir);
    if (!parent) return null;
    if (parent.review === "accepted" && !hasSameBase(parent, last)) break;
    const cost = tryReadOutcome(parentDir)?.total_cost_usd ?? null;
    total = cost === null ? null : total + cost;
    round = parent;
  }
  return total;
}
