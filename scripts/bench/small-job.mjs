// What a small job costs, against the same script on claude alone.
import { setTimeout as sleep } from "node:timers/promises";
import { script } from "../scripted-model.mjs";
import { DONE, inTurns, SETTLE_MS } from "./lab.mjs";

export const PROMPT = `Do the task. ${script([{ bash: "echo one > note.txt" }, DONE])}`;
const SCHEMA = { type: "object", properties: { status: { type: "string" }, summary: { type: "string" } } };
export const BARE = [
  ..."claude -p --output-format json --permission-mode acceptEdits --allowedTools Bash".split(" "),
  ...["--json-schema", JSON.stringify(SCHEMA)],
];

/** claude with an empty Node in the place of the guard. */
function withEmptyHook() {
  const hooks = [{ type: "command", command: process.execPath, args: ["-e", "0"] }];
  return [...BARE, "--settings", JSON.stringify({ hooks: { PreToolUse: [{ matcher: "Bash", hooks }] } })];
}

/** What any tool must do in turn, to run a guarded job in a worktree from a process that outlives its caller. */
async function leastJob(lab, source, worktree) {
  const steps = [
    [[process.execPath, "-e", "0"], source],
    [[process.execPath, "-e", "0"], source],
    [["git", "status", "--porcelain"], source],
    [["git", "worktree", "add", "--detach", worktree], source],
    [withEmptyHook(), worktree],
    [["git", "add", "--all"], worktree],
    [["git", "diff", "--cached"], worktree],
  ];
  let ms = 0;
  for (const [argv, cwd] of steps) ms += (await lab.run(argv, { cwd, input: PROMPT })).ms;
  return ms;
}

export async function smallJob(lab, rounds) {
  const [cwd, bareCwd, leastCwd] = ["small", "bare", "least"].map((name) => lab.repo(name, 10));
  let worktrees = 0;
  const ms = await inTurns(rounds, {
    bare: async () => sleep(SETTLE_MS, (await lab.run(BARE, { cwd: bareCwd, input: PROMPT })).ms),
    job: async () => sleep(SETTLE_MS, (await lab.cli(["--prompt", PROMPT], { cwd })).ms),
    least: async () => sleep(SETTLE_MS, await leastJob(lab, leastCwd, `${leastCwd}-${++worktrees}`)),
  });
  const row = { floor: "bare `claude -p`, same script", base: ms.bare };
  return [
    { ...row, name: "a small job", value: ms.job, limit: 1.6 },
    { ...row, name: "↳ its steps by claude, git and an empty Node alone", value: ms.least },
  ];
}
