import { strings } from "./fields.ts";
import { amountFlag, choiceFlag, countFlag, flag, listFlag, switchFlag, textFlag, type ValuesOf } from "./flag.ts";
import { JOB_STATES } from "./job.ts";
import { JOB_FLAGS } from "./job-options.ts";

// The flags that say what a call does and how it answers.

export const RUN_OPERATIONS = {
  submit: switchFlag("start a job and return at once"),
  status: switchFlag("one job now; with no job, this repository's live and unreviewed jobs"),
  inbox: switchFlag("the tasks that await you, each with its next command"),
  wait: switchFlag("wait until a job has ended"),
  wait_any: switchFlag("wait for whichever of the jobs ends first"),
  wait_all: switchFlag("wait for all of the jobs"),
  collect: switchFlag("this repository's ended jobs that nobody has collected, each handed out once"),
  steer: textFlag("text", "give this text to a job's running worker, at its next step"),
  cancel: switchFlag("end a job's worker and keep its patch so far"),
  pause: switchFlag("the same, for a job that is to be resumed"),
};

export const LANDING_FLAGS = {
  branch: textFlag("name", "commit each job on this new branch from HEAD, and leave the checkout as it is"),
  pr: switchFlag("the same, pushed, and opened as a pull request with gh or glab"),
  message: textFlag("text", "the commit's message (default: the task's title)"),
  hooks: switchFlag("with --commit: run your commit hooks and signing, as --branch and --pr always do"),
  skip_conflicts: switchFlag("of several jobs, land those that fit, and name the rest"),
};

export const REVIEW_FLAGS = {
  diff: switchFlag("print a job's patch, of a running job too"),
  logs: switchFlag("print what the worker did"),
  follow: switchFlag("with --logs: go on until the job ends"),
  report: switchFlag("print a job's whole thread as Markdown"),
  feedback: textFlag("text", "resume a job with this text, and verify again"),
  reverify: switchFlag("run a job's checks again; takes --verify, --accept-verdict and --setup"),
  accept: switchFlag("land the patches of the jobs in the checkout, all or none"),
  commit: switchFlag("with --accept: also commit just that change"),
  ...LANDING_FLAGS,
  reject: switchFlag("drop a job's workspace, and keep its record"),
  all: switchFlag("with --reject: all that awaits review in this repository"),
  undo: switchFlag("take a landing back"),
};

export const SETTINGS_OPERATIONS = {
  config: flag(() => strings, {
    kind: "words",
    value: "key=value",
    help: "show the project's settings, or set your own; an empty value unsets",
    cliOnly: true,
  }),
};

export const LEDGER_FLAGS = {
  ledger: switchFlag("list jobs, newest first"),
  ledger_limit: countFlag("at most this many (default: 20)", 0),
  ledger_state: choiceFlag(JOB_STATES, "state", "only queued, running, finished, failed, cancelled or paused ones"),
  ledger_runtime: textFlag("name", "only those of this runtime"),
  ledger_provider: textFlag("name", "only those of this provider"),
  ledger_session_id: textFlag("id", "only those of this session, by its id or its name"),
  ledger_field: textFlag("label", "only those with this --field"),
  ledger_stats: switchFlag("counts, time and cost by state, runtime, model, role, verdict, repository and day"),
  ledger_team: switchFlag("everyone's jobs in the team's queue"),
  since: textFlag(
    "when",
    "only from then on: an age such as 12h or 7d, today, yesterday, or a date such as 2026-03-01",
  ),
  list_sessions: switchFlag("list sessions, each by its last job, newest first"),
  list_sessions_limit: countFlag("at most this many (default: 20)", 0),
  list_sessions_cwd: textFlag("dir", "only those of this folder or repository"),
  list_sessions_provider: textFlag("name", "only those of this provider"),
  list_sessions_runtime: textFlag("name", "only those of this runtime"),
  list_sessions_state: choiceFlag(JOB_STATES, "state", "only those whose last job is in this state"),
  list_sessions_role: textFlag("role", "only those of this role"),
  list_sessions_task_type: textFlag("name", "only those of this kind of task"),
};

export const HOUSEKEEPING_FLAGS = {
  prune_terminal_older_than_hours: amountFlag(
    "hours",
    "delete the jobs that ended this long ago, and their workspaces",
  ),
  compact_terminal_older_than_hours: amountFlag(
    "hours",
    "gzip their logs and drop their workspaces; they can still be resumed",
  ),
  dry_run: switchFlag("only show what a prune, a compaction or --install would do"),
};

export const SERVER_FLAGS = {
  watch: switchFlag("a live table of this repository's live and unreviewed jobs, or of those named"),
  ui: switchFlag("serve a page on loopback for following and reviewing jobs"),
  ui_port: { ...countFlag("with --ui: the port (default: any free one)", 0, 65_535), value: "port" },
  mcp: switchFlag("serve the Model Context Protocol on stdio"),
  daemon: switchFlag("run the jobs that were left with --queue, oldest first"),
  doctor: switchFlag("check the set-up, and say how to fix each problem"),
  checks: switchFlag("with --doctor: run the checks here and in an empty workspace, and compare; --job takes a job's"),
  fix: switchFlag("with --doctor: fix what is safe to fix"),
};

export const INSTALL_FLAGS = {
  install: choiceFlag(["claude", "codex"], "host", "wire up claude or codex as a host"),
  uninstall: switchFlag("with --install: take that out again"),
};

export const ANSWER_FLAGS = {
  job_path: listFlag("job", "a job: its id or the start of it, its --name, its directory, or last; repeatable", {
    alias: "--job",
  }),
  wait_timeout_seconds: amountFlag(
    "seconds",
    "give up waiting after this long; a job goes on, and the checks of --accept and --reverify stop",
  ),
  force: switchFlag(
    "with --accept: land a job that is not ok, or whose patch lacks some of its work; with a prune: take paused and damaged jobs too",
  ),
  full: switchFlag("print everything, not the short view"),
  text: switchFlag("print for people, not as JSON"),
};

export const CALL_FLAGS = {
  ...JOB_FLAGS,
  ...RUN_OPERATIONS,
  ...REVIEW_FLAGS,
  ...SETTINGS_OPERATIONS,
  ...LEDGER_FLAGS,
  ...HOUSEKEEPING_FLAGS,
  ...SERVER_FLAGS,
  ...INSTALL_FLAGS,
  ...ANSWER_FLAGS,
};

export type CallOptions = ValuesOf<typeof CALL_FLAGS>;
