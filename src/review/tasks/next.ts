import { callsToMend, flagToGoOn } from "../../schedule/parent/entry.ts";
import { shellQuote } from "../../schema/text.ts";
import { rebaseCommand } from "../../store/conflict.ts";
import { jobName } from "../../store/job-name.ts";
import type { Job } from "../../store/jobs.ts";
import { isCommitted, type LandingFailure } from "../../store/landing-failure.ts";
import { nextCommands } from "../view/describe.ts";
import { intendedBranch } from "./conflicts.ts";
import { type Ended, endedParts, failureOfAll, type Plan, type Standing, stepThatNeedsYou } from "./standing.ts";

function call(flag: string, { dir }: Job): string {
  return `claude-delegate --${flag} --job ${jobName(dir)}`;
}

/** The branch that a task's last landing was meant for, if any. */
export function branchOf(standing: Standing): string | undefined {
  return endedParts(standing).map(intendedBranch).find(Boolean);
}

/** The jobs of other tasks whose patches this one starts on, and which its `accept` would have to take along. */
export async function unlandedUnder(standing: Standing): Promise<string[] | undefined> {
  const dependents = endedParts(standing).filter(({ work }) => work.record.trees?.after);
  if (dependents.length === 0) return undefined;
  const { patchesUnder } = await import("../../landing/dependencies.ts");
  const own = new Set(standing.task.jobs.map(({ dir }) => dir.id));
  const ids = dependents
    .flatMap(({ work }) => patchesUnder(work))
    .flatMap(({ dir, record }) => (own.has(dir.id) || record.review === "accepted" ? [] : dir.id));
  return ids.length > 0 ? [...new Set(ids)] : undefined;
}

function acceptOn(branch: string | undefined, job: Job): string {
  return call("accept", job) + (branch === undefined ? "" : ` --branch ${shellQuote(branch)}`);
}

function accept(standing: Standing): string {
  return acceptOn(branchOf(standing), standing.job);
}

/** After a failed push, the second call leaves the work on its branch. */
function afterFailedLanding(job: Job, failure: LandingFailure): string[] {
  const { step, branch, pr, onto } = failure;
  const again = acceptOn(branch, job);
  if (isCommitted(failure)) return [`${again} --pr`, again];
  if (step === "source") return [again, `${again} --no-verify`, call("reject", job)];
  const byHand = step === "checks" ? rebaseCommand(job.dir, onto) : `open ${jobName(job.dir)}`;
  return [`claude-delegate ${byHand}`, again + (pr ? " --pr" : ""), call("reject", job)];
}

async function afterEnd(ended: Ended): Promise<string[]> {
  const { job, conflict, reviews, landingFailure } = ended;
  const { ok, question } = job.outcome;
  if (landingFailure && !conflict && !question) return afterFailedLanding(ended.work, landingFailure);
  if (conflict && ok && !question)
    return [...conflict.next.map((words) => `claude-delegate ${words}`), call("reject", job)];
  if (!ok || question) {
    // The record may still say `accepted` of work that has left the source.
    return [...(await nextCommands(job.dir, { ...job.record, review: "pending" }, job.outcome)), call("reject", job)];
  }
  const toRead = job.outcome.changed_files?.length ? [call("diff", job)] : [call("status", job)];
  const review = reviews.slice(-1).map((round) => call("status", round));
  return [...review, ...toRead, accept(ended)];
}

async function forPlan(plan: Plan): Promise<string[]> {
  const { job: run, live, steps } = plan;
  const failure = failureOfAll(plan);
  if (failure)
    return [...callsToMend(run.dir, failure).map((words) => `claude-delegate ${words}`), call("reject", run)];
  const step = stepThatNeedsYou(plan);
  if (!step) return live ? [call("wait", live)] : [call("diff", run), accept(plan)];
  const { ok, question, error_type: type } = step.job.outcome;
  const own = (await afterEnd(step)).filter((command) => command !== call("reject", step.job));
  if (live || (step.work.record.review === "accepted" && step.landingFailure)) return own;
  if (ok || question) return [...own, call("reject", run)];
  const goOn = `claude-delegate ${flagToGoOn(steps.map(({ job }) => job.outcome))} ${jobName(run.dir)}`;
  return [goOn, ...(type === "dependency_failed" ? [] : own), call("reject", run)];
}

/** The commands that move a task on. For one that has ended, they include one that takes it out of the inbox. */
export async function nextForTask(standing: Standing): Promise<string[]> {
  if (standing.kind === "plan") return forPlan(standing);
  return standing.kind === "ended" ? afterEnd(standing) : [call("wait", standing.job)];
}
