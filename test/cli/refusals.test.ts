import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/setup.mjs";
import { newBox } from "../support/box.ts";

const packet = (value) => ["--task-packet-json", JSON.stringify({ goal: "x", ...value })];
const job = (...flags) => ["--prompt", "x", ...flags];

const FILES = {
  "bad.json": '{\n  "goal": "x"\n  "context": []\n}',
  "utf16.json": Buffer.from('\ufeff{"goal":"x"}', "utf16le"),
  "huge.txt": "x".repeat(4 * 1024 * 1024 + 1),
  "profiles.json": JSON.stringify({
    providers: {
      unset: { process_env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:9", ANTHROPIC_AUTH_TOKEN: "${NO_SUCH_TOKEN}" } },
      open: { process_env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:9" } },
    },
  }),
  "old/git": '#!/bin/sh\necho "git version 2.37.1"\n',
  "windows.mjs": 'Object.defineProperty(process, "platform", { value: "win32" });',
};

const CASES = [
  ["no goal", [], /--prompt/],
  ["a missing folder", job("--cwd", "nowhere"), /--cwd.*nowhere/],
  ["an unknown flag", job("--modle", "m"), /--modle.*--model/],
  ["a value with no flag", ["fix", "it"], /--prompt/],
  ["two operations", ["--submit", "--status"], /--submit and --status/],
  ["a task for an operation that starts none", job("--status"), /--status.*--prompt/],
  ["a number that is none", job("--timeout-seconds", "soon"), /--timeout-seconds must be a number/],
  ["a bound of zero", job("--max-budget-usd", "0"), /--max-budget-usd must be more than 0/],
  ["bad JSON", ["--task-packet-file", "bad.json"], /bad\.json.*comma expected at line 3/],
  ["UTF-16", ["--task-packet-file", "utf16.json"], /utf16\.json is not UTF-8/],
  ["a key given twice", ["--task-packet-json", '{"goal":"a","goal":"b"}'], /"goal" twice/],
  ["JSON nested too deep", ["--task-packet-json", "[".repeat(50_000)], /nests over 100/],
  ["an unknown key", packet({ execution_policy: { max_turn: 1 } }), /execution_policy.*"max_turn".*"max_turns"/],
  ["a key of the wrong type", packet({ context: "text" }), /context must be an array/],
  ["a write path outside the source", packet({ allowed_writes: ["../x"] }), /"\.\.\/x"/],
  ["a host-only packet", packet({ host_only: true }), /host_only/],
  ["a prompt over the limit", ["--prompt-file", "huge.txt"], /huge\.txt.*4 MiB/],
  ["two prompts", job("--prompt-file", "bad.json"), /--prompt and --prompt-file/],
  ["a schema that is none", job("--schema-json", '{"type":"nothing"}'), /--schema-json/],
  ["an unknown role", job("--assistant-role", "poet"), /"poet".*explorer/],
  ["an unknown tool", job("--tools", "Bash,Raed"), /"Raed".*"Read"/],
  ["an unknown runtime", job("--runtime", "nope"), /"nope".*claude/],
  ["a runtime that is not installed", job("--runtime", "ccc"), /"ccc" is not installed/],
  ["a missing program", job("--runtime-bin", "./nope"), /--runtime-bin/],
  ["a missing profile file", job("--runtime-config", "nope.json"), /--runtime-config.*nope\.json/],
  ["a provider with no profile", job("--provider", "who"), /--provider who/],
  ["an unset variable", job("--runtime-config", "profiles.json", "--provider", "unset"), /NO_SUCH_TOKEN/],
  ["a base URL with no credential", job("--runtime-config", "profiles.json", "--provider", "open"), /no credential/],
  ["settings that turn hooks off", job("--settings", '{"disableAllHooks":true}'), /disableAllHooks/],
  ["settings of the wrong type", job("--settings", '{"permissions":{"allow":"Bash"}}'), /permissions\.allow/],
  ["a worktree of a dirty source", job("--workspace-mode", "worktree"), /uncommitted/],
  ["an unknown job", ["--wait", "--job", "zzzz"], /zzzz/],
  ["a wait with no job", ["--wait"], /--job-path/],
];

test("bad input is refused with exit 2, by name, before anything is created", async () => {
  const box = await newBox();
  const cwd = box.repo();
  box.write(cwd, FILES);
  const refused = async (name, args, message, env = {}) => {
    const { code, json } = await box.cli(args, { cwd, env });
    expect
      .soft({ code, ...json }, name)
      .toEqual({ code: 2, ok: false, error_type: "input_error", error_message: expect.stringMatching(message) });
  };
  for (const [name, args, message] of CASES) await refused(name, args, message);
  await refused("no claude", job(), /npm install -g @anthropic-ai\/claude-code/, { PATH: "/usr/bin:/bin" });
  await refused("an old git", job(), /2\.38/, { PATH: `${join(cwd, "old")}:${box.env.PATH}` });
  await refused("Windows", job(), /WSL/, { NODE_OPTIONS: `--import=${join(cwd, "windows.mjs")}` });
  await refused("a worker's own job", job(), /worker may not start/, { CLAUDE_DELEGATE_WORKER: "abc" });

  expect(existsSync(join(box.dir, "state"))).toBe(false);
  expect(box.model.requests).toEqual([]);
});

test("--help is grouped by topic with examples, and --version is the package's", async () => {
  const box = await newBox();
  const help = await box.cli(["--help"]);
  expect(help.code).toBe(0);
  for (const part of ["Run and wait:", "The task:", "Examples:", "Exit codes:", "--no-verify"])
    expect(help.stdout).toContain(part);
  expect((await box.cli(["--version"])).stdout.trim()).toBe(box.read(".", "package.json").version);
});

test("a call from a deleted folder, and a store that is the source, are refused", async () => {
  const box = await newBox();
  const repo = box.repo();
  const fromGone = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh", process.execPath];
  expect((await box.exec([...fromGone, join(root, "dist/cli.js"), "--prompt", "x"])).code).toBe(2);
  expect((await box.run(repo, [], "--artifacts-root", ".")).code).toBe(2);
  expect(box.git(repo, "status", "--short")).toBe("");
});
