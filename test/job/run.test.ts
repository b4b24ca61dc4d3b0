import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox } from "../support/box.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../support/project.ts";

test("a job mends a failing test away from the source, and its patch applies there", async () => {
  const box = await newBox();
  const repo = box.repo(BROKEN_SUM);
  const { code, json, stdout, stderr } = await box.run(repo, [MEND_SUM, done({ changed_files: ["src/sum.js"] })]);
  expect(json).toMatchObject({
    ok: true,
    state: "finished",
    changed_files: ["src/sum.js"],
    verification: { verdict: "fixed" },
  });
  expect(code).toBe(0);
  expect(stdout.length).toBeLessThan(2000);
  expect(stderr).toContain(json.job_id);
  expect(box.git(repo, "status", "--porcelain")).toBe("");
  for (const name of ["request.json", "job.json", "normalized.json", "handoff.json"]) {
    expect(box.read(json.job_path, name).format).toBe(1);
  }
  for (const name of ["events.jsonl", "stdout.jsonl", "stderr.txt"])
    expect(existsSync(join(json.job_path, name))).toBe(true);

  box.git(repo, "apply", join(json.job_path, "workspace.patch"));
  expect((await box.exec(["node", "--test"], { cwd: repo })).code).toBe(0);
});
