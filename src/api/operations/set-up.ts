import { CALL_FLAGS } from "../../schema/call-options.ts";
import { switchFlag } from "../../schema/flag.ts";
import { full, IN_REPOSITORY, JOB, JOB_SETTINGS, job_path, withHelp } from "../inputs.ts";
import { define } from "../operation.ts";

const { runtime_config } = CALL_FLAGS;

export const SET_UP = {
  /**
   * It writes only `.claude/delegate/config.json`, keeps its comments, and has git ignore it through
   * `.git/info/exclude`.
   */
  config: define({
    summary: "Show the project's settings, or set your own",
    examples: ["config", "config maxIterations=5"],
    inputs: { ...IN_REPOSITORY, full, set: withHelp(CALL_FLAGS.config, "settings to change; an empty value unsets") },
    arguments: [{ input: "set", name: "KEY=VALUE", many: true, absent: "allowed" }],
    flags: { config: (set) => ({ set }) },
    run: async (input) => (await import("../calls/config.ts")).config(input),
  }),
  /**
   * It makes no model request and prints no secret, so it sees whether there is a login but not whether that still
   * works. It answers `{ok, checks}`, each with [a `name`](reference.md#doctor-checks), a `status`, a `message` and a
   * `remedy`. The status is `ok`, `fixed`, `note`, `warning` or `problem`, and only a problem exits 1.
   *
   * `--fix` makes the store private, rebuilds its indexes, ends lost jobs, finishes or rolls back a killed landing, and
   * removes orphaned workspaces. `--checks` runs each check once in your checkout itself, with no set-up or sandbox,
   * and what it writes there stays.
   */
  doctor: define({
    summary: "Check the set-up, and say how to fix each problem",
    examples: ["doctor", "doctor --checks", "doctor --runtime codex"],
    inputs: {
      fix: switchFlag("fix what is safe to fix"),
      checks: switchFlag("run the checks here and in an empty workspace, and compare; with a job, that job's checks"),
      job_path,
      ...JOB_SETTINGS,
    },
    arguments: [{ ...JOB, absent: "allowed" }],
    run: async (input, caller) => (await import("../calls/doctor.ts")).doctor(input, caller),
  }),
  /**
   * It keeps other settings and comments, and a second run changes nothing. Run it again after moving or updating the
   * package.
   */
  install: define({
    summary: "Teach Claude Code or Codex to delegate",
    examples: ["install claude", "install codex --dry-run"],
    inputs: {
      host: withHelp(CALL_FLAGS.install, "claude or codex"),
      uninstall: switchFlag("take it out again"),
      dry_run: switchFlag("only show what would change"),
      runtime_config,
    },
    arguments: [{ input: "host", name: "HOST" }],
    flags: { install: (host) => ({ host }) },
    run: async (input) => (await import("../install/install.ts")).install(input),
  }),
};
