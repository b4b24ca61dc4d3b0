import * as z from "zod/mini";
import { boolean, number, numberOrNull, optionalString, string, stringOrNull, strings } from "./fields.ts";
import { Remote } from "./team.ts";
import { Source, TreeId, Workspace, WorkspaceMode } from "./workspace.ts";

/** The version of every JSON file in the store. */
export const FORMAT = 1;

/** A job is `queued` or `running`, and then for good in one of the ended states: `finished` exactly when it is ok. */
export const ENDED_STATES = ["finished", "failed", "cancelled", "paused"] as const;
export const JOB_STATES = ["queued", "running", ...ENDED_STATES] as const;
export const JobState = z.enum(JOB_STATES);
export type JobState = z.infer<typeof JobState>;

/** Takes a record, or anything else that has a job's state. */
export function hasEnded<T extends { state: JobState }>(job: T): job is T & { state: (typeof ENDED_STATES)[number] } {
  return job.state !== "queued" && job.state !== "running";
}

/** `unclaimed`: left for the daemon or a batch, so nobody holds the lock yet and the job is not lost. */
const WAITING_PHASES = ["unclaimed", "waiting"] as const;
const ACTIVE_PHASES = ["preparing", "setup", "working", "capturing", "verifying"] as const;

export const Lineage = z.object({ action: z.enum(["resume", "fork", "retry"]), parent_job_path: string });
export type Lineage = z.infer<typeof Lineage>;

export const ExecutionWorkspace = z.object({
  mode: WorkspaceMode,
  path: string,
  source: string,
  source_was_dirty: boolean,
});
export type ExecutionWorkspace = z.infer<typeof ExecutionWorkspace>;

/** A patch that was moved `onto` other files. `rounds` has what the rounds before that left, moved too, by job id. */
export const Rebased = z.object({
  onto: TreeId,
  at: string,
  rounds: z.record(string, TreeId),
  /** `onto` is this branch, which a landing made, so that is where the patch goes next. */
  branch: optionalString,
});

/**
 * The thread's patch leads from `base` to `end`, and this job's own part of it from `origin`. None of the three holds
 * what `--setup` made; `start`, the files as the worker found them, does.
 */
export const Trees = z.object({
  base: TreeId,
  origin: TreeId,
  start: z.nullable(TreeId),
  end: z.nullable(TreeId),
  /** The files before a given change that the checkout has already. The verdict covers it, and no later patch does. */
  judged_base: z.optional(TreeId),
  /** The files with a given change that the checkout lacked. It may have it by the time that the patch lands. */
  given: z.optional(TreeId),
  /** The latest rebase of this round or an earlier one. What had landed before it is no base for this patch. */
  rebased: z.optional(Rebased),
  /** The commit that the thread started from, in place of the checkout. */
  ref: optionalString,
  /** The patches of `jobs`, merged `onto` the checkout or `ref`, gave `tree`. `installed`: one of them changed dependencies. */
  after: z.optional(z.object({ jobs: strings, onto: TreeId, tree: TreeId, installed: z.optional(boolean) })),
});
export type Trees = z.infer<typeof Trees>;

/** The tree that the verdict compares `end` with. */
export function judgedBase(trees: Trees): TreeId {
  return trees.judged_base ?? trees.base;
}

/** One step of a plan. `after` holds the positions of the steps that it comes after. */
export const PlanStep = z.object({ id: optionalString, after: z.array(number) });
export type PlanStep = z.infer<typeof PlanStep>;

/** The set-up or the check that is running now. */
export const RunningCommand = z.object({
  /** `setup` or `check`. */
  kind: z.enum(["setup", "check"]),
  /** The tree that it runs on; null for the set-up before a worker. */
  on: stringOrNull,
  command: string,
  log_path: string,
  /** How long it may run. A view adds `running_seconds` and `silent_seconds`. */
  timeout_seconds: number,
  started_at: string,
  last_output_at: stringOrNull,
  /** The end of its output so far. `log_path` has all of it. */
  output_tail: string,
});
export type RunningCommand = z.infer<typeof RunningCommand>;

/** The published fields of job.json: the live state, and what listings need without opening the request. */
export const JobFields = z.object({
  format: z.literal(FORMAT),
  job_id: string,
  state: JobState,
  phase: z.enum([...WAITING_PHASES, ...ACTIVE_PHASES, "ended"]),
  created_at: string,
  started_at: stringOrNull,
  finished_at: stringOrNull,
  /** The supervisor's and the worker's. For people to look at: a stored pid is never signalled. */
  pid: numberOrNull,
  delegate_pid: numberOrNull,
  last_event: z.nullable(z.object({ at: string, kind: string, tool: optionalString })),
  /** What the runtime last said that this launch has cost. Most say nothing before they end. */
  cost_so_far_usd: z.optional(numberOrNull),
  running: z.nullish(RunningCommand),
  /** Why nothing is running, where the phase does not say. */
  waiting_for: z.nullish(string),

  /** The first line of the goal, cut short. */
  title: string,
  /** The task's `--name`, in lower case. */
  name: optionalString,
  source: Source,
  runtime: string,
  provider: stringOrNull,
  /** The model that was asked for. */
  model: stringOrNull,
  role: string,
  task_type: string,
  field: stringOrNull,
  /** The runtime's own id, known once it has said so. */
  session_id: stringOrNull,
  /** The caller's `--session-id`. */
  session_name: stringOrNull,
  /** Equal for two jobs exactly when `--session-routing auto` may give one the other's session. */
  routing_key: string,

  lineage: z.nullable(Lineage),
  /** The id of the job that made this job's workspace; a resume keeps it. */
  thread_id: string,
  iteration: number,
  /** The job of which this one is an attempt, a step or a batch entry. */
  part_of: stringOrNull,
  /** Whether this is a parent job, whose cost is already counted in its children's. */
  composite: boolean,
  /** The ids of its children so far, and what the view calls them: `jobs` is a batch. */
  parts: z._default(strings, []),
  parts_are: z._default(z.nullable(z.enum(["attempts", "steps", "jobs"])), null),
  /** For a batch whose jobs depend on each other: one entry for each of `parts`. */
  plan: z.optional(z.array(PlanStep)),
  /** The jobs that this one waits for. Once it has waited, the rounds of them that it starts on. */
  after: z.optional(strings),
  /** The limit under which such a job was started, which holds for its children. */
  max_parallel: z.optional(number),
  /** Set where it ended with a question. */
  has_question: z.optional(boolean),
  /** Set where the job is in the team's queue, and this is a copy. */
  remote: z.optional(Remote),

  execution_workspace: z.nullable(ExecutionWorkspace),
  workspace: z.nullable(Workspace),
  trees: z.nullable(Trees),
  /** `not_needed`: a check of a change that the repository holds already, so no work waits in the store. */
  review: z.enum(["pending", "accepted", "rejected", "not_needed"]),
});

/** A job waits, is active, and has ended, in that order. It may skip either of the first two. */
type Progress =
  | { phase: (typeof WAITING_PHASES)[number]; state: "queued"; finished_at: null }
  | { phase: (typeof ACTIVE_PHASES)[number]; state: "running"; finished_at: null }
  | { phase: "ended"; state: (typeof ENDED_STATES)[number]; finished_at: string };
export type JobRecord = z.infer<typeof JobFields> & Progress;
// Checked by hand, as every call reads a record, and a union of three shapes is slow to build.
export const JobRecord = JobFields.check(({ value, issues }) => {
  const { phase, state, finished_at: finishedAt } = value;
  const isOver = phase === "ended";
  if (isOver ? !hasEnded(value) : state !== inPhase(phase).state)
    issues.push({ code: "custom", input: value, path: ["state"] });
  else if (isOver === (finishedAt === null)) issues.push({ code: "custom", input: value, path: ["finished_at"] });
}) as z.ZodMiniType<JobRecord>;
export type LivePhase = Exclude<JobRecord["phase"], "ended">;

/** The fields that do not follow from the phase. */
export type JobChanges = Partial<Omit<JobRecord, "phase" | "state" | "finished_at">>;

/** The fields that follow from the phase of a job that has not ended. */
export function inPhase(phase: LivePhase) {
  return phase === "unclaimed" || phase === "waiting"
    ? ({ state: "queued", phase, finished_at: null } as const)
    : ({ state: "running", phase, finished_at: null } as const);
}
