import { expect, test } from "vitest";
import { newBox, script } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { connect } from "./client.ts";

test("the official client runs submit, wait, diff, feedback and accept on a real claude", async () => {
  const box = await newBox();
  const repo = box.repo({ "a.txt": "one\n" });
  const { call, patiently } = await connect(box, repo);
  const prompt = `Do it. ${script([{ bash: "echo two >> a.txt" }, done()])}`;
  const submitted = await call("submit", { prompt, verify: ["grep -q two a.txt"] });
  expect(submitted).toMatchObject({ isError: false, json: { ok: null, state: "running" } });
  const { job_path } = submitted.json;

  const waited = await patiently("wait", { job_path });
  expect(waited.json).toMatchObject({ ok: true, verification: { verdict: "fixed" } });
  expect(`${waited.texts[0]}\n`).toBe((await box.cli(["--wait", "--job", job_path])).stdout);
  expect((await call("diff", { job_path })).texts).toEqual([(await box.cli(["--diff", "--job", job_path])).stdout]);

  const message = `More. ${script([{ bash: "echo three >> a.txt" }, done()], 2)}`;
  const next = { job_path: (await call("feedback", { job_path, message })).json.job_path };
  expect((await patiently("wait", next)).json).toMatchObject({ ok: true, iteration: 2 });
  expect(box.read(repo, "a.txt")).toBe("one\n");
  expect((await patiently("accept", next)).json).toMatchObject({ ok: true, conflicts: [] });
  expect(box.read(repo, "a.txt")).toBe("one\ntwo\nthree\n");
});
