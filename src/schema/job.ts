import * as z from "zod/mini";
import { Source, TreeId, Workspace, WorkspaceMode } from "./workspace.ts";

/** The version of every JSON file in the store. */
export const FORMAT = 1;

/** A job is `queued` or `running`, and then for good in one of the ended states: `finished` exactly when it is ok. */
export const ENDED_STATES = ["finished", "failed", "cancelled", "paused"] as const;
export const JobState = z.enum(["queued", "running", ...ENDED_STATES]);
export type JobState = z.infer<typeof JobState>;

export function hasEnded(state: JobState): boolean {
  return state !== "queued" && state !== "running";
}

export const Lineage = z.object({ action: z.enum(["resume", "fork", "retry"]), parent_job_path: z.string() });
export type Lineage = z.infer<typeof Lineage>;

export const ExecutionWorkspace = z.object({
  mode: WorkspaceMode,
  path: z.string(),
  source: z.string(),
  source_was_dirty: z.boolean(),
});
export type ExecutionWorkspace = z.infer<typeof ExecutionWorkspace>;

/**
 * The thread's patch leads from `base` to `end`, and this job's own part of it from `origin`. None of the three holds
 * what `--setup` made; `start`, the files as the worker found them, does.
 */
export const Trees = z.object({ base: TreeId, origin: TreeId, start: z.nullable(TreeId), end: z.nullable(TreeId) });
export type Trees = z.infer<typeof Trees>;

const text = z.nullable(z.string());

/** job.json: the live state, and what listings need without opening the request. */
export const JobRecord = z.object({
  format: z.literal(FORMAT),
  job_id: z.string(),
  state: JobState,
  /** `unclaimed`: left for the daemon or a batch, so nobody holds the lock yet and the job is not lost. */
  phase: z.enum(["unclaimed", "waiting", "preparing", "setup", "working", "capturing", "verifying", "ended"]),
  created_at: z.string(),
  started_at: text,
  finished_at: text,
  /** The supervisor's and the worker's. For people to look at: a stored pid is never signalled. */
  pid: z.nullable(z.number()),
  delegate_pid: z.nullable(z.number()),
  last_event: z.nullable(z.object({ at: z.string(), kind: z.string(), tool: z.optional(z.string()) })),
  /** What the runtime last said that this launch has cost. Most say nothing before they end. */
  cost_so_far_usd: z.optional(z.nullable(z.number())),

  /** The first line of the goal, cut short. */
  title: z.string(),
  source: Source,
  runtime: z.string(),
  provider: text,
  /** The model that was asked for. */
  model: text,
  role: z.string(),
  task_type: z.string(),
  field: text,
  /** The runtime's own id, known once it has said so. */
  session_id: text,
  /** The caller's `--session-id`. */
  session_name: text,
  /** Equal for two jobs exactly when `--session-routing auto` may give one the other's session. */
  routing_key: z.string(),

  lineage: z.nullable(Lineage),
  /** The id of the job that made this job's workspace; a resume keeps it. */
  thread_id: z.string(),
  iteration: z.number(),
  /** The job of which this one is an attempt, a step or a batch entry. */
  part_of: text,
  /** Whether this job is made of others, so that its cost is already counted in theirs. */
  composite: z.boolean(),
  /** The ids of those others so far, and what the view calls them: `jobs` is a batch. */
  parts: z._default(z.array(z.string()), []),
  parts_are: z._default(z.nullable(z.enum(["attempts", "steps", "jobs"])), null),
  /** The limit under which such a job was started, which holds for its parts. */
  max_parallel: z.optional(z.number()),

  execution_workspace: z.nullable(ExecutionWorkspace),
  workspace: z.nullable(Workspace),
  trees: z.nullable(Trees),
  review: z.enum(["pending", "accepted", "rejected"]),
});
export type JobRecord = z.infer<typeof JobRecord>;
