import { describe, expect, test } from "vitest";
import { newBox, script } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { expectKept, packet, policy, resume, WRITE_A } from "./scene.ts";

const LOOKS_DONE = JSON.stringify(done().result);
const FAILED = { ok: false, state: "failed" };

describe.concurrent("a worker's ending has its name, and the work so far is kept", () => {
  test.for([
    { name: "a 429", last: { http: 429 }, type: "rate_limited" },
    { name: "a 500", last: { http: 500 }, type: "runtime_error" },
    { name: "a cut stream", last: { cut: true }, type: "runtime_error" },
    { name: "the turn budget", last: WRITE_A, flags: policy({ max_turns: 2 }), type: "budget_exceeded" },
    { name: "the cost budget", last: WRITE_A, flags: ["--max-budget-usd", "0.0015"], type: "budget_exceeded" },
    { name: "a result that breaks its schema", last: { result: { status: "fine" } }, type: "protocol_error" },
    { name: "a killed worker", last: { kill: "SIGKILL" }, flags: STAND_IN, type: "runtime_error" },
    { name: "exit 0 with no final event", last: { exit: 0 }, flags: STAND_IN, type: "runtime_error" },
    { name: "a crash after the final event", last: { ...done(), exit: 3 }, flags: STAND_IN, type: "runtime_error" },
  ])("$name is $type", async ({ last, flags = [], type }, context) => {
    const box = await newBox(context);
    box.env.CLAUDE_CODE_MAX_RETRIES = "0";
    const { code, json } = await box.run(box.repo(), [WRITE_A, last], ...flags);
    expect(json).toMatchObject({ ...FAILED, error_type: type, termination_reason: "error" });
    expect(code).toBe(1);
    expectKept(box, json.job_path, ["a.txt"]);
  });

  test.for([401, 403])("a %i is auth_error, after one retry at most", async (http, context) => {
    const box = await newBox(context);
    box.env.CLAUDE_CODE_MAX_RETRIES = "10";
    const { json } = await box.run(box.repo(), [{ http }]);
    expect(json).toMatchObject({ ...FAILED, error_type: "auth_error", changed_files: [] });
    expect(box.read(json.job_path, "events.jsonl").split('"kind":"retry"').length - 1).toBeLessThanOrEqual(1);
  });

  test.for([
    { name: "an empty answer", say: "", result: null },
    { name: "JSON in prose", say: `All done: ${LOOKS_DONE}`, result: `All done: ${LOOKS_DONE}` },
    { name: "text that is only JSON", say: LOOKS_DONE, result: LOOKS_DONE },
  ])("$name is kept, and never promoted", async ({ say, result }, context) => {
    const box = await newBox(context);
    const { json } = await box.run(box.repo(), [WRITE_A, { say }], "--full");
    expect(json).toMatchObject({ ...FAILED, error_type: "protocol_error", termination_reason: "normal", result });
    expect(json).toMatchObject({ structured_output: null, completion: null, summary: null });
    expectKept(box, json.job_path, ["a.txt"]);
  });

  test("a worker that lingers after its final event is ended, and its result counts", async (context) => {
    const box = await newBox(context);
    const steps = [{ ignore_sigterm: true }, WRITE_A, { ...done(), linger: true }];
    const { code, json } = await box.run(box.repo(), steps, ...STAND_IN);
    expect([code, json]).toMatchObject([0, { ok: true, state: "finished", termination_reason: "normal" }]);
    expectKept(box, json.job_path, ["a.txt"]);
  });
});

describe.concurrent("a job that cannot begin", () => {
  test("a set-up that fails is workspace_error, starts no worker and leaves no workspace", async (context) => {
    const box = await newBox(context);
    const repo = box.repo();
    const { json } = await box.run(repo, [done()], "--setup", "echo x > made.txt; echo no compiler; exit 4");
    expect(json).toMatchObject({ ...FAILED, error_type: "workspace_error", termination_reason: "error" });
    expect(json.error_message).toMatch(/exit code 4.*no compiler/);
    expect(json.execution_workspace).toBeUndefined();
    expect(box.git(repo, "worktree", "list").split("\n")).toHaveLength(1);
    expect(box.model.requests).toEqual([]);
    expectKept(box, json.job_path, []);
  });

  test("a checkout that fails is workspace_error, and leaves no worktree", async (context) => {
    const box = await newBox(context);
    const repo = box.repo({ ".gitattributes": "*.txt filter=broken\n", "a.txt": "a\n" });
    const filter = { smudge: "false", clean: "cat", required: "true" };
    for (const [key, value] of Object.entries(filter)) box.git(repo, "config", `filter.broken.${key}`, value);
    const { json } = await box.run(repo, [done()]);
    expect(json).toMatchObject({ ...FAILED, error_type: "workspace_error", cleanup: { method: "not_started" } });
    expect(box.git(repo, "worktree", "list").split("\n")).toHaveLength(1);
  });

  test.for([
    { start: "exit", says: /stand-in: cannot start/ },
    { start: "unguarded", says: /without the guard/ },
  ])("a runtime that starts as $start is launch_error", async ({ start, says }, context) => {
    const box = await newBox(context);
    box.env.STAND_IN_START = start;
    const { json } = await box.run(box.repo(), [WRITE_A, done()], ...STAND_IN);
    expect(json).toMatchObject({ ...FAILED, error_type: "launch_error", error_message: expect.stringMatching(says) });
    expectKept(box, json.job_path, []);
  });

  test("--sandbox without bubblewrap is refused", async (context) => {
    const box = await newBox(context);
    const repo = box.repo();
    const git = (await box.exec(["sh", "-c", "command -v git"])).stdout.trim();
    box.write(box.bin, { git: `#!/bin/sh\nexec ${git} "$@"\n` });
    const flags = ["--cwd", repo, "--prompt", script([done()]), "--sandbox", ...STAND_IN];
    const { code, json } = await box.cli(flags, { env: { PATH: box.bin } });
    expect([code, json.error_type]).toEqual([2, "input_error"]);
    expect(json.error_message).toContain("--sandbox needs bubblewrap");
  });
});

describe.concurrent("after a clean run, the first condition that does not hold is named", () => {
  const claim = { changed_files: ["a.txt"] };
  const failing = { verification_contract: { commands: ["echo it broke; false"], proof: false } };
  const narrow = { ...failing, allowed_writes: ["src"] };
  const unseenWrite = { bash: `node -e "fs.writeFileSync('a.txt', 'a')"` };

  test.for([
    { type: "worker_reported", steps: [unseenWrite, done({ status: "failed" })], asked: narrow },
    { type: "worker_reported", steps: [done({ status: "blocked", ...claim })], asked: failing },
    { type: "boundary_violation", steps: [unseenWrite, done(claim)], asked: narrow },
    { type: "claim_mismatch", steps: [done(claim)], asked: failing },
    { type: "verification_failed", steps: [WRITE_A, done(claim)], asked: failing },
  ])("$type", async ({ type, steps, asked }, context) => {
    const box = await newBox(context);
    const { code, json } = await box.run(box.repo(), steps, ...packet(asked));
    expect([code, json]).toMatchObject([1, { ...FAILED, error_type: type, termination_reason: "normal" }]);
    expect(json.verification.status).toBe(type === "verification_failed" ? "failed" : "skipped");
  });

  test("a round that claims the last round's work again is claim_mismatch", async (context) => {
    const box = await newBox(context);
    const first = await box.run(box.repo(), [WRITE_A, done({ changed_files: ["a.txt", "b.txt"] })], ...STAND_IN);
    expect(first.json).toMatchObject({ ok: true, open_risks: [expect.stringContaining("b.txt")] });
    expect((await resume(box, first.json.job_path, [done(claim)])).json.error_type).toBe("claim_mismatch");
  });
});
