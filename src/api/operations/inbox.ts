import { LEDGER_FLAGS } from "../../schema/call-options.ts";
import { countFlag, switchFlag } from "../../schema/flag.ts";
import { IN_REPOSITORY } from "../inputs.ts";
import { define } from "../operation.ts";

const INPUTS = {
  since: LEDGER_FLAGS.since,
  limit: countFlag("at most this many tasks, the most pressing first (default: 50)"),
  all_repositories: switchFlag("the tasks of every repository"),
  full: switchFlag("also list each task's rounds"),
  ...IN_REPOSITORY,
};

/**
 * A task is a first job with all its rounds, forks, retries and attempts, and its row shows the newest round that may
 * edit. Each job of a batch is a task, and a plan is one. `builds_on` names the unlanded tasks that accepting it would
 * land too. The groups, each with its values of `attention`, are:
 *
 * - `needs_you`: a `question`, a `failure`, a `conflict` with the checkout, or `landing_failed`: the last `accept`
 *   failed its checks, commit, push or pull request, as `landing_error` says. After a failed push, an `accept --branch`
 *   without `--pr` settles the task too. Waiting patches are not tried against each other.
 * - `look`: ok, with `needs_review`, `high_finding`, `findings` or `open_risks`.
 * - `ready` and `running`.
 *
 * `counts`, `total_cost_usd` and `disk_bytes` cover the running tasks, the 100 newest ended ones, and 100 older ones
 * that asked a question; a higher `--limit` raises both. `more_tasks`, `older_jobs`, `jobs_of_unknown_cost` and
 * `disk_is_partial` say what was left out.
 */
export const INBOX = define({
  summary: "Show what needs you, what to look at and what is ready, each with its next command",
  examples: ["inbox", "inbox --since yesterday --all-repositories"],
  inputs: INPUTS,
  run: async (input) => (await import("../calls/inbox.ts")).inbox(input),
});
