import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { meddledWith } from "../../support/runtimes.ts";

const BREAKAGES = {
  "the job's settings": (box) => {
    box.write(box.dir, { "openssl.cnf": "nodejs_conf = a\n[a]\nproviders = missing\n" });
    return ["--settings", JSON.stringify({ env: { OPENSSL_CONF: join(box.dir, "openssl.cnf") } })];
  },
  "a file that only claude reads": (box) => {
    box.write(box.home, { ".claude.json": JSON.stringify({ env: { NODE_OPTIONS: "--require /no/such/file.js" } }) });
    return [];
  },
  "a script that starts claude": (box) => meddledWith(box, "claude", 'sleep 1; echo > "$JOB/guard.json"'),
};

test.concurrent.for(Object.keys(BREAKAGES))("a guard that is broken by %s gets no prompt sent", async (by, context) => {
  const box = await newBox(context);
  const { json } = await box.run(box.repo(), [done()], ...BREAKAGES[by](box));
  expect(json).toMatchObject({ ok: false, error_type: "launch_error" });
  expect(json.error_message).toContain("without the guard");
  expect(box.model.requests).toEqual([]);
});

test("a job leaves no answer of the guard behind, and claude has nothing to say of its result's schema", async () => {
  const box = await newBox();
  const { json } = await box.run(box.repo(), [done()]);
  expect(json).toMatchObject({ ok: true, boundary: { guard: "hook" } });
  expect(existsSync(join(json.job_path, "guard_answer"))).toBe(false);
  expect(box.read(json.job_path, "stderr.txt")).toBe("");
});
