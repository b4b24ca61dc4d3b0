import { callerEnv } from "../../process/environment.ts";
import { refuseInHostSandbox } from "../../request/host-sandbox.ts";
import { overlay } from "../../request/inherit.ts";
import { onlyOne, readAsk, readPrompt } from "../../request/read-ask.ts";
import { resolveStrategy, withStrategyOf } from "../../request/strategy.ts";
import type { Draft } from "../../request/thread/lineage.ts";
import { latestOfThread } from "../../request/thread/thread.ts";
import { type MakeDraft, type Origin, submitDraft, withOrigin } from "../../schedule/admit.ts";
import { recoverThread } from "../../schedule/lost.ts";
import { refuse } from "../../schema/errors.ts";
import { flagName } from "../../schema/flag.ts";
import type { JobOptions } from "../../schema/job-options.ts";
import { type Ask, Request, type Secrets } from "../../schema/request.ts";
import { QUEUE_URL, queueUrlIn } from "../../schema/team.ts";
import { someOf } from "../../schema/text.ts";
import { readJson, readRecord } from "../../store/files.ts";
import { findJob } from "../../store/find.ts";
import { type JobDir, storeRoot } from "../../store/paths.ts";
import { type Caller, done, type Reply } from "../call.ts";
import type { Waiting } from "../inputs.ts";
import { withJobsFound } from "../invoke.ts";
import { viewOf } from "./status.ts";

const ACTIONS = { resume_job: "resume", fork_job: "fork", retry_job: "retry" } as const;

async function originOf(options: JobOptions): Promise<Origin> {
  const store = storeRoot(options.artifacts_root, callerEnv());
  const delta = (await readPrompt(options, "delta_prompt", "delta_prompt_file")) ?? null;
  const flag = onlyOne(options, "resume_job", "fork_job", "retry_job");
  if (!flag) {
    if (delta !== null)
      refuse("--delta-prompt needs a job to follow.", "Add --resume-job, --fork-job or --retry-job, or use --prompt.");
    return { store, follows: null, delta };
  }
  if (options.session_routing === "auto")
    refuse(`${flagName(flag)} decides the session by itself.`, "Leave --session-routing auto out.");
  const dir = findJob(store, options[flag] ?? "");
  await recoverThread(dir);
  const { parts_are: kind, parts, plan } = readRecord(dir);
  if (kind === "jobs" && (!plan || flag === "fork_job"))
    refuse(
      `Job ${dir.id} is a batch, which has no session or files of its own.`,
      `Name one of its jobs: ${someOf(parts)}.`,
    );
  return { store: dir.store, follows: { action: ACTIONS[flag], dir }, delta };
}

/** `ask` with its `ref` and `after` among the flags, and an id for each job that it comes after. */
async function withStartFound(ask: Ask, store: string): Promise<Ask> {
  const { id, ref, after, ...packet } = ask.packet;
  if (id !== undefined) refuse("A packet's id names a step in a --batch-file.", "For a single job, use --name.");
  const { job_path: named } = await withJobsFound({
    job_path: ask.flags.after ?? after ?? [],
    artifacts_root: store,
    cwd: ask.flags.cwd,
  });
  const dirs = named.map((name) => findJob(store, name, "--after"));
  const stranger = dirs.find((dir) => dir.store !== store);
  if (stranger) refuse(`--after ${stranger.path} is in another store.`, "Give that store with --artifacts-root.");
  const ids = [...new Set(dirs.map((dir) => dir.id))];
  return { ...ask, packet, flags: overlay(ask.flags, { ref: ask.flags.ref ?? ref, after: ids[0] ? ids : undefined }) };
}

/** A round that was made here by hand keeps the task here. */
function followsTeamJob({ follows }: Origin): boolean {
  const record = follows && readRecord(follows.dir);
  if (!record?.remote) return false;
  return follows?.action !== "resume" || readRecord(latestOfThread(follows.dir, record)).remote !== undefined;
}

function asRetried(ask: Ask, { follows }: Origin): Ask {
  if (follows?.action !== "retry" || !readRecord(follows.dir).composite) return ask;
  return withStrategyOf(readJson(follows.dir.request, Request), ask);
}

function resumesParentOrChild({ follows }: Origin): boolean {
  const record = follows?.action === "resume" && readRecord(follows.dir);
  return record && (record.composite || record.part_of !== null);
}

/**
 * Checks a request and starts its job. Returns once the job is on disk and its lock is held.
 * `amend` has the last word on a job that follows another, inside the mutex of that one's thread.
 */
async function submit(options: JobOptions, amend: (draft: Draft) => Draft): Promise<JobDir> {
  refuseInHostSandbox(callerEnv());
  onlyOne(options, "batch_file", "resume_job", "fork_job", "retry_job");
  onlyOne(options, "session_id", "resume_session_id", "resume_job");
  onlyOne(options, "resume_session_id", "fork_job", "retry_job");
  const { ask: read, secrets } = await readAsk(options);
  const origin = await originOf(options);
  const given = await withStartFound(read, origin.store);
  const isForTeam = options.queue && queueUrlIn(callerEnv());
  if (isForTeam || followsTeamJob(origin))
    return (await import("../../schedule/team/send.ts")).sendJob(origin, options, given, amend);
  if (options.label)
    refuse("--label chooses a runner of the team's queue.", `Add --queue, with ${QUEUE_URL} set, or leave it out.`);
  return submitHere(origin, options, given, amend, secrets);
}

/** Starts a job on this machine, whether its caller is here or it was claimed from the team's queue. */
export async function submitHere(
  origin: Origin,
  options: JobOptions,
  given: Ask,
  amend: (draft: Draft) => Draft,
  secrets: Secrets = {},
): Promise<JobDir> {
  if (origin.follows && readRecord(origin.follows.dir).plan)
    return (await import("../../compose/rerun-plan.ts")).rerunPlan(
      { ...origin, follows: origin.follows },
      given,
      secrets,
    );
  const ask = asRetried(given, origin);
  return withOrigin(origin, secrets, async (makeDraft) => {
    const draftOf: MakeDraft = async (one) => amend(await makeDraft(one));
    if (!options.batch_file && resolveStrategy(ask).kind === "single" && !resumesParentOrChild(origin)) {
      const { request, carried } = await draftOf(ask);
      return submitDraft(origin.store, options, { request, carried: { ...carried, ...origin.carried } }, secrets);
    }
    return (await import("../../compose/submit.ts")).submitParent(origin, options, ask, secrets, draftOf);
  });
}

/** Starts a job, and answers with its view: at once, or with `waits` once it has ended. */
export async function start(
  options: JobOptions & Waiting,
  caller: Caller,
  waits: boolean,
  amend = (draft: Draft): Draft => draft,
): Promise<Reply> {
  const dir = await submit(options, (draft) => {
    if (waits) caller.onStarting?.();
    return amend(draft);
  });
  if (!waits) return done(await viewOf(dir, options.full));
  caller.onStarted?.(dir);
  return (await import("./wait.ts")).waitFor(dir, options, caller);
}
