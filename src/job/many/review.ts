// What reviewing a job made of others means for its parts.
import { hasEnded, type JobRecord } from "../../schema/job.ts";
import { readRecord, tryReadOutcome, tryReadRecord } from "../../store/files.ts";
import { type JobDir, jobDir } from "../../store/paths.ts";
import { setReview } from "../../store/review.ts";
import type { Some } from "../landing/exclusive.ts";
import { Refusal } from "../landing/refusal.ts";
import { dropIfSettled } from "../landing/rounds.ts";
import { readNotes, standing } from "../review/notes.ts";
import { withThread } from "../thread.ts";

export type Operation = "accept" | "reject" | "undo";

function partsOf(dir: JobDir): { dir: JobDir; record: JobRecord }[] {
  return readRecord(dir).parts.flatMap((id) => {
    const part = jobDir(dir.store, id);
    const record = tryReadRecord(part);
    return record ? [{ dir: part, record }] : [];
  });
}

function holds(dir: JobDir): boolean {
  const outcome = tryReadOutcome(dir);
  return outcome !== null && standing(outcome, readNotes(dir)).ok;
}

/** An ended batch stands for its jobs: to accept it lands those that are ok, together. */
export function jobsMeant(named: Some<JobDir>, operation: Operation, isForced: boolean): Some<JobDir> {
  const isMeant = ({ dir, record }: { dir: JobDir; record: JobRecord }): boolean => {
    if (operation === "accept") return record.review !== "rejected" && (isForced || holds(dir));
    return (record.review === "accepted") === (operation === "undo");
  };
  const meant = named.flatMap((dir) => {
    const { parts_are: kind, state } = readRecord(dir);
    return kind === "jobs" && hasEnded(state)
      ? partsOf(dir)
          .filter(isMeant)
          .map((part) => part.dir)
      : [dir];
  });
  const [first, ...rest] = new Map(meant.map((dir) => [dir.path, dir])).values();
  if (!first)
    throw new Refusal(
      `The batch has no job to ${operation}.`,
      "--status lists its jobs; one that is not ok lands only with --force.",
    );
  return [first, ...rest];
}

/** After a review: a batch shows it, and the attempts that lost and the steps that only read give up their workspaces. */
export async function settleParts(dir: JobDir, operation: Operation): Promise<void> {
  const whole = readRecord(dir);
  const review = operation === "undo" ? "pending" : operation === "accept" ? "accepted" : "rejected";
  if (whole.parts_are === "jobs") setReview(dir, review);
  for (const part of partsOf(dir)) {
    const isReviewedItself = whole.parts_are === "jobs" || part.record.thread_id === whole.thread_id;
    if (operation !== "undo" && !isReviewedItself && part.record.review === "pending") {
      setReview(part.dir, whole.parts_are === "steps" ? review : "rejected");
      await settleParts(part.dir, "reject");
      await withThread(dir.store, part.record.thread_id, () => dropIfSettled(part));
    } else if (readRecord(part.dir).review === review) {
      await settleParts(part.dir, operation);
    }
  }
}
