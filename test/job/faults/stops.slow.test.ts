import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../../scripts/setup.mjs";
import { newBox, script, until } from "../../support/box.ts";
import { isAlive } from "../../support/processes.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { expectKept, jobHeldIn, jobOf, resume, WRITE_A } from "./scene.ts";

const PHASES = ["preparing", "setup", "working", "verifying"] as const;

describe.concurrent.for(PHASES)("a job that is %s", (phase) => {
  test.for(["--cancel", "--pause", "SIGINT"])("is stopped by %s, and keeps its work", async (how, context) => {
    const box = await newBox(context);
    const held = jobHeldIn(box, phase);
    const run = box.start([...held.flags, ...(phase === "working" ? [] : STAND_IN)]);
    const [job, pid] = [await jobOf(run), await held.reached()];
    expect(box.read(job, "job.json").phase).toBe(phase);
    const state = how === "--pause" ? "paused" : "cancelled";
    const ending = { ok: false, state, error_type: state, termination_reason: "cancelled" };

    if (how === "SIGINT") run.child.kill(how);
    else expect(await box.cli([how, "--job", job])).toMatchObject({ code: 0, json: ending });
    expect(await run.done).toMatchObject({ code: 1, json: ending });
    expect(await isAlive(pid)).toBe(false);
    expectKept(box, job, held.patched);
    if (phase === "preparing") expect(box.git(held.repo, "worktree", "list").split("\n")).toHaveLength(1);
    if (how !== "--pause") return;

    // The worker is the first to report what it did before the pause, so naming it is no false claim.
    const steps = [...(held.patched.length > 0 ? [] : [WRITE_A]), done({ changed_files: ["a.txt"] })];
    const { json } = await resume(box, job, steps);
    expect(json).toMatchObject({ ok: true });
    expectKept(box, json.job_path, ["a.txt"]);
  });
});

test.concurrent.for(["SIGKILL", "SIGTERM", "SIGHUP"] as const)(
  "%s of the caller leaves the job running",
  async (signal, context) => {
    const box = await newBox(context);
    const held = jobHeldIn(box, "working");
    const run = box.start([...held.flags, ...STAND_IN]);
    const [job] = [await jobOf(run), await held.reached()];
    run.child.kill(signal);
    expect((await run.done).signal).toBe(signal);
    expect((await box.cli(["--status", "--job", job])).json).toMatchObject({ ok: null, state: "running" });
    held.release();
    await until(() => box.read(job, "job.json").phase === "ended");
    // A stop that comes after the end changes nothing.
    expect((await box.cli(["--cancel", "--job", job])).json).toMatchObject({ ok: true, changed_files: ["a.txt"] });
  },
);

test("a SIGINT while the job is being published cancels it", async () => {
  const box = await newBox();
  const node = [process.execPath, `--import=${new URL("interrupt-at-publish.mjs", import.meta.url)}`];
  const flags = ["--cwd", box.repo(), "--prompt", script([{ hang: true }]), ...STAND_IN];
  const run = await box.exec([...node, join(root, "dist/cli.js"), ...flags]);
  expect(run).toMatchObject({ code: 1, json: { state: "cancelled" } });
});
