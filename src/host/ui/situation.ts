// Where a job stands in its task, and what is in its way.
import { stripVTControlCharacters } from "node:util";
import { readNotes } from "../../landing/notes.ts";
import { whyNotReviewable } from "../../review/decide/exclusive.ts";
import { addConflicts, hunksNow, intendedBranch } from "../../review/tasks/conflicts.ts";
import { firstTitle } from "../../review/tasks/row.ts";
import { type Ended, standingOf } from "../../review/tasks/standing.ts";
import { findingsOf } from "../../review/view/attention.ts";
import { nextCommands } from "../../review/view/describe.ts";
import type { Outcome } from "../../schema/outcome.ts";
import { conflictOf, rebaseCommand } from "../../store/conflict.ts";
import { isReader } from "../../store/family.ts";
import { type Task, tasksOf } from "../../store/indexes/tasks.ts";
import type { Job } from "../../store/jobs.ts";
import { landingFailureOf } from "../../store/landing-failure.ts";
import { pendingRebase } from "../../workspace/given/pending-rebase.ts";
import type { Conflict, FailedLanding, PageRow, Situation } from "./api.ts";
import { offersOf } from "./offers.ts";
import { markReplaced, pageRows } from "./page-row.ts";
import { commandsFor, inPageWords } from "./wording.ts";

/** A step of a plan is a task of its own here. A batch has none. */
export function taskAround(job: Job): { task?: Task; plan?: Task } {
  const [task] = tasksOf(job.dir.store, [job], new Set());
  const step = task?.steps?.find(({ jobs }) => jobs.some(({ dir }) => dir.id === job.dir.id));
  return step ? { task: step, plan: task } : { task };
}

/** The task's standing, if this job is its unreviewed result. */
async function asResult({ dir }: Job, row: PageRow, task: Task | undefined): Promise<Ended | undefined> {
  if (!task || task.steps || row.review !== "pending") return undefined;
  const standing = standingOf(task, new Set([dir.id]));
  if (standing?.kind !== "ended" || standing.work.dir.id !== dir.id) return undefined;
  await addConflicts([standing]);
  return standing;
}

async function conflictNow(job: Job, result: Ended | undefined): Promise<Conflict | undefined> {
  const met = conflictOf(job);
  const { workspace } = job.record;
  const resolving = result && pendingRebase(workspace) ? workspace?.cwd : undefined;
  const conflict = result ? result.conflict : met;
  if (!conflict && !resolving) return undefined;
  // The checkout may have changed again since a landing met the conflict.
  const now = result && (await hunksNow(result));
  return {
    paths: conflict?.paths ?? [],
    hunks: now?.length ? now : (met?.hunks ?? []),
    branch: met?.branch,
    commands: (conflict?.next ?? [rebaseCommand(job.dir)]).map((words) => `claude-delegate ${words}`),
    workspace: resolving,
  };
}

function failedLanding(job: Job): FailedLanding | undefined {
  const failure = landingFailureOf(job);
  if (!failure) return undefined;
  const { message, output = "", branch } = failure;
  const shown = { message: inPageWords(message), output: stripVTControlCharacters(output) };
  return { ...failure, ...shown, commands: commandsFor(message, job, branch) };
}

/** `members` are the job's children, or the latest round of each step of a plan. */
export async function situationOf(
  job: Job,
  { task, plan }: ReturnType<typeof taskAround>,
  row: PageRow,
  outcome: Outcome | null,
  members: PageRow[],
): Promise<Situation> {
  const { dir, record } = job;
  const result = outcome ? await asResult(job, row, task) : undefined;
  const { landing, branches } = readNotes(dir);
  const landings = row.review === "accepted" ? [...(landing ? [{ at: landing.at }] : []), ...branches] : [];
  const obstacle = outcome && !row.superseded_by ? whyNotReviewable(job)?.facts : undefined;
  const hasPatch =
    record.parts_are === "jobs"
      ? members.some(({ ok }) => ok)
      : Boolean(outcome?.changed_files?.length) && !isReader(job);
  const outcomes = [...(result?.reviews.map((review) => review.outcome) ?? []), ...(outcome ? [outcome] : [])];
  const next = row.superseded_by ? [] : await nextCommands(dir, { ...record, review: row.review }, outcome);
  const isLatest = !task?.rounds.slice(0, -1).some((round) => round.dir.id === dir.id);
  const facts = { hasPatch, isBlocked: obstacle !== undefined, isLanded: landings.length > 0, isLatest, next };
  // Only the round that stands for the task is worth mending.
  const isOpen = !row.superseded_by && obstacle === undefined;
  const conflict = isOpen ? await conflictNow(job, result) : undefined;
  const failure = isOpen && !conflict ? failedLanding(job) : undefined;
  return {
    task: {
      title: firstTitle(task?.rounds[0] ?? job),
      rounds: (await pageRows(task?.rounds.map((round) => round.dir) ?? [])).map(markReplaced(task)),
      plan_id: plan?.rounds.at(-1)?.dir.id,
    },
    offers: offersOf(job, row, facts),
    has_patch: hasPatch,
    obstacle,
    question: outcome?.question,
    findings: outcomes.flatMap(findingsOf),
    conflict,
    landing_failure: failure,
    branch: failure?.branch ?? (result && intendedBranch(result)) ?? branches.at(-1)?.branch,
    landings,
    next,
  };
}
