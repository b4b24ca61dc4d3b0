import { expect, test } from "vitest";
import { newBox } from "../support/box.ts";
import { done } from "../support/project.ts";

test("submitted jobs outlive their caller, and each way of waiting tells the truth about them", async () => {
  const box = await newBox();
  const cwd = box.repo();
  const slow = (await box.submit(cwd, [{ hang: true }])).json;
  const quick = (await box.submit(cwd, [done()])).json;
  expect(slow).toMatchObject({
    ok: null,
    state: "running",
    changed_files: null,
    next: [`claude-delegate --wait --job ${slow.job_id}`],
  });
  const both = ["--job-path", slow.job_path, "--job", quick.job_id.slice(0, 6)];

  const first = await box.cli(["--wait-any", ...both]);
  expect(first).toMatchObject({ code: 0, json: { ok: true, job_id: quick.job_id, pending: [slow.job_path] } });

  const impatient = await box.cli(["--wait", "--job", slow.job_id, "--wait-timeout-seconds", "0.1"]);
  expect(impatient).toMatchObject({ code: 3, json: { ok: null, state: "running", error_type: "wait_timeout" } });
  const listed = await box.cli(["--status"], { cwd });
  expect(listed.json.jobs.map((job) => [job.job_id, job.state])).toEqual([
    [quick.job_id, "finished"],
    [slow.job_id, "running"],
  ]);
  expect((await box.cli(["--status"], { cwd: box.repo() })).json).toEqual({ ok: true, jobs: [] });

  const all = box.cli(["--wait-all", ...both]);
  expect(await box.cli(["--cancel", "--job", slow.job_id])).toMatchObject({
    code: 0,
    json: { ok: false, state: "cancelled" },
  });
  expect(await all).toMatchObject({
    code: 1,
    json: { ok: false, jobs: [{ state: "cancelled" }, { state: "finished" }] },
  });
  expect(await box.cli(["--cancel", "--job", quick.job_id])).toMatchObject({
    code: 0,
    json: { ok: true, state: "finished" },
  });
  expect(await box.cli(["--status", "--job", slow.job_id, "--text"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^ok: false\nstate: cancelled\n/),
  });
});
