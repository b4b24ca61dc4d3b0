import { LANDING_FLAGS } from "../../schema/call-options.ts";
import { switchFlag } from "../../schema/flag.ts";
import { BOUND_FLAGS } from "../../schema/job-options.ts";
import { CHECKS, full, JOB, JOB_OR_LAST, JOBS, NAMING, WAITING, withHelp } from "../inputs.ts";
import { define } from "../operation.ts";
import { OPEN } from "./open.ts";

const { verify, no_verify, setup, sandbox, container, container_network } = CHECKS;
const { hidden_tests, mutate } = BOUND_FLAGS;
const otherChecks = withHelp(verify, "a check to run in place of the job's own; repeatable");

export const REVIEW = {
  /**
   * A pipe gets the exact bytes, which `git apply` takes at the root. Editing `workspace.patch` changes nothing that
   * lands.
   */
  diff: define({
    summary: "Print a job's patch, also while it runs",
    examples: ["diff", "diff 3f9k | git apply --stat"],
    inputs: NAMING,
    arguments: [JOB_OR_LAST],
    printsText: true,
    run: async (input, caller) => (await import("../calls/review.ts")).diff(input, caller),
  }),
  report: define({
    summary: "Print all rounds of a job as Markdown",
    examples: ["report last > report.md"],
    inputs: NAMING,
    arguments: [JOB_OR_LAST],
    printsText: true,
    run: async (input, caller) => (await import("../calls/review.ts")).report(input, caller),
  }),
  /**
   * The stored outcome is never rewritten: later views show the result as `reverification`. `accept` goes by it, and
   * checks in the same sandbox or container. Passing checks clear a `verification_failed`, and no other error. The
   * checks end with the call, and nothing is recorded then.
   */
  reverify: define({
    summary: "Run a job's checks again, or other checks, without the worker",
    examples: ["reverify last", 'reverify 3f9k --verify "npm test -- sum"'],
    inputs: { ...WAITING, ...CHECKS, verify: otherChecks, hidden_tests, mutate },
    arguments: [JOB],
    run: async (input, caller) => (await import("../calls/landing.ts")).verifyAgain(input, caller),
  }),
  open: OPEN,
  /**
   * Accepting twice changes nothing. The reply has `jobs`, `changed_files` and `source_moved`, and where they apply
   * `verification`, `conflicts`, `hunks`, `skipped`, `unsaved`, `saved`, `branch`, `commit`, `commits` and
   * `pull_request_url`.
   *
   * - `--commit` commits only the landed change, with a `Delegate-Job` trailer, and runs no hook or signing without
   *   `--hooks`. It is refused where a file of the patch has uncommitted edits, and during a merge, rebase, cherry-pick
   *   or revert.
   * - `--branch` takes a new name, or a branch that `accept` made and that is checked out nowhere. A commit that
   *   differs from what its job verified gets the checks of that job and the five before it; the last gets those of
   *   all.
   * - `--pr` uses `--branch`, the task's branch or `delegate/TASK-ID`. It pushes to the first of `pushRemote`,
   *   `remote.pushDefault`, `origin`, the tracked remote and the only remote. It opens the request in the remote of
   *   `gh repo set-default`, else the tracked one, against your branch's upstream, else the remote's branch of the
   *   same name, else the default branch. Your unpushed commits go along, with a warning.
   * - `glab` is used where the host has "gitlab" in its name, is `GITLAB_HOST`, or is one that `glab` is logged in to.
   * - `failed_step` is `commit` (nothing changed), `push` or `pull_request`. No step can prompt, and each may take 15
   *   minutes.
   */
  accept: define({
    summary: "Land patches in your checkout, on a branch or in a pull request",
    examples: ["accept last", "accept 3f9k x01b --commit", "accept last --branch fix/sum"],
    inputs: {
      ...WAITING,
      commit: switchFlag("also commit just that change"),
      ...LANDING_FLAGS,
      force: switchFlag("land a job that is not ok, or whose patch lacks some of its work"),
      verify: otherChecks,
      no_verify,
      setup,
      sandbox,
      container,
      container_network,
    },
    arguments: [JOBS],
    run: async (input, caller) => (await import("../calls/landing.ts")).review("accept", input, caller),
  }),
  /** It covers the unreviewed rounds before the job too. An accepted job must be undone first. */
  reject: define({
    summary: "Drop the workspaces of jobs, and keep their records",
    examples: ["reject last", "reject --all"],
    inputs: { ...NAMING, all: switchFlag("all that awaits review in this repository"), full },
    arguments: [{ ...JOBS, absent: "allowed" }],
    run: async (input, caller) => (await import("../calls/reject.ts")).rejectJobs(input, caller),
  }),
  /**
   * JOB may be the round that landed, an earlier round of its task, or its parent job.
   *
   * It is refused if a landed file has been edited since, and works until the job is pruned. Name all the jobs that
   * landed together, and undo the latest landing first. For a commit that is pushed or built on, it gives the `git
   * revert` command.
   */
  undo: define({
    summary: "Take a landing or a rejection back",
    examples: ["undo last"],
    inputs: { ...NAMING, full },
    arguments: [JOBS],
    run: async (input, caller) => (await import("../calls/landing.ts")).review("undo", input, caller),
  }),
};
