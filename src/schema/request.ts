import * as z from "zod/mini";
import { ClaudeSettings } from "./claude-settings.ts";
import { FORMAT, Lineage } from "./job.ts";
import { JobOptions } from "./job-options.ts";
import { Handoff } from "./outcome.ts";
import { Packet, RequestedMode } from "./packet.ts";
import { VerificationContract } from "./verification.ts";
import { Source } from "./workspace.ts";

const text = z.nullable(z.string());
const texts = z.array(z.string());
const count = z.nullable(z.number());

export const JsonSchema = z.record(z.string(), z.unknown());
export type JsonSchema = z.infer<typeof JsonSchema>;

/** The name of the completion contract that holds where the caller gave no schema. */
export const DEFAULT_CONTRACT = "default";

export const Contract = z.object({ name: z.string(), role: text, schema: JsonSchema });
export type Contract = z.infer<typeof Contract>;

/** The caller's `--settings`, less their secrets, which are read again from `file` or kept in memory. */
export const StoredSettings = z.object({ file: text, values: ClaudeSettings, secret_env: texts });
export type StoredSettings = z.infer<typeof StoredSettings>;

/** What the caller said, with its files read and no default filled in: what a resume, fork or retry inherits. */
export const Ask = z.object({
  packet: Packet,
  /** The flags that have no key in a packet. Paths are absolute. */
  flags: z.omit(JobOptions, {
    prompt: true,
    prompt_file: true,
    task_packet_json: true,
    task_packet_file: true,
    schema_json: true,
    schema_file: true,
    completion_contract_json: true,
    completion_contract_file: true,
    settings: true,
    artifacts_root: true,
    batch_file: true,
    session_id: true,
    resume_session_id: true,
    session_routing: true,
    resume_job: true,
    fork_job: true,
    retry_job: true,
    delta_prompt: true,
    delta_prompt_file: true,
    task_type: true,
    workspace_mode: true,
    tools: true,
    max_budget_usd: true,
    verify: true,
  }),
  contract: z.nullable(Contract),
  settings: z.nullable(StoredSettings),
});
export type Ask = z.infer<typeof Ask>;

export const PERMISSIONS = [
  "bash",
  "read",
  "edit",
  "glob",
  "grep",
  "todowrite",
  "lsp",
  "webfetch",
  "websearch",
  "task",
  "skill",
  "delegate",
] as const;
export const Permission = z.enum(PERMISSIONS);
export type Permission = z.infer<typeof Permission>;

export const SandboxMode = z.enum(["workspace-write", "danger-full-access"]);

export const Route = z.object({
  runtime: z.string(),
  /** Which adapter speaks to it: a user's own runtime profile names one. */
  adapter: z.string(),
  /** The program's absolute path, and the profile's arguments for it. */
  bin: z.string(),
  args: texts,
  provider: text,
  native_provider: text,
  /** Whether the program picks a provider by itself, as ccc does, even where none is named. */
  takes_providers: z.boolean(),
  /** The user's profile file. A provider's environment is read from it again at launch, and never stored. */
  profile_file: text,
  model: text,
  effort: text,
  /** How far the runtime profile opens codex's sandbox, for a job with a full shell. */
  sandbox_mode: z.optional(SandboxMode),
  network_access: z.optional(z.boolean()),
  /** For a runtime that may pick a model by itself: patterns for those that must be sent nothing. */
  barred_models: z.optional(texts),
  /** What the model and the effort were chosen by, where anything was. */
  worker: z.optional(z.string()),
  level: z.optional(z.string()),
});
export type Route = z.infer<typeof Route>;

export const Role = z.object({
  name: z.string(),
  instructions: z.string(),
  /** `read_only` keeps the commands that only read. */
  shell: z.enum(["full", "read_only"]),
});
export type Role = z.infer<typeof Role>;

export const ExecutionPolicy = z.object({
  workspace_mode: RequestedMode,
  allow_edits: z.boolean(),
  /** Relative to the source's root, where `.` is all of it; empty where edits are not allowed. */
  allowed_write_paths: texts,
  /** Absolute folders outside the source that the worker may write too. */
  extra_write_roots: z._default(texts, []),
  /** The worker's TMPDIR, where the project names one. It is among `extra_write_roots`. */
  temp_root: z._default(text, null),
  /** For a model that may train on what it is sent: all that the workspace holds, relative to the source's root. */
  only_paths: z._default(z.nullable(texts), null),
  /** Absolute. */
  observe_roots: texts,
  /** Relative to the source's root. */
  exclude_globs: texts,
  command_allowlist: z.nullable(texts),
  max_changed_files: count,
  max_turns: count,
  max_budget_usd: count,
});
export type ExecutionPolicy = z.infer<typeof ExecutionPolicy>;

/** request.json: what was asked, fully resolved. It never changes. */
export const Request = z.object({
  format: z.literal(FORMAT),
  goal: z.string(),
  /** The further instruction of a resume, fork or retry. */
  delta_prompt: text,
  /** Whether that instruction came as `--feedback`, and so counts towards `max_iterations`. */
  is_feedback: z.optional(z.boolean()),
  /** What earlier jobs left for this one. */
  handoffs: z.array(Handoff),
  task_type: z.string(),
  field: text,
  context: texts,
  constraints: texts,
  expected_artifacts: texts,
  operator_notes: texts,
  review_focus: texts,
  read: texts,
  read_optional: texts,
  forbidden: texts,
  required_evidence: texts,
  system_prompt: text,

  source: Source,
  role: Role,
  completion_contract: Contract,
  /** A hard list of claude's tool names; null is the runtime's own set, less what `permissions` turns off. */
  tools: z.nullable(texts),
  permissions: z.record(Permission, z.boolean()),
  route: Route,
  /** `resume_id` is the conversation to continue, and `previous_cwd` the folder in which we last ran it. */
  session: z.object({ name: text, resume_id: text, previous_cwd: text }),
  lineage: z.nullable(Lineage),

  setup: text,
  sandbox: z.boolean(),
  timeout_seconds: z.number(),
  stall_seconds: z.number(),
  execution_policy: ExecutionPolicy,
  verification_contract: VerificationContract,
  /** False: one repository's checks run one at a time, as they may share a port or a database. */
  verify_parallel: z.boolean(),
  /** How many jobs of the store may run at once; null for no limit. */
  max_parallel: z._default(count, null),
  /** How many rounds of `--feedback` the thread may have. */
  max_iterations: z._default(z.number(), 3),
  warnings: texts,
  asked: Ask,
});
export type Request = z.infer<typeof Request>;

/** Variables for the worker that may be kept in memory only. */
export const Secrets = z.record(z.string(), z.string());
export type Secrets = z.infer<typeof Secrets>;
