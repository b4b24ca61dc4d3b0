import { refuse } from "../schema/errors.ts";
import { flagName } from "../schema/flag.ts";
import type { JobOptions } from "../schema/job-options.ts";
import type { Secrets } from "../schema/request.ts";
import { readRecord } from "../store/files.ts";
import { findJob } from "../store/find.ts";
import { withMutex } from "../store/mutex.ts";
import { type JobDir, storeRoot } from "../store/paths.ts";
import { mendLanding } from "./landing/unfinished.ts";
import { launchJob } from "./launch.ts";
import { type Draft, draftFromParent } from "./lineage.ts";
import { withVariables } from "./request/inherit.ts";
import { preflight } from "./request/preflight.ts";
import { onlyOne, readAsk, readPrompt } from "./request/read-ask.ts";
import { resolveRequest } from "./request/resolve.ts";
import { chooseSession, namesSession } from "./session.ts";
import { latestOfThread, withThread } from "./thread.ts";

const ACTIONS = { resume_job: "resume", fork_job: "fork", retry_job: "retry" } as const;

async function admit(store: string, options: JobOptions, draft: Draft, secrets: Secrets): Promise<JobDir> {
  await mendLanding(store, draft.request.source.root);
  await preflight(draft.request, secrets, store, process.env);
  if (!namesSession(options, draft.request)) return launchJob(store, draft, secrets);
  // Choosing a session and publishing the job that uses it are one step, so that two callers never get the same one.
  return withMutex(store, "sessions", async () => {
    const session = await chooseSession(store, options, draft.request);
    return launchJob(store, { ...draft, request: { ...draft.request, session } }, secrets);
  });
}

/**
 * Checks a request and starts its job. Returns once the job is on disk and its lock is held.
 * `amend` has the last word on a job that follows another, inside the mutex of that one's thread.
 */
export async function submit(options: JobOptions, amend = (draft: Draft): Draft => draft): Promise<JobDir> {
  const { env } = process;
  const store = storeRoot(options.artifacts_root, env);
  const lineageFlag = onlyOne(options, "resume_job", "fork_job", "retry_job");
  onlyOne(options, "session_id", "resume_session_id", "resume_job");
  onlyOne(options, "resume_session_id", "fork_job", "retry_job");
  const { ask, secrets } = await readAsk(options);
  const delta = (await readPrompt(options, "delta_prompt", "delta_prompt_file")) ?? null;

  if (!lineageFlag) {
    if (delta !== null)
      refuse("--delta-prompt needs a job to follow.", "Add --resume-job, --fork-job or --retry-job, or use --prompt.");
    return admit(store, options, { request: await resolveRequest(withVariables(ask, env), env), carried: {} }, secrets);
  }
  if (options.session_routing === "auto")
    refuse(`${flagName(lineageFlag)} decides the session by itself.`, "Leave --session-routing auto out.");
  const action = ACTIONS[lineageFlag];
  const named = findJob(store, options[lineageFlag] ?? "");
  const record = readRecord(named);
  return withThread(named.store, record.thread_id, async () => {
    // The session and the files have moved on with the thread, so a resume follows its latest job.
    const parent = action === "resume" ? latestOfThread(named, record) : named;
    const draft = await draftFromParent(action, parent, ask, delta, env);
    if (parent.id !== named.id) {
      draft.request.warnings.push(
        `Job ${named.id} was resumed before, so this follows job ${parent.id}, its latest round.`,
      );
    }
    return admit(named.store, options, amend(draft), secrets);
  });
}
