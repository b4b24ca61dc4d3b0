// The buttons of a job. The page offers only what the operations would do.
import { readNotes } from "../../landing/notes.ts";
import { liveRound } from "../../review/recheck.ts";
import type { JobErrorType } from "../../schema/errors.ts";
import { hasWorker } from "../../schema/given-change.ts";
import { hasEnded } from "../../schema/job.ts";
import type { Job } from "../../store/jobs.ts";
import type { Offers, PageRow } from "./api.ts";

const INTERRUPTED: (JobErrorType | null)[] = [
  "paused",
  "cancelled",
  "supervisor_lost",
  "rate_limited",
  "timeout",
  "budget_exceeded",
  "runtime_error",
];

interface Facts {
  hasPatch: boolean;
  /** It can be neither accepted nor rejected. */
  isBlocked: boolean;
  isLanded: boolean;
  /** Its task has no later round. */
  isLatest: boolean;
  /** What the command line would suggest. */
  next: string[];
}

function newRounds(job: Job, row: PageRow, { isLatest, next }: Facts): Offers {
  const isBatch = job.record.parts_are === "jobs";
  const canRunAgain = isBatch ? job.record.plan !== undefined && !row.ok : true;
  // A refused login, say, is resumed where there is work to keep.
  const isStopped = INTERRUPTED.includes(row.error_type) || next.some((command) => /^\S+ --resume-job /.test(command));
  const wasVerifiedAgain = readNotes(job.dir).reverifications.length > 0;
  return {
    feedback: !isBatch || undefined,
    resume: (canRunAgain && isStopped && isLatest) || undefined,
    reverify: (!isBatch && (row.error_type === "verification_failed" || wasVerifiedAgain)) || undefined,
    retry: canRunAgain || undefined,
  };
}

export function offersOf(job: Job, row: PageRow, facts: Facts): Offers {
  const { record } = job;
  const isBatch = record.parts_are === "jobs";
  if (!hasEnded(row)) return { steer: (!isBatch && hasWorker(record)) || undefined, cancel: true };
  if (row.superseded_by || liveRound(job)) return {};
  const rounds = newRounds(job, row, facts);
  if (facts.isBlocked || row.review === "not_needed") return rounds;
  const isPending = row.review === "pending";
  return {
    ...rounds,
    accept: facts.hasPatch || row.ok ? isPending : undefined,
    branch: facts.hasPatch && record.source.git_common_dir !== null ? row.review !== "rejected" : undefined,
    reject: isPending,
    undo: row.review === "rejected" || (row.review === "accepted" && (facts.isLanded || isBatch)),
  };
}
