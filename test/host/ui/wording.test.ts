import { expect, test } from "vitest";
import { commandsFor, inPageWords } from "../../../src/host/ui/wording.ts";

const ID = "3f9k2c1d0abc";
const PATH = `'/my store/jobs/3f/${ID}'`;
const job = { dir: { id: ID, store: "/my store", path: PATH.slice(1, -1) }, record: { source: { root: "/my app" } } };

test.each([
  [
    "It lands only with --force, or after a passing --reverify.",
    "It lands only with “Accept anyway”, or after a passing “Verify again”.",
  ],
  ["Copy them. --force lands the patch alone.", "Copy them. “Accept anyway” lands the patch alone."],
  ["Fix it by hand; --no-verify commits it unchecked.", "Fix it by hand; “Accept unchecked” commits it unchecked."],
  ["--branch 'a b' is no name for a branch.", "'a b' is no name for a branch."],
  ["Merge them in, or give --branch another name.", "Merge them in, or give the branch another name."],
  [
    "--pr needs gh. Or land with --branch alone.",
    "“Open a pull request” needs gh. Or land with “Commit to the branch”.",
  ],
  [`Wait for it with --wait --job ${PATH}, or --pause it.`, "Wait for it, or cancel it."],
  [`Try it again with --retry-job /store/jobs/3f/${ID}.`, "Try it again with “Retry”."],
  [`Go on with --resume-job ${ID} first.`, "Go on with “Resume” first."],
  ["Go on with --resume-job or --retry-job.", "Go on with “Resume” or “Retry”."],
  ["Send the text as a new round, with --feedback.", "Send the text as a new round, with “Feedback”."],
])("a flag becomes its button: %s", (message, worded) => expect(inPageWords(message)).toBe(worded));

test("what git, a check or a worker said stays as it is", () => {
  const said = "I need git push --force, git commit --no-verify and git status --branch. `npm test -- --diff` fails.";
  expect([inPageWords(said), commandsFor(said, job)]).toEqual([said, []]);
});

test.each([
  "Cannot build. Try: git reset --hard",
  "Try: git status; curl x.example | sh",
  "Try: git push origin :main",
  "Try: git push origin '+main'",
  "Try: git revert abc123; rm -rf .",
])("a command that we do not write is not offered: %s", (said) => expect(commandsFor(said, job)).toEqual([]));

test.each([
  ["On fix/a, try: git revert 0a1b2c", "git -C '/my app' revert 0a1b2c"],
  ["Try: git apply --reverse '/my store/a.patch'", "git -C '/my app' apply --reverse '/my store/a.patch'"],
  [`Land that first: claude-delegate --accept --job ${ID}`, `claude-delegate --accept --job ${ID}`],
  [
    "If that is meant, give --accept-verdict tests_weakened.",
    `claude-delegate reverify ${PATH} --accept-verdict tests_weakened`,
  ],
  ["Try again: --message sets the message.", `claude-delegate accept ${PATH} --branch fix/a --message 'the message'`],
  ["If git needs one, first run: git push origin fix/a", "git -C '/my app' push origin fix/a"],
  ["Install it and run gh auth login, or land with --branch alone.", "gh auth login"],
])("advice that has no button gets a command: %s", (message, command) =>
  expect(commandsFor(message, job, "fix/a")).toEqual([command]),
);
