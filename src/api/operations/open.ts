import * as z from "zod/mini";
import { flag, switchFlag, textFlag } from "../../schema/flag.ts";
import { CHECKS, JOB, WAITING, withHelp } from "../inputs.ts";
import { define } from "../operation.ts";

const { verify, accept_verdict, must_pass, allow_old_failures } = CHECKS;

const INPUTS = {
  ...WAITING,
  command: flag(() => z.array(z.string()), {
    kind: "list",
    value: "word",
    help: "a program and its arguments, to run in place of a shell; give them after --",
    cliOnly: true,
  }),
  rebase: switchFlag(
    "first move the patch onto the checkout as it is now, with conflict markers where it does not fit",
  ),
  onto: textFlag("ref", "rebase onto this branch or commit, in place of the checkout"),
  abort: switchFlag("give up an unfinished rebase"),
  verify: withHelp(verify, "a check to run in place of the job's own; repeatable"),
  accept_verdict,
  must_pass,
  allow_old_failures,
};

/**
 * When the shell or the command exits, your changes become the next round, and are judged like any other. It runs
 * outside any sandbox or container. The worker's write scope does not bind you. Do not edit while a set-up or a check runs.
 *
 * - With no terminal and no command, it replies with `opened.path`. Edit there and call it again; `opened.new_round`
 *   says whether a round was made. In the library, a command gets no input and at most an hour.
 * - After `command_failed` or `unresolved_conflict`, your edits stay for the next `open`. A new by-product, such as a
 *   log, is left out unless you `git add` it.
 * - A conflict in a binary file, a deletion, a rename or a mode gets no markers. Change the file, or keep it with `git
 *   add`.
 * - A running job, a batch, and a job that only read or ran in your own folder are refused. So are other changes to the
 *   task while it is open.
 */
export const OPEN = define({
  summary: "Finish a job by hand in its workspace, or resolve its conflict, with no agent",
  examples: ["open last", "open 3f9k -- npx prettier --write .", "open 3f9k --rebase"],
  inputs: INPUTS,
  arguments: [JOB, { input: "command", name: "COMMAND", many: true, absent: "allowed" }],
  run: async (input, caller) => (await import("../calls/open.ts")).openJob(input, caller),
});
