import { Request } from "../../schema/request.ts";
import { readJson } from "../../store/files.ts";
import type { Job } from "../../store/indexes.ts";
import { dropFiles } from "../../workspace/drop.ts";
import { roundsOf } from "../thread.ts";

/** A reader has no patch of its own, even on the files of a job that has. */
export function isReader({ dir, record }: Job): boolean {
  return !record.composite && !readJson(dir.request, Request).execution_policy.allow_edits;
}

export function endOf({ record }: Job): string {
  return record.finished_at ?? "";
}

/** The job, last, after the unreviewed rounds that its review settles too. */
export function settledBy(job: Job): Job[] {
  const { dir, record } = job;
  const isCovered = (round: Job): boolean =>
    endOf(round) <= endOf(job) || (round.dir.id === record.part_of && round.record.trees?.end === record.trees?.end);
  const earlier = roundsOf(job).filter(
    (round) => round.dir.id !== dir.id && round.record.review === "pending" && isCovered(round),
  );
  return [...(isReader(job) ? earlier.filter(isReader) : earlier), job];
}

/** Drops the thread's files once none of its rounds awaits review. A resume brings them back. */
export async function dropIfSettled(job: Job): Promise<void> {
  const { workspace } = job.record;
  if (workspace && roundsOf(job).every((round) => round.record.review !== "pending")) await dropFiles(workspace);
}
