import { dropOldCopies } from "../../admin/housekeeping/after-job.ts";
import { jobsMeant, type Operation, reviewChildren, withRelatives } from "../../compose/review.ts";
import { wasInCheckout } from "../../landing/admit.ts";
import { StepFailed } from "../../landing/as-user.ts";
import { entryUnder } from "../../landing/dependencies.ts";
import { Refusal } from "../../landing/refusal.ts";
import { rebasedRound } from "../../landing/rounds.ts";
import { describeSaved, savedWith } from "../../landing/unsaved.ts";
import { accept } from "../../review/decide/accept.ts";
import { exclusively, type Some } from "../../review/decide/exclusive.ts";
import type { AcceptOptions, Landed } from "../../review/decide/landed.ts";
import { reject } from "../../review/decide/reject.ts";
import { undo } from "../../review/decide/undo.ts";
import { reverify } from "../../review/reverify.ts";
import { describeStanding } from "../../review/view/describe.ts";
import { recoverThread } from "../../schedule/lost.ts";
import { recoverIfLost } from "../../schedule/recover.ts";
import { DelegateError, messageOf, refuse } from "../../schema/errors.ts";
import { clipStart, someOf } from "../../schema/text.ts";
import type { Verification } from "../../schema/verification.ts";
import { rebaseCommand } from "../../store/conflict.ts";
import { readRecord } from "../../store/files.ts";
import { type Job, readJob } from "../../store/jobs.ts";
import type { JobDir } from "../../store/paths.ts";
import { toText } from "../../workspace/raw-path.ts";
import { type Caller, interruptionOf, judged, namedJob, namedJobs, type Reply } from "../call.ts";
import type { Checks, Waiting } from "../inputs.ts";

const MOST_LISTED = 50;
const MOST_NEXT = 5;
const TAIL_LENGTH = 1000;
/** The longest delay that a timer takes: nearly 25 days. */
const LONGEST_MS = 2 ** 31 - 1;

/** For a call whose checks cannot go on without it. Aborts with a `wait_timeout`, or along with `interruption`. */
function deadlineOf(seconds: number | undefined, interruption: AbortSignal): AbortSignal {
  if (seconds === undefined) return interruption;
  const stop = new AbortController();
  const error = new DelegateError(
    "wait_timeout",
    `The wait ended after ${seconds} seconds. Any check of this call was stopped, and nothing was changed.`,
    { hint: "Call again with a longer --wait-timeout-seconds, or with none." },
  );
  if (interruption.aborted) stop.abort(interruption.reason);
  interruption.addEventListener("abort", () => stop.abort(interruption.reason));
  setTimeout(() => stop.abort(error), Math.min(seconds * 1000, LONGEST_MS)).unref();
  return stop.signal;
}

type Options = Waiting & AcceptOptions;

function unlessEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined;
}

function entryOf(dir: JobDir): object {
  const { job_id, state, review } = readRecord(dir);
  return { job_id, job_path: dir.path, state, review };
}

function untouched(dirs: JobDir[]): string[] {
  return dirs
    .map(readJob)
    .filter(wasInCheckout)
    .map(
      ({ dir }) =>
        `Job ${dir.id} checked a change that was in your checkout already, so no file or commit was touched for it. --diff still prints it.`,
    );
}

function briefly({ runs, status, reason }: Verification): object {
  const shown = runs.map(({ command, exit_code, output_tail, log_path }) => ({
    command,
    exit_code,
    ...(exit_code !== 0 && { output_tail: clipStart(output_tail, TAIL_LENGTH), log_path }),
  }));
  return { status, reason: reason ?? undefined, runs: shown };
}

function listOf(name: string, paths: unknown[], options: Options): object {
  const isCut = !options.full && paths.length > MOST_LISTED;
  return isCut ? { [name]: paths.slice(0, MOST_LISTED), truncated: [name] } : { [name]: paths };
}

function commandsOf(next: string[] | undefined): string[] | undefined {
  return next?.map((flags) => `claude-delegate ${flags}`);
}

function landedFields(landed: Landed, options: Options): object {
  const { steps, commit, sourceMoved, verification } = landed;
  const files = steps.filter(({ before, after }) => [before, after].some((state) => state && state.kind !== "folder"));
  return {
    ...listOf("changed_files", files.map(({ path }) => toText(path)).sort(), options),
    source_moved: sourceMoved,
    branch: landed.branch,
    commit: landed.tip ?? commit?.id,
    ...(landed.commits && listOf("commits", landed.commits, options)),
    pull_request_url: landed.pullRequestUrl,
    verification: verification && briefly(verification),
  };
}

/** What `--skip-conflicts` left, and the way on. */
function leftBehind({ skipped = [], branch }: Landed, options: Options) {
  if (skipped.length === 0) return null;
  const ids = new Map(skipped.map(({ job }) => [job, job.dir.id]));
  const entries = skipped.map(({ job, refusal: { details } }) => {
    const [after, paths] = [entryUnder(job, ids), details.conflicts];
    if (after) return { job, entry: { reason: "dependency_skipped" }, why: `builds on ${after}` };
    if (!paths) return { job, details, entry: { reason: "checks_failed" }, why: "fails the checks" };
    const entry = { reason: "conflict", ...listOf("conflicts", paths, options) };
    return { job, details, entry, why: `conflicts in ${someOf(paths, 3)}` };
  });
  const misfits = entries.flatMap(({ job, details }) => (details ? { job, ...details } : []));
  const failed = misfits.find(({ verification }) => verification)?.verification;
  const listed = entries.map(({ job, entry }) => ({ job_id: job.dir.id, ...entry }));
  return {
    fields: {
      ...listOf("conflicts", [...new Set(misfits.flatMap(({ conflicts }) => conflicts ?? []))], options),
      ...listOf("skipped", listed, options),
      hunks: misfits.find(({ hunks }) => hunks)?.hunks,
      skipped_verification: failed && briefly(failed),
    },
    warnings: [`Skipped, and still to review: ${someOf(entries.map(({ job, why }) => `${job.dir.id} (${why})`))}.`],
    next: misfits.slice(0, MOST_NEXT).map(({ job }) => rebaseCommand(job.dir, branch)),
  };
}

/** The old patch of a job that was rebased could only conflict with the branch again. */
function asRebased([first, ...rest]: Some<JobDir>, { branch }: Options, warnings: string[]): Some<JobDir> {
  const current = (dir: JobDir): JobDir => {
    const round = branch === undefined ? undefined : rebasedRound(readJob(dir));
    if (round) warnings.push(`Job ${dir.id} was rebased as job ${round.dir.id}, which stands for it.`);
    return round?.dir ?? dir;
  };
  return [current(first), ...rest.map(current)];
}

function checkCombination({ message, hooks, commit, branch, pr }: Options): void {
  if ((message || hooks) && !(commit || branch || pr))
    refuse(`${message ? "--message" : "--hooks"} is for a commit.`, "Add --commit, --branch or --pr.");
}

/** Trouble with the disk, git or a set-up refuses the landing. Bad input, a timeout and our own bugs keep their kind. */
function asRefusal(error: unknown, signal: AbortSignal): Refusal {
  if (error instanceof Refusal) return error;
  if (signal.aborted) return new Refusal("The call was interrupted.", "Nothing was changed.");
  const isForeseen =
    error instanceof DelegateError
      ? !["input_error", "wait_timeout"].includes(error.type)
      : error instanceof Error && "syscall" in error;
  if (!isForeseen) throw error;
  const isWhole = error instanceof DelegateError && error.type === "landing_refused";
  return new Refusal(messageOf(error), isWhole ? "" : "Fix that, and call again.");
}

export async function review(
  operation: Operation,
  options: Options,
  caller: Caller,
  warnings: string[] = [],
): Promise<Reply> {
  checkCombination(options);
  const named = namedJobs(options, `--${operation}`);
  let dirs = named;
  const signal = interruptionOf(caller);
  const deadline = operation === "accept" ? deadlineOf(options.wait_timeout_seconds, signal) : signal;
  const act = async (jobs: Some<Job>): Promise<Landed | null> => {
    if (operation === "reject") return reject(jobs).then(() => null);
    if (operation === "undo") return undo(jobs);
    if (!options.branch && !options.pr) return accept(jobs, options, signal, deadline);
    return (await import("../../review/decide/accept-on-branch.ts")).acceptOnBranch(jobs, options, deadline);
  };
  try {
    for (const dir of named) await recoverIfLost(dir);
    const meant = await jobsMeant(asRebased(named, options, warnings), operation, options);
    dirs = meant.dirs;
    for (const dir of dirs) await recoverThread(dir);
    const landed = await exclusively(dirs, act, deadline);
    await reviewChildren(named, dirs, operation);
    const saved = operation === "undo" ? [] : savedWith(withRelatives(dirs));
    const left = landed && leftBehind(landed, options);
    const failure = landed?.failure;
    return judged({
      ok: !failure,
      ...(failure && { error_type: failure.type, error_message: failure.message, failed_step: failure.step }),
      jobs: dirs.map(entryOf),
      conflicts: [],
      ...(landed && landedFields(landed, options)),
      ...left?.fields,
      saved: unlessEmpty(saved),
      warnings: unlessEmpty([
        ...warnings,
        ...meant.warnings,
        ...untouched(dirs),
        ...(landed?.warnings ?? []),
        ...(left?.warnings ?? []),
        ...saved.map(describeSaved),
      ]),
      next: unlessEmpty([commandsOf(left?.next), landed?.push, commandsOf(landed?.next)].flatMap((some) => some ?? [])),
    });
  } catch (error) {
    const { type, message, details } = asRefusal(error, signal);
    return judged({
      ok: false,
      error_type: type,
      error_message: message,
      failed_step: error instanceof StepFailed ? error.step : undefined,
      jobs: dirs.map(entryOf),
      ...listOf("conflicts", details.conflicts ?? [], options),
      hunks: details.hunks,
      verification: details.verification && briefly(details.verification),
      unsaved: details.unsaved,
      next: commandsOf(details.next),
    });
  }
}

export async function verifyAgain(options: Waiting & Checks, caller: Caller): Promise<Reply> {
  const dir = namedJob(options, "--reverify");
  const interruption = interruptionOf(caller);
  const deadline = deadlineOf(options.wait_timeout_seconds, interruption);
  await recoverThread(dir);
  await reverify(dir, options, deadline).catch((error: unknown) => {
    throw deadline.aborted && !interruption.aborted ? deadline.reason : error;
  });
  // No supervisor follows, and this workspace may have got its dependencies back.
  await dropOldCopies(dir.store);
  return judged(await describeStanding(dir, options.full));
}
