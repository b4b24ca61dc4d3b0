// A landing that failed its checks, its commit, its push or its pull request keeps its task before the user.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { attempt } from "../process/attempt.ts";
import { optionalString, string } from "../schema/fields.ts";
import { FORMAT } from "../schema/job.ts";
import { digest } from "./digest.ts";
import { makeFolder, namesIn, removeFile, tryReadJson, writeJson } from "./files.ts";
import { type Job, loadJobs } from "./jobs.ts";
import { cacheDir, type JobDir } from "./paths.ts";

const LandingFailure = z.object({
  job_id: string,
  /** `source`: the checks fail without the patch too. */
  step: z.enum(["checks", "source", "commit", "push", "pull_request"]),
  message: string,
  /** Where the landing was to go. Absent: the checkout. */
  branch: optionalString,
  pr: z.optional(z.boolean()),
  /** What the patch was checked on: the branch, or HEAD while that had no commit. */
  onto: optionalString,
  /** The end of the failing check's output. */
  output: optionalString,
});
export type LandingFailure = z.infer<typeof LandingFailure>;

/** Whether the commits are on the branch. Otherwise, nothing has landed. */
export function isCommitted({ step }: LandingFailure): boolean {
  return step === "push" || step === "pull_request";
}

/** One folder has them all, since an accepted job is in no index of open work. */
export function landingFailuresDir(store: string): string {
  return cacheDir(store, "landing-failures");
}

function pathOf({ store, id }: JobDir): string {
  return join(landingFailuresDir(store), `${digest(id)}.json`);
}

/** The landing's own reply says it all, so a store that cannot be written only goes without. */
export function recordLandingFailure(dir: JobDir, failure: Omit<LandingFailure, "job_id">): void {
  attempt(() => {
    makeFolder(landingFailuresDir(dir.store));
    writeJson(pathOf(dir), { format: FORMAT, job_id: dir.id, ...failure }, { durable: false });
  });
}

export function forgetLandingFailure(dir: JobDir): void {
  attempt(() => removeFile(pathOf(dir)));
}

/** How the job's last landing failed, until the job is decided on or is landed again. */
export function landingFailureOf({ dir, record }: Job): LandingFailure | undefined {
  const failure = existsSync(pathOf(dir)) ? tryReadJson(pathOf(dir), LandingFailure) : null;
  return failure && record.review === (isCommitted(failure) ? "accepted" : "pending") ? failure : undefined;
}

/** The accepted jobs whose push or pull request failed. */
export function unpublishedJobs(store: string): Job[] {
  const folder = landingFailuresDir(store);
  const failures = namesIn(folder).flatMap((name) => tryReadJson(join(folder, name), LandingFailure) ?? []);
  const ids = failures.filter(isCommitted).map((failure) => failure.job_id);
  return [...loadJobs(store, ids)].filter(landingFailureOf);
}
