import * as z from "zod/mini";
import { engineName } from "./container.ts";
import { string } from "./fields.ts";
import {
  choiceFlag,
  countFlag,
  type Flag,
  flag,
  listFlag,
  positiveFlag,
  switchFlag,
  textFlag,
  type ValuesOf,
} from "./flag.ts";
import { SEVERITIES } from "./outcome.ts";
import { labelName } from "./team.ts";
import { MAX_MUTANTS, VERDICTS } from "./verification.ts";

// The flags that ask for a job, in snake case and by topic. The command line and its help are built from these.

const NAME_RULE = 'must be a word of up to 64 letters, digits, _, . or -, other than "last"';
const taskName = () => string.check(z.regex(/^(?!last$)\w[\w.-]{0,63}$/i, NAME_RULE));

export const GOAL_FLAGS = {
  prompt: textFlag("text", "the task"),
  prompt_file: textFlag("file", "the task, from a file; - is stdin"),
  task_packet_json: textFlag("json", "the task with its context, scope and checks"),
  task_packet_file: textFlag("file", "the same, from a file; - is stdin"),
  system_prompt: textFlag("text", "added to the runtime's own system prompt"),
  task_type: textFlag("name", "the kind of task (default: general)"),
  field: textFlag("label", "a free label, for the ledger"),
  name: flag(taskName, {
    kind: "text",
    value: "name",
    help: "a name for the task, by which its latest round can be called",
  }),
};

export const REQUESTED_MODES = ["auto", "worktree", "copy", "shared"] as const;

export const PLACE_FLAGS = {
  cwd: textFlag("dir", "the folder to work on (default: here)"),
  base: textFlag("ref", "the change to review or check is all that was done since the merge base with this commit"),
  ref: textFlag("ref", "start from this branch, tag or commit, and not from the checkout"),
  after: listFlag("job", "wait for this job, and start on its patch; repeatable"),
  workspace_mode: choiceFlag(
    REQUESTED_MODES,
    "mode",
    "auto, worktree, copy or shared (default: auto for a role with a full shell, else shared)",
  ),
  setup: textFlag(
    "command",
    "run before the worker, and again on each tree that is checked; its output is not in the patch",
  ),
  artifacts_root: textFlag("dir", "the store (default: $XDG_STATE_HOME/claude-delegate)"),
  queue: switchFlag("leave the job for --daemon, to run in its environment; with a queue URL, for the team's runners"),
  label: flag(() => z.array(labelName()), {
    kind: "list",
    value: "label",
    help: "in the team's queue, only a runner with this label takes the job; repeatable",
  }),
  sandbox: switchFlag("run the worker and the checks under bubblewrap"),
  container: flag(engineName, {
    kind: "text",
    value: "image",
    help: "run the set-up, the worker and the checks in this image, with podman or docker",
  }),
  container_network: flag(engineName, { kind: "text", value: "name", help: "the container engine's --network" }),
};

export const WORKER_FLAGS = {
  assistant_role: textFlag("role", "explorer, implementer (default), critic, supervisor, or a configured role"),
  schema_json: textFlag("json", "a JSON Schema for the worker's result"),
  schema_file: textFlag("file", "the same, from a file"),
  completion_contract_json: textFlag("json", "a JSON Schema, or {name, role, schema}"),
  completion_contract_file: textFlag("file", "the same, from a file"),
  tools: flag(() => string, {
    kind: "text",
    value: "names",
    help: "only these tools, such as 'Bash,Read'; '' is none",
  }),
  mcp_config: textFlag("file", "MCP servers for the worker, in the format of Claude Code's .mcp.json"),
  settings: textFlag("json|file", "Claude Code settings for this job", { cliOnly: true }),
};

export const ROUTE_FLAGS = {
  runtime: textFlag(
    "name",
    "the agent CLI: claude (default), ccc, codex, gemini, opencode, auto, or a profile of yours",
  ),
  runtime_bin: textFlag("path", "the runtime's program", { alias: "--ccc-bin", cliOnly: true }),
  runtime_config: textFlag("file", "your runtime and provider profiles", { cliOnly: true }),
  provider: textFlag("name", "a provider profile, or a provider that the runtime knows"),
  model: textFlag("id", "the model (default: the level's, else the runtime's own)"),
  worker: textFlag("name", "a worker of the project's settings, or claude, codex, gemini or opencode"),
  level: textFlag("name", "light, standard or frontier: the worker says which model and effort that is"),
  tier: textFlag("name", "grunt, implement, verify or one of the project's: a role with a level"),
  fallback: switchFlag("take the fallback model of the tier or level"),
};

export const SESSION_FLAGS = {
  session_id: textFlag("name", "name the worker's session; a known name continues it"),
  resume_session_id: textFlag("id", "continue this conversation, on the checkout as it is now"),
  session_routing: choiceFlag(
    ["new", "auto"],
    "how",
    "new (default), or auto: continue the latest free session that fits",
  ),
  resume_job: textFlag("job", "go on with a job: the same session and workspace"),
  fork_job: textFlag("job", "branch from a job: a new session, starting on its files"),
  retry_job: textFlag("job", "try a job again: a new session, on the checkout as it is now"),
  delta_prompt: textFlag("text", "the further instruction for a resume, fork or retry"),
  delta_prompt_file: textFlag("file", "the further instruction, from a file; - is stdin"),
};

export const BOUND_FLAGS = {
  timeout_seconds: positiveFlag("seconds", "the worker's own time (default: 1800)"),
  stall_seconds: positiveFlag("seconds", "how long the worker may be silent (default: 900)"),
  max_budget_usd: positiveFlag("usd", "stop once the job has cost this much"),
  verify: listFlag("command", "a check to run in the workspace; repeatable (default: the project's tests)"),
  no_verify: switchFlag("run no check"),
  accept_verdict: flag(() => z.array(z.enum(VERDICTS)), {
    kind: "list",
    value: "verdict",
    help: "accept this verdict too; repeatable",
  }),
  require_reach: switchFlag("refuse a change, as unchecked, where no check runs any of its source files"),
  must_pass: listFlag(
    "test",
    "tests whose id has this text must pass, and other old failures are set aside; repeatable",
  ),
  allow_old_failures: switchFlag("set aside the tests that fail with and without the patch"),
  test_report: listFlag("glob", "the JUnit XML or TAP files that the checks write, for any other runner; repeatable"),
  no_early_base: switchFlag("do not check the base while the worker works, as when tests share a port or a database"),
  hidden_tests: textFlag("dir", "tests that the worker never sees, laid over the patch for one more run of the checks"),
  mutate: upTo(MAX_MUTANTS, 0, "try this many small faults on the patch's lines, and name those that no check notices"),
  fail_on: choiceFlag(
    SEVERITIES,
    "severity",
    `fail a review with a finding this severe or worse: ${SEVERITIES.join(", ")}`,
  ),
};

function upTo(most: number, least: number, help: string): Flag<number> {
  return countFlag(`${help} (at most ${most})`, least, most);
}

export const MANY_FLAGS = {
  repair: upTo(20, 0, "send a failed verdict back to the same session, up to this many times"),
  escalate: switchFlag("after two failed attempts go one level up; on a rate limit or an outage, to the fallback"),
  best_of: upTo(32, 1, "make this many attempts, spread over --worker a,b, and take the best verdict"),
  race: switchFlag("with --best-of: take the first accepted attempt, and cancel the rest"),
  workflow_roles: textFlag("roles", "run these roles in turn, such as explorer,implementer,critic"),
  batch_file: textFlag("file", "one job for each task packet in this JSON array; - is stdin"),
};

export const JOB_FLAGS = {
  ...GOAL_FLAGS,
  ...PLACE_FLAGS,
  ...WORKER_FLAGS,
  ...ROUTE_FLAGS,
  ...SESSION_FLAGS,
  ...BOUND_FLAGS,
  ...MANY_FLAGS,
};

export type JobOptions = ValuesOf<typeof JOB_FLAGS>;
