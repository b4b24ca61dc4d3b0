// A task as people see it: one row, in one of four groups.
import * as z from "zod/mini";
import type { JobErrorType } from "../../schema/errors.ts";
import { hasEnded, type JobRecord } from "../../schema/job.ts";
import { type Finding, type Outcome, SEVERITIES } from "../../schema/outcome.ts";
import { clip, titleOf } from "../../schema/text.ts";
import type { Verdict } from "../../schema/verification.ts";
import { tryReadJson, tryReadOutcome } from "../../store/files.ts";
import type { Task } from "../../store/indexes/tasks.ts";
import type { Job } from "../../store/jobs.ts";
import { summarizeChanges } from "../../workspace/snapshots/patch.ts";
import { type Attention, attentionOf, findingsOf } from "../view/attention.ts";
import { type Ended, endedParts, failureOfAll, type Plan, type Standing, stepThatNeedsYou } from "./standing.ts";

/** The most pressing first. */
export const GROUPS = ["needs_you", "look", "ready", "running"] as const;
export type Group = (typeof GROUPS)[number];

type Reason = Attention | "failure" | "conflict" | "landing_failed" | "findings" | "open_risks";

const NEEDS_YOU: Reason[] = ["question", "failure", "conflict", "landing_failed"];
const TEXT_LENGTH = 300;
const QUESTION_LENGTH = 2000;
const MOST_LISTED = 3;
const MOST_PATHS = 20;

export interface Cost {
  /** Of the jobs whose cost is known; null where none is. */
  total_cost_usd: number | null;
  jobs_of_unknown_cost?: number;
}

/** One job of a task. An attempt or a step names its round in `part_of`. */
interface HistoryEntry
  extends Pick<JobRecord, "job_id" | "title" | "role" | "state" | "review" | "created_at" | "part_of"> {
  action: "resume" | "fork" | "retry" | null;
  ok: boolean | null;
  verdict: Verdict | null;
  total_cost_usd: number | null;
}

export interface TaskRow extends Cost {
  task_id: string;
  group: Group;
  title: string;
  name?: string;
  /** The round to act on. */
  job_id: string;
  job_path: string;
  source_root: string;
  state: JobRecord["state"];
  ok: boolean | null;
  verdict: Verdict | null;
  diff_summary: string | null;
  rounds: number;
  updated_at: string;
  /** For a plan. Steps that are live or were reviewed are in `total` alone. */
  steps?: { total: number; ok: number; not_ok: number };
  /** The step that needs the user. `job_id` is then its round. */
  step_title?: string;
  /** Why the task is in `needs_you` or `look`. */
  attention?: Reason[];
  question?: string;
  error_type?: JobErrorType;
  error_message?: string;
  conflicts?: string[];
  /** Why the last landing failed its checks, its commit, its push or its pull request. */
  landing_error?: string;
  /** The branch on which a landing of the task met a conflict. */
  branch?: string;
  /** The unlanded work that this task starts on, by the `job_id` of its row. Accepting the task lands that too. */
  builds_on?: string[];
  findings?: Finding[];
  open_risks?: string[];
  /** The answer of a task that changed nothing, or the words of a worker that asks for a review. */
  summary?: string;
  phase?: JobRecord["phase"];
  waiting_for?: string;
  history?: HistoryEntry[];
  next: string[];
}

/** One field of request.json: a listing should not pay for loading the whole shape. */
const Asked = z.object({ goal: z.string() });

/** Where the first job was pruned, the goal that its rounds inherited stands in for its title. */
export function firstTitle({ dir, record }: Job): string {
  const goal = record.lineage && tryReadJson(dir.request, Asked)?.goal;
  return goal ? titleOf(goal) : record.title;
}

export function sumOf(costs: Cost[]): Cost {
  const known = costs.flatMap(({ total_cost_usd: cost }) => cost ?? []);
  return {
    total_cost_usd: known.length > 0 ? Number(known.reduce((sum, cost) => sum + cost).toFixed(8)) : null,
    jobs_of_unknown_cost: costs.reduce((sum, cost) => sum + (cost.jobs_of_unknown_cost ?? 0), 0) || undefined,
  };
}

function outcomeOf(job: Job, standing: Standing): Outcome | null {
  const known = endedParts(standing).find((part) => part.job.dir.id === job.dir.id);
  if (known) return known.job.outcome;
  return hasEnded(job.record) ? tryReadOutcome(job.dir) : null;
}

/** A job that never reached a model, such as an edit by hand, has no cost, and that is not an unknown one. */
function costOf({ record }: Job, outcome: Outcome | null): Cost {
  const cost = outcome ? outcome.total_cost_usd : (record.cost_so_far_usd ?? null);
  const usedAModel = Boolean(outcome?.tool_calls) || Object.keys(outcome?.model_usage ?? {}).length > 0;
  return { total_cost_usd: cost, jobs_of_unknown_cost: Number(cost === null && usedAModel) };
}

export function updatedAt({ jobs }: Task): string {
  return (
    jobs
      .map(({ record }) => record.finished_at ?? record.created_at)
      .sort()
      .at(-1) ?? ""
  );
}

function firstFew<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list.slice(0, MOST_LISTED) : undefined;
}

/** `others` adds the findings and risks of the other steps of a plan. */
function endedFields({ job, work, reviews, moved, conflict, landingFailure }: Ended, others: Ended[] = []) {
  const { ok, state, question, error_type: type, error_message: message } = job.outcome;
  const outcomes = [
    ...reviews.toReversed(),
    work,
    moved,
    ...others.flatMap((step) => [...step.reviews, step.work, step.moved]),
  ].flatMap((round) => round?.outcome ?? []);
  const findings = outcomes.flatMap(findingsOf);
  const risks = [...new Set(outcomes.flatMap((outcome) => outcome.open_risks))];
  const marks = outcomes.flatMap((outcome) => attentionOf(outcome) ?? []);
  const applies: [Reason, unknown][] = [
    ["question", question],
    ["failure", !ok && !(question && type === "worker_reported")],
    ["conflict", conflict],
    ["landing_failed", landingFailure],
    ["needs_review", marks.includes("needs_review")],
    [marks.includes("high_finding") ? "high_finding" : "findings", findings.length],
    ["open_risks", risks.length],
  ];
  const attention = applies.flatMap(([reason, holds]) => (holds ? [reason] : []));
  const group: Group = attention.some((one) => NEEDS_YOU.includes(one)) ? "needs_you" : attention[0] ? "look" : "ready";
  const hasPatch = Boolean(work.outcome.changed_files?.length);
  const speaker =
    outcomes.find(({ completion }) => completion?.status === "needs_review") ?? (!hasPatch && ok && job.outcome);
  const summary = speaker && (speaker.summary ?? speaker.result);
  const rankOf = ({ severity }: Finding): number => SEVERITIES.indexOf(severity);
  return {
    group,
    state,
    ok,
    verdict: work.outcome.verification.verdict,
    diff_summary: hasPatch ? work.outcome.diff_summary : null,
    attention: attention.length > 0 ? attention : undefined,
    question: question && clip(question, QUESTION_LENGTH),
    error_type: type ?? undefined,
    error_message: message ? clip(message, TEXT_LENGTH) : undefined,
    conflicts: conflict?.paths.slice(0, MOST_PATHS),
    landing_error: landingFailure && clip(landingFailure.message, TEXT_LENGTH),
    findings: firstFew(findings.toSorted((a, b) => rankOf(a) - rankOf(b)))?.map((finding) => ({
      ...finding,
      issue: clip(finding.issue, TEXT_LENGTH),
    })),
    open_risks: firstFew(risks)?.map((risk) => clip(risk, TEXT_LENGTH)),
    summary: summary ? clip(summary, TEXT_LENGTH) : undefined,
  };
}

function runningFields({ state, phase, waiting_for: waitingFor }: JobRecord) {
  const unknown = { ok: null, verdict: null, diff_summary: null };
  return { group: "running" as const, state, ...unknown, phase, waiting_for: waitingFor ?? undefined };
}

/** A plan shows the step that needs the user or, with none, its last one. The size is that of all its steps. */
function planFields(plan: Plan) {
  const { task, steps, live } = plan;
  const pressing = stepThatNeedsYou(plan);
  const shown = pressing ?? (live ? undefined : steps.at(-1));
  const ok = steps.filter(({ job }) => job.outcome.ok).length;
  const counts = { total: task.steps?.length ?? 0, ok, not_ok: steps.length - ok };
  if (!shown) return { ...runningFields((live ?? plan.job).record), steps: counts };
  const changes = steps.flatMap(({ work }) => work.outcome.workspace_changes ?? []);
  const { dir } = pressing?.job ?? plan.job;
  const failure = failureOfAll(plan);
  return {
    ...endedFields(
      failure ? { ...shown, job: { ...plan.job, outcome: failure } } : shown,
      steps.filter((step) => step !== shown),
    ),
    job_id: dir.id,
    job_path: dir.path,
    diff_summary: changes.length > 0 ? summarizeChanges(changes) : null,
    steps: counts,
    step_title: pressing && firstTitle(pressing.task.rounds[0] ?? pressing.job),
  };
}

function fieldsOf(standing: Standing) {
  if (standing.kind === "plan") return planFields(standing);
  return standing.kind === "ended" ? endedFields(standing) : runningFields(standing.job.record);
}

/** All but the next commands, which only a row that is shown needs. */
export function rowOf(standing: Standing): Omit<TaskRow, "next"> {
  const { task, job } = standing;
  const { group, ...fields } = fieldsOf(standing);
  // The cost of a parent job is that of its children.
  const paid = task.jobs.filter(({ record }) => !record.composite);
  return {
    task_id: task.id,
    group,
    title: firstTitle(task.rounds[0] ?? job),
    name: task.rounds.findLast(({ record }) => record.name)?.record.name,
    job_id: job.dir.id,
    job_path: job.dir.path,
    source_root: job.record.source.root,
    ...fields,
    ...sumOf(paid.map((each) => costOf(each, outcomeOf(each, standing)))),
    rounds: task.rounds.length,
    updated_at: updatedAt(task),
  };
}

/** Every job of the task, oldest first. */
export function historyOf(standing: Standing): HistoryEntry[] {
  const { jobs, rounds } = standing.task;
  return jobs.map((job) => {
    const { job_id, title, role, state, review, created_at, part_of, lineage } = job.record;
    const outcome = outcomeOf(job, standing);
    return {
      ...{ job_id, title, role, state, review, created_at },
      part_of: rounds.includes(job) ? null : part_of,
      action: lineage?.action ?? null,
      ok: outcome?.ok ?? null,
      verdict: outcome?.verification.verdict ?? null,
      total_cost_usd: costOf(job, outcome).total_cost_usd,
    };
  });
}
