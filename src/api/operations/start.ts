import { CALL_FLAGS } from "../../schema/call-options.ts";
import { switchFlag, textFlag } from "../../schema/flag.ts";
import type { Lineage } from "../../schema/job.ts";
import { namedJob } from "../call.ts";
import { CHECK, JOB, JOB_SETTINGS, NEW_JOB, WAITING, wait_timeout_seconds } from "../inputs.ts";
import { define, type Operation } from "../operation.ts";

const PROMPT = { input: "prompt", name: "PROMPT", absent: "allowed" } as const;

const { delta_prompt, delta_prompt_file, task_packet_json, task_packet_file } = CALL_FLAGS;
const FOLLOW_UP = {
  ...WAITING,
  ...JOB_SETTINGS,
  delta_prompt,
  delta_prompt_file,
  task_packet_json,
  task_packet_file,
  submit: switchFlag("return at once, and do not wait for the job"),
};

const start: typeof import("../calls/run.ts").start = async (...call) =>
  (await import("../calls/run.ts")).start(...call);

/** Resume, fork and retry differ only in how the new job follows the old one. */
function followUp(action: Lineage["action"], summary: string, examples: string[]): Operation<typeof FOLLOW_UP> {
  return define({
    summary,
    examples,
    inputs: FOLLOW_UP,
    arguments: [JOB, { input: "delta_prompt", name: "TEXT", absent: "allowed" }],
    run: (input, caller) => start({ ...input, [`${action}_job`]: namedJob(input, action).path }, caller, !input.submit),
  });
}

export const START = {
  /** Ctrl-C cancels the job. If the caller ends in any other way, the job goes on. */
  run: define({
    summary: "Hand a task to an agent, and wait for the verified result",
    examples: [
      'run "Fix the failing test in src/sum.js"',
      'run "Make the parser accept CRLF" --name crlf --verify "npm test" --repair 1',
      'run "Where are retries configured?" --assistant-role explorer',
    ],
    inputs: { ...NEW_JOB, wait_timeout_seconds },
    arguments: [PROMPT],
    run: (input, caller) => start(input, caller, true),
  }),
  submit: define({
    summary: "Start a job, and return at once",
    examples: ['submit "Rename getUser to findUser" --name rename', "submit --task-packet-file task.json"],
    inputs: NEW_JOB,
    arguments: [PROMPT],
    run: (input, caller) => start(input, caller, false),
  }),
  /**
   * It exits 0 if the verdict is accepted, 1 if not, and 2 if nothing was judged. It never fetches, and changes no
   * file, index or ref.
   *
   * - With no flag, it judges staged, unstaged and untracked files against HEAD. `--base main` takes `origin/main`
   *   if you have no `main`. The test command and `.claude/delegate.toml` come from the base. Dependencies and
   *   submodules are those of your checkout, so give `--setup` if the change needs others.
   * - With no commit yet, or where the change brings the first check, the checks must pass and there is no verdict.
   *   With no check, or a conflict marker in a merge, the call is refused. Without git, only `--patch` works.
   * - A patch comes from `git diff`, `git format-patch` or `diff -u`, and its context must match exactly. It then
   *   awaits `accept` or `reject`. Any other check awaits nothing (`review` is `not_needed`), though `accept` can
   *   still land a `--head`.
   * - `feedback` on a check starts a worker on the checked files, and the verdict then covers both changes.
   * - `--markdown` is written for a failing verdict too, with names and output only as code and no local path. A file
   *   that git tracks is refused, unless it holds an earlier verdict. `retry` writes it again.
   */
  check: define({
    summary: "Give a verdict on your uncommitted changes, a branch or a patch, with no agent",
    examples: ["check", "check --base main --mutate 10 --markdown verdict.md", "check --patch fix.patch"],
    inputs: CHECK,
    run: async (input, caller) => (await import("../calls/check.ts")).check(input, caller),
  }),
  /** It resumes the latest round, up to `max_iterations` times. With `--wait-timeout-seconds 0` it returns at once. */
  feedback: define({
    summary: "Send a job back to its worker with a message, and verify again",
    examples: ['feedback last "Handle negative numbers too"'],
    inputs: { ...WAITING, ...JOB_SETTINGS, message: textFlag("text", "what the worker is to change") },
    arguments: [JOB, { input: "message", name: "TEXT" }],
    flags: { feedback: (message) => ({ message }) },
    run: async (input, caller) => (await import("../calls/feedback.ts")).feedback(input, caller),
  }),
  /**
   * The job may have ended in any way. Naming an earlier round resumes the latest, so fork to go back. A resume cannot
   * change the runtime, the provider or `--cwd`, nor move into or out of a shared workspace or a container.
   */
  resume: followUp("resume", "Go on with a job, in the same session and workspace", [
    "resume last",
    'resume 3f9k "Skip the slow test" --timeout-seconds 3600',
  ]),
  /**
   * The worker gets the job's goal, summary, findings and any failure. The fork and that job can land in either order.
   */
  fork: followUp("fork", "Start a new session on a job's files", ['fork 3f9k "Try it with a lookup table"']),
  /**
   * The new session is told why the job failed. Only a retry inherits flags such as `--repair` and `--best-of`. The
   * retry of a plan keeps the steps that are `ok` or still running.
   */
  retry: followUp("retry", "Try a job again, on the checkout as it is now", ["retry last --level frontier"]),
};
