import * as z from "zod/mini";
import { Cleanup } from "./cleanup.ts";
import { JOB_ERROR_TYPES } from "./errors.ts";
import { ENDED_STATES, ExecutionWorkspace, FORMAT, Lineage } from "./job.ts";
import { Verdict, Verification } from "./verification.ts";
import { Change, NotInPatch, Violation } from "./workspace.ts";

const text = z.nullable(z.string());
const count = z.nullable(z.number());
const texts = z.array(z.string());

/** Gravest first. */
export const SEVERITIES = ["critical", "high", "medium", "low"] as const;

export const Finding = z.object({
  severity: z.enum(SEVERITIES),
  file: z.nullish(z.string()),
  line: z.nullish(z.number()),
  issue: z.string(),
});
export type Finding = z.infer<typeof Finding>;

/** What a worker owes when the caller gave no schema. */
export const Completion = z.object({
  status: z.enum(["completed", "no_findings", "needs_review", "blocked", "failed"]),
  summary: z.string(),
  changed_files: z.optional(texts),
  diff_summary: z.optional(z.string()),
  test_commands: z.optional(texts),
  open_risks: z.optional(texts),
  files_examined: z.optional(texts),
  suggested_actions: z.optional(texts),
  evidence: z.optional(texts),
  findings: z.optional(z.array(Finding)),
});
export type Completion = z.infer<typeof Completion>;

export const TimeoutKind = z.enum([
  "tool_stall",
  "finalization_timeout",
  "runtime_stall",
  "event_stream_stall",
  "wall_clock_timeout",
]);
export type TimeoutKind = z.infer<typeof TimeoutKind>;

export const ModelUsage = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
  /** Null where the runtime knows no price for the model. */
  cost_usd: count,
});
export type ModelUsage = z.infer<typeof ModelUsage>;

export const Boundary = z.object({
  status: z.enum(["passed", "violated"]),
  violations: z.array(Violation),
  write_scope_checked: z.boolean(),
  unattributed_workspace_changes: texts,
  denied_commands: texts,
});
export type Boundary = z.infer<typeof Boundary>;

/** One attempt or step of a job that is made of others. */
export const Part = z.object({
  job_id: z.string(),
  ok: z.nullable(z.boolean()),
  verdict: z.nullable(Verdict),
  total_cost_usd: count,
  role: z.optional(z.string()),
  model: z.optional(text),
  error_type: z.optional(z.nullable(z.enum(JOB_ERROR_TYPES))),
});
export type Part = z.infer<typeof Part>;

/** normalized.json: the outcome, in one shape for every runtime. */
export const Outcome = z.object({
  format: z.literal(FORMAT),
  ok: z.boolean(),
  state: z.enum(ENDED_STATES),
  job_id: z.string(),
  job_path: z.string(),
  error_type: z.nullable(z.enum(JOB_ERROR_TYPES)),
  error_message: text,
  exit_code: count,
  timeout_kind: z.nullable(TimeoutKind),
  termination_reason: z.enum(["normal", "timeout", "cancelled", "error"]),

  runtime: z.string(),
  provider: text,
  model: text,
  session_id: text,
  model_usage: z.nullable(z.record(z.string(), ModelUsage)),
  total_cost_usd: count,
  num_turns: count,
  tool_calls: count,
  duration_ms: z.number(),

  result: text,
  /** The name of the contract that `structured_output` meets. */
  completion_contract: z.string(),
  structured_output: z.unknown(),
  completion: z.nullable(Completion),
  summary: text,
  findings: z.array(Finding),
  open_risks: texts,
  /** What the caller should know about how the job was set up, such as a setting that is not honoured. */
  warnings: texts,

  changed_files: z.nullable(texts),
  diff_summary: text,
  workspace_changes: z.nullable(z.array(Change)),
  git_head: text,
  execution_workspace: z.nullable(ExecutionWorkspace),
  iteration: z.number(),
  lineage: z.nullable(Lineage),
  not_in_patch: z.array(NotInPatch),
  boundary: Boundary,
  verification: Verification,
  cleanup: Cleanup,
  attempts: z.optional(z.array(Part)),
  steps: z.optional(z.array(Part)),
  jobs: z.optional(z.array(Part)),
  /** The attempt that won a best-of. */
  winner: z.optional(z.string()),
  artifacts: z.object({
    artifacts_dir: z.string(),
    request_path: z.string(),
    job_metadata_path: z.string(),
    normalized_path: z.string(),
    handoff_path: z.string(),
    /** Null where no patch could be taken. */
    patch_path: text,
  }),
});
export type Outcome = z.infer<typeof Outcome>;

/** handoff.json: what the next job needs to know about this one. */
export const Handoff = z.object({
  format: z.literal(FORMAT),
  job_id: z.string(),
  role: z.string(),
  goal: z.string(),
  ok: z.boolean(),
  summary: text,
  findings: z.array(Finding),
  open_risks: texts,
  changed_files: z.nullable(texts),
  verdict: z.nullable(Verdict),
  failure: z.nullable(z.object({ error_type: z.enum(JOB_ERROR_TYPES), message: z.string(), output_tail: text })),
});
export type Handoff = z.infer<typeof Handoff>;
