// What a caller is told, and offered, when patches do not land.
import { roundsOf } from "../request/thread/thread.ts";
import { choicesOf, Request } from "../schema/request.ts";
import { shellQuote, someOf } from "../schema/text.ts";
import type { Verification } from "../schema/verification.ts";
import type { Workspace } from "../schema/workspace.ts";
import { rebaseCommand, recordConflict } from "../store/conflict.ts";
import { readJson, readOutcome } from "../store/files.ts";
import { jobName } from "../store/job-name.ts";
import type { Job } from "../store/jobs.ts";
import { type LandingFailure, recordLandingFailure } from "../store/landing-failure.ts";
import type { JobDir } from "../store/paths.ts";
import { type Hunk, hunkOf, labelOf, MOST_HUNKS, mergeWithMarkers, type Sides } from "../workspace/given/conflicts.ts";
import type { Conflict } from "../workspace/merge/steps.ts";
import { jobFlags, Refusal } from "./refusal.ts";
import { endOf } from "./rounds.ts";

/** The inputs of a retry that makes the patch again. Feedback would not do: a resumed worker never sees the source as it is now. */
export function redoInputs(dir: JobDir): { delta_prompt: string; workspace_mode?: "auto" } {
  // A runtime's own reading tool may be held to the workspace.
  const told = `The earlier patch no longer fits. Read it with cat ${shellQuote(dir.patch)} and make its change on the files as they are now.`;
  // A worktree is refused on a source with uncommitted changes.
  const isWorktree = choicesOf(readJson(dir.request, Request)).workspaceMode === "worktree";
  return { delta_prompt: told, workspace_mode: isWorktree ? "auto" : undefined };
}

function redo({ dir }: Job): string {
  const { delta_prompt: told, workspace_mode: mode } = redoInputs(dir);
  return `--retry-job ${jobName(dir)}${mode ? ` --workspace-mode ${mode}` : ""} --delta-prompt ${shellQuote(told)}`;
}

/** The merge that failed. `workspace` is the landing's own, and reads all three trees. */
interface FailedMerge extends Omit<Sides, "label"> {
  workspace: Workspace;
  /** Where the landing was to go. Absent: the checkout. */
  branch?: string;
}

export async function hunksOf({ dir }: Job, { workspace, base, end, onto }: FailedMerge): Promise<Hunk[]> {
  const { tree, unmerged } = await mergeWithMarkers(workspace, { base, end, onto, label: labelOf(dir.id) });
  return Promise.all(unmerged.slice(0, MOST_HUNKS).map((file) => hunkOf(workspace, tree, file)));
}

/** Also records the conflict with the job. `merged` are the jobs of the same call that went in before this one. */
export async function doesNotMerge(job: Job, merged: Job[], { paths }: Conflict, merge: FailedMerge): Promise<Refusal> {
  const { branch } = merge;
  const rebased = roundsOf(job).findLast(({ record }) => record.review === "pending" && record.trees?.rebased);
  if (rebased && rebased.record.trees?.rebased?.at !== job.record.trees?.rebased?.at && endOf(rebased) > endOf(job)) {
    const facts = `Job ${job.dir.id} conflicts in ${someOf(paths)}, and was rebased since. Nothing was changed.`;
    const where = branch === undefined || branch === "HEAD" ? "" : ` --branch ${shellQuote(branch)}`;
    const next = [`accept ${[...merged, rebased].map(({ dir }) => jobName(dir)).join(" ")}${where}`];
    return new Refusal(facts, `Land its latest round, job ${rebased.dir.id}.`, { conflicts: paths, next });
  }
  const hunks = await hunksOf(job, merge);
  recordConflict(job.dir, { paths, after: merged.map(({ dir }) => dir.id), branch, hunks });
  const target = branch === undefined ? "the source" : branch === "HEAD" ? branch : `the branch ${branch}`;
  const isAlone = merged.length === 0;
  const landFirst =
    branch === undefined
      ? `--accept ${jobFlags(merged)}`
      : `accept ${merged.map(({ dir }) => jobName(dir)).join(" ")} --branch ${shellQuote(branch)}`;
  // A retry starts from the checkout, which a branch's commits are not in.
  const byWorker = branch === undefined ? [redo(job)] : [];
  return new Refusal(
    `Job ${job.dir.id} conflicts with ${target}${isAlone ? "" : " and the jobs before it"} in ${someOf(paths)}. Nothing was changed.`,
    `${isAlone ? "Resolve" : "Land those first. Then resolve"} it by hand, with no model${byWorker.length > 0 ? ", or have it redone" : ""}.`,
    {
      conflicts: paths,
      hunks,
      next: [...(isAlone ? [] : [landFirst]), ...byWorker, rebaseCommand(job.dir, branch)],
    },
  );
}

/** So that the inbox does not go on calling the job ready. */
export function recordFailedChecks(
  { dir }: Job,
  message: string,
  { runs }: Verification,
  more: Partial<Pick<LandingFailure, "step" | "branch" | "pr" | "onto">>,
): void {
  const output = runs.find((run) => run.exit_code !== 0 && run.on !== "base")?.output_tail;
  recordLandingFailure(dir, { step: "checks", message, output, ...more });
}

export function failsWithPatches(jobs: Job[], verification: Verification): Refusal {
  const [only, another] = jobs;
  if (only && !another) {
    const facts = `The patch fails the check on the source as it is now. ${verification.reason ?? ""}`.trim();
    const hint = `Nothing was changed. Have it redone, or move it there with \`${rebaseCommand(only.dir)}\` and fix it by hand.`;
    return new Refusal(facts, hint, { verification, next: jobs.map(redo) });
  }
  return new Refusal(
    `The patches fail their checks together on the source as it is now. ${verification.reason ?? ""}`.trim(),
    "Nothing was changed. Land one, and have the next redone on top of it.",
    { verification, next: [`--accept ${jobFlags(jobs.slice(0, 1))}`, ...jobs.slice(1, 2).map(redo)] },
  );
}

/** The checks fail without the patches too. `unchecked` is the call that lands them anyway. */
export function failsWithoutPatches(jobs: Job[], verification: Verification, unchecked: string): Refusal {
  // If the checks failed before a job that fixed them, that fix most likely has to be redone.
  const fixes = jobs.filter(({ dir }) => readOutcome(dir).verification.verdict === "fixed").slice(0, 1);
  return new Refusal(
    `The checks fail on the source as it is now, both with this work and without it. ${verification.reason ?? ""}`.trim(),
    `Nothing was changed. ${fixes.length > 0 ? "Have the fix redone" : "Fix the source first"}, or land unchecked.`,
    { verification, next: [...fixes.map(redo), unchecked] },
  );
}

/** `again` is the same call without `--commit`. */
export function cannotWrite({ kind, paths }: Conflict, again: string, isCommit: boolean): Refusal {
  const names = someOf(paths);
  if (kind === "uncommitted") {
    return new Refusal(
      `--commit would take along your uncommitted edits in ${names}. Nothing was changed.`,
      "Commit them first, or land without --commit.",
      { conflicts: paths, next: [again] },
    );
  }
  const details = { conflicts: paths, next: [isCommit ? `${again} --commit` : again] };
  return kind === "edited"
    ? new Refusal(`${names} changed during the landing. Nothing was changed.`, "Accept again.", details)
    : new Refusal(`The patch needs the place of ${names}. Nothing was changed.`, "Move that away first.", details);
}
