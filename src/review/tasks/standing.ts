// Where a task stands: which of its rounds speaks for it, and whether that awaits the user.
import { latestLanding, readNotes, standing } from "../../landing/notes.ts";
import { failsTogether } from "../../schedule/parent/entry.ts";
import { isByHand } from "../../schema/given-change.ts";
import { hasEnded } from "../../schema/job.ts";
import type { Outcome } from "../../schema/outcome.ts";
import { isReader } from "../../store/family.ts";
import { readOutcome, tryReadOutcome } from "../../store/files.ts";
import type { Task } from "../../store/indexes/tasks.ts";
import type { Job } from "../../store/jobs.ts";
import { type LandingFailure, landingFailureOf } from "../../store/landing-failure.ts";

/** An ended job, with its latest verification in place of its own. */
export interface Round extends Job {
  outcome: Outcome;
}

/** The files in which a patch does not merge, and the commands that resolve that, without the program's name. */
export interface Conflict {
  paths: string[];
  next: string[];
}

interface Running {
  kind: "running";
  task: Task;
  job: Job;
}

export interface Ended {
  kind: "ended";
  task: Task;
  /** The round that the user has to act on: `work`, or a review of it that failed or asks a question. */
  job: Round;
  /** The round whose patch or answer is the task's result. */
  work: Round;
  /** The unreviewed rounds after it, which only read. */
  reviews: Round[];
  /** Where `work` is only a rebase, the round that it moved. What was said of that one still holds. */
  moved?: Round;
  conflict?: Conflict;
  landingFailure?: LandingFailure;
}

export interface Plan {
  kind: "plan";
  task: Task;
  /** Its latest run. */
  job: Job;
  /** The steps that have ended and await the user. */
  steps: Ended[];
  /** That run or a step, while either is queued or running. */
  live?: Job;
}

export type Standing = Running | Ended | Plan;

export function liveJobOf(standing: Standing): Job | undefined {
  return standing.kind === "running" ? standing.job : standing.kind === "plan" ? standing.live : undefined;
}

/** The task itself if it has ended, or the ended steps of a plan. */
export function endedParts(standing: Standing): Ended[] {
  return standing.kind === "ended" ? [standing] : standing.kind === "plan" ? standing.steps : [];
}

function roundOf(job: Job): Round {
  return { ...job, outcome: standing(readOutcome(job.dir), readNotes(job.dir)) };
}

/** The newest round that may edit and awaits review. Rejecting a fork or a retry goes back to earlier work that is ok. */
function openWork(writers: Job[], isPending: (job: Job) => boolean): Round | undefined {
  for (const job of writers.toReversed()) {
    if (!isPending(job) && job.record.review !== "rejected") return undefined;
    const round = isPending(job) && roundOf(job);
    if (round && (round.outcome.ok || job === writers.at(-1))) return round;
  }
  return undefined;
}

/** The unreviewed round whose patch `work` only rebased, once or several times. */
function movedBy(work: Job, writers: Job[]): Job | undefined {
  const { thread_id: thread, created_at: createdAt, trees } = work.record;
  if (!isByHand(work.record)) return undefined;
  const before = writers.findLast(({ record }) => record.thread_id === thread && record.created_at < createdAt);
  if (before?.record.review !== "pending" || before.record.trees?.rebased?.at === trees?.rebased?.at) return undefined;
  return movedBy(before, writers) ?? before;
}

/** The time from which a review has something new to say: a decision on the work settles the reviews before it. */
function reviewsCountFrom(last: Job | undefined, work: Job | undefined): string | undefined {
  if (work || !last) return work?.record.created_at ?? "";
  if (last.record.review === "rejected") return undefined;
  return latestLanding(readNotes(last.dir))?.at ?? last.record.created_at;
}

/**
 * Null where nothing awaits the user. `unlanded` has the accepted jobs whose work has left the source again, or did not
 * reach the remote.
 */
export function standingOf(task: Task, unlanded: Set<string>): Standing | null {
  const isLive = ({ record }: Job): boolean => !hasEnded(record);
  const live = task.rounds.findLast(isLive) ?? task.jobs.findLast(isLive);
  const run = task.rounds.at(-1);
  if (task.steps && run) {
    const steps = task.steps.map((step) => standingOf(step, unlanded)).filter((step) => step?.kind === "ended");
    return live || steps.length > 0 ? { kind: "plan", task, job: run, steps, live } : null;
  }
  if (live) return { kind: "running", task, job: live };

  const isPending = ({ dir, record }: Job): boolean => record.review === "pending" || unlanded.has(dir.id);
  // The first round is the task itself, even where it only reads.
  const writers = task.rounds.filter((job, at) => at === 0 || !isReader(job));
  const own = openWork(writers, isPending);
  const moved = own && movedBy(own, writers);
  const from = reviewsCountFrom(writers.at(-1), moved ?? own);
  const later = task.rounds.filter(
    (job) => from !== undefined && job.record.created_at > from && !writers.includes(job),
  );
  // A resumed review replaces the one before it.
  const reviews = [...new Map(later.map((job) => [job.record.thread_id, job])).values()].filter(isPending).map(roundOf);
  const last = reviews.at(-1);
  // In a task that only reads, each answer replaces the one before it too.
  const work = own && !(later.length > 0 && isReader(own)) ? own : last;
  if (!work) return null;
  const job = last && (!last.outcome.ok || last.outcome.question) ? last : work;
  const beside = { moved: moved && roundOf(moved), landingFailure: landingFailureOf(work) };
  return { kind: "ended", task, job, work, reviews: work === own ? reviews : [], ...beside };
}

/** The outcome of the plan's latest run, where its steps fail their checks together. A conflict shows on a step. */
export function failureOfAll(plan: Plan): Outcome | undefined {
  if (plan.live || plan.job.record.review !== "pending" || stepThatNeedsYou(plan)) return undefined;
  const outcome = tryReadOutcome(plan.job.dir);
  return outcome?.error_type === "verification_failed" && failsTogether(outcome) ? outcome : undefined;
}

/** A question comes first, even while other steps run. A step that failed comes before those that failed with it. */
export function stepThatNeedsYou({ steps, live }: Plan): Ended | undefined {
  const asking = steps.find(({ job }) => job.outcome.question);
  if (asking || live) return asking;
  const failed = steps.filter(({ job }) => !job.outcome.ok);
  const cause = failed.find(({ job }) => job.outcome.error_type !== "dependency_failed");
  return cause ?? failed[0] ?? steps.find(({ conflict, landingFailure }) => conflict ?? landingFailure);
}
