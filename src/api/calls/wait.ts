import { readNotes } from "../../landing/notes.ts";
import { attempt } from "../../process/attempt.ts";
import { liveView, type View } from "../../review/view/view.ts";
import { findingsFrom } from "../../run/outcome/findings.ts";
import { scheduler } from "../../schedule/scheduler.ts";
import { firstToEnd, untilEnded, within } from "../../schedule/wait.ts";
import { refuse } from "../../schema/errors.ts";
import { Outcome } from "../../schema/outcome.ts";
import { isReader } from "../../store/family.ts";
import { ignoring, tryReadRecord } from "../../store/files.ts";
import { READ_ONLY, whileAwaited } from "../../store/host-marks.ts";
import { isCollected, markCollected } from "../../store/indexes/collected.ts";
import { timelines } from "../../store/indexes/indexes.ts";
import { jobName } from "../../store/job-name.ts";
import type { ControlWord } from "../../store/locks/holder.ts";
import type { JobDir } from "../../store/paths.ts";
import { type Caller, done, EXIT, judged, namedJob, namedJobs, type Reply } from "../call.ts";
import type { Waiting } from "../inputs.ts";
import { viewAmongOthers, viewOf } from "./status.ts";

const IDLE_AFTER_MS = 150;

/** A wait that returns a job's outcome has collected it. */
async function handOut(dir: JobDir, options: Waiting, describe = viewAmongOthers): Promise<View> {
  const view = await describe(dir, options.full);
  if (view.ok !== null) ignoring(READ_ONLY, () => markCollected(dir));
  return view;
}

/** Code is slow on its first run. This runs most of what `handOut` will, and changes nothing. */
function warmUp(dir: JobDir | undefined): void {
  const record = dir && tryReadRecord(dir);
  if (!record) return;
  Outcome.safeParse(record);
  liveView(record, dir.path, {}, [jobName(dir)]);
  readNotes(dir);
  isReader({ dir, record });
  findingsFrom("low", null, null);
  isCollected(dir);
  timelines.uncollected(dir.store, record.source.root);
}

function waiting<T>(
  dirs: JobDir[],
  options: Waiting,
  caller: Caller,
  waits: (signal: AbortSignal) => Promise<T>,
): Promise<T | null> {
  caller.onWaiting?.(dirs);
  const idle = setTimeout(() => attempt(() => warmUp(dirs[0])), IDLE_AFTER_MS);
  return within({ seconds: options.wait_timeout_seconds, signal: caller.signal }, waits).finally(() =>
    clearTimeout(idle),
  );
}

function timedOut(options: Waiting, body: object): Reply {
  const message = `The wait ended after ${options.wait_timeout_seconds ?? 0} seconds. The work goes on; wait again.`;
  return { exitCode: EXIT.waitTimeout, body: { ...body, error_type: "wait_timeout", error_message: message } };
}

export async function waitFor(dir: JobDir, options: Waiting, caller: Caller): Promise<Reply> {
  const view = await whileAwaited([dir], async () => {
    await waiting([dir], options, caller, (signal) => untilEnded(dir, signal));
    return caller.signal?.aborted ? viewOf(dir, options.full) : handOut(dir, options, viewOf);
  });
  return view.ok === null ? timedOut(options, view) : judged(view);
}

/** Waits for the jobs that `waits` gives, and hands those out. */
function waitForSome(
  dirs: JobDir[],
  options: Waiting,
  caller: Caller,
  waits: (signal: AbortSignal) => Promise<JobDir[]>,
  replyTo: (views: View[]) => Reply,
): Promise<Reply> {
  return whileAwaited(dirs, async () => {
    const ended = await waiting(dirs, options, caller, waits);
    if (ended) return replyTo(await Promise.all(ended.map((dir) => handOut(dir, options))));
    const jobs = await Promise.all(dirs.map((dir) => viewAmongOthers(dir, options.full)));
    const pending = jobs.filter((job) => job.ok === null).map((job) => job.job_path);
    return timedOut(options, { ok: false, jobs, pending });
  });
}

export function wait(options: Waiting & { any?: boolean; all?: boolean }, caller: Caller): Promise<Reply> {
  const { any, all = !any && (options.job_path?.length ?? 0) > 1 } = options;
  if (any && all) refuse("--any and --all cannot be used together.", "Give one of them.");
  if (any) return waitAny(options, caller);
  return all ? waitAll(options, caller) : waitFor(namedJob(options, "--wait"), options, caller);
}

function waitAny(options: Waiting, caller: Caller): Promise<Reply> {
  const dirs = namedJobs(options, "--wait-any");
  let pending: string[] = [];
  const first = async (signal: AbortSignal): Promise<JobDir[]> => {
    const ended = await firstToEnd(dirs, signal);
    pending = dirs.filter((dir) => dir !== ended).map((dir) => dir.path);
    return [ended];
  };
  return waitForSome(dirs, options, caller, first, ([view]) => judged({ ...(view as View), pending }));
}

function waitAll(options: Waiting, caller: Caller): Promise<Reply> {
  const dirs = namedJobs(options, "--wait-all");
  // Waiting in turn ends at the same moment, and needs one descriptor however many jobs there are.
  const inTurn = async (signal: AbortSignal): Promise<JobDir[]> => {
    for (const dir of dirs) await untilEnded(dir, signal);
    return dirs;
  };
  return waitForSome(dirs, options, caller, inTurn, (jobs) => judged({ ok: jobs.every((job) => job.ok), jobs }));
}

export function stop(word: ControlWord, options: Waiting, caller: Caller): Promise<Reply> {
  const dirs = namedJobs(options, `--${word}`);
  const stopAll = (signal: AbortSignal) => Promise.all(dirs.map((dir) => scheduler.stop(dir, word, signal)));
  return waitForSome(dirs, options, caller, stopAll, (jobs) =>
    done(jobs.length > 1 ? { ok: true, jobs } : (jobs[0] ?? null)),
  );
}
