import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type Box, newBox, until } from "../../support/box.ts";
import { isAlive, killIfAlive, processesOf } from "../../support/processes.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { expectKept, jobHeldIn, jobOf, resume, WRITE_A, watchdogOf } from "./scene.ts";

const LOST = { ok: false, state: "failed", error_type: "supervisor_lost", termination_reason: "error" };
const PHASES = ["preparing", "setup", "working", "capturing", "verifying"] as const;

async function kill(pid: number) {
  killIfAlive(pid);
  await until(async () => !(await isAlive(pid)));
}

const killWatchdog = async (box: Box, job: string) => kill(await watchdogOf(box, box.read(job, "job.json").job_id));
const killSupervisor = (box: Box, job: string) => kill(box.read(job, "job.json").pid);

describe.concurrent.for(PHASES)("a supervisor that is killed while %s", (phase) => {
  const worker = phase === "working" ? [] : STAND_IN;

  test.for(["fifo", "watch"])("is found by a waiter that waits by %s", async (way, context) => {
    const box = await newBox(context);
    const held = jobHeldIn(box, phase);
    const run = box.start([...held.flags, ...worker], { env: { CLAUDE_DELEGATE_WAIT: way } });
    const [job, pid] = [await jobOf(run), await held.reached()];
    await killWatchdog(box, job);
    await killSupervisor(box, job);
    expect(await run.done).toMatchObject({ code: 1, json: LOST });
    expect(await isAlive(pid)).toBe(false);
    expectKept(box, job, held.patched);
  });

  test("is found with nobody looking", async (context) => {
    const box = await newBox(context);
    const held = jobHeldIn(box, phase);
    const job = (await box.cli([...held.flags, ...worker, "--submit"])).json.job_path;
    const pid = await held.reached();
    await killSupervisor(box, job);
    await until(() => box.read(job, "job.json").phase === "ended");
    expect(box.read(job, "normalized.json")).toMatchObject(LOST);
    expect(await isAlive(pid)).toBe(false);
    expectKept(box, job, held.patched);
    if (phase === "preparing") expect(box.git(held.repo, "worktree", "list").split("\n")).toHaveLength(1);
  });

  test("by a restart is settled by the next call, and the job resumes", async (context) => {
    const box = await newBox(context);
    const held = jobHeldIn(box, phase);
    const job = (await box.cli([...held.flags, ...worker, "--submit"])).json.job_path;
    await held.reached();
    await killWatchdog(box, job);
    await killSupervisor(box, job);
    for (const { pid } of await processesOf(box.dir)) await kill(pid);
    expect(box.read(job, "job.json").state).toBe("running");

    const { json } = await resume(box, job, [...(held.patched.length > 0 ? [] : [WRITE_A]), done()]);
    expect(box.read(job, "normalized.json")).toMatchObject({ ...LOST, changed_files: held.patched });
    expect(json).toMatchObject({ ok: true });
    expectKept(box, json.job_path, ["a.txt"]);
    if (phase === "working") expect(json.session_id).toBe(box.read(job, "job.json").session_id);
  });
});

describe.concurrent("a supervisor", () => {
  test("whose watchdog is at work is not shown as running, and the job has one outcome", async (context) => {
    const box = await newBox(context);
    const stubborn = [{ ignore_sigterm: true }, WRITE_A, { hang: true }];
    const job = (await box.submit(box.repo(), stubborn, ...STAND_IN)).json.job_path;
    await until(() => box.read(job, "events.jsonl").includes("tool_ended"));
    await killSupervisor(box, job);
    await until(() => existsSync(join(job, "settling")) || box.read(job, "job.json").phase === "ended");
    const calls = await Promise.all(["--status", "--wait", "--cancel"].map((call) => box.cli([call, "--job", job])));
    for (const { json } of calls) expect(json).toEqual({ ...calls[0].json, ...LOST });
  });

  test("that dies after it wrote the outcome keeps that outcome", async (context) => {
    const box = await newBox(context);
    const { json } = await box.run(box.repo(), [WRITE_A, done()], ...STAND_IN);
    const record = { ...box.read(json.job_path, "job.json"), state: "running", phase: "capturing", finished_at: null };
    box.write(json.job_path, { "job.json": JSON.stringify(record), "handoff.json": null, "handoff.json.1.tmp": "{" });
    expect((await box.cli(["--status", "--job", json.job_path])).json).toEqual(json);
    expectKept(box, json.job_path, ["a.txt"]);
  });

  test("that is frozen for longer than its heartbeat lasts is not lost", async (context) => {
    const box = await newBox(context);
    const held = jobHeldIn(box, "working");
    const job = (await box.cli([...held.flags, ...STAND_IN, "--submit"])).json.job_path;
    await held.reached();
    const { pid } = box.read(job, "job.json");
    process.kill(pid, "SIGSTOP");
    held.release();
    const wait = ["--wait", "--job", job, "--wait-timeout-seconds", "11"];
    const waits = ["fifo", "watch"].map((way) => box.cli(wait, { env: { CLAUDE_DELEGATE_WAIT: way } }));
    for (const waited of await Promise.all(waits))
      expect(waited).toMatchObject({ code: 3, json: { state: "running" } });
    process.kill(pid, "SIGCONT");
    expect((await box.cli(["--wait", "--job", job])).json).toMatchObject({ ok: true, changed_files: ["a.txt"] });
  });
});
