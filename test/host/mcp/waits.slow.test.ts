import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox, script, until } from "../../support/box.ts";
import { isAlive } from "../../support/processes.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { connect } from "./client.ts";

const GO_ON = {
  isError: false,
  json: { error_type: "wait_timeout", error_message: expect.stringMatching(/wait again/i) },
};
const gated = (box, name, round = 1) =>
  script([{ wait_for: join(box.dir, name) }, { bash: `echo x > ${name}` }, done()], round);

test("a wait tells its progress, can be cancelled, leaks nothing, and its job outlives the server", async () => {
  const box = await newBox();
  const { client, call, patiently, pid } = await connect(box, box.repo(), ...STAND_IN, "--no-verify");
  const submit = async (name) => (await call("submit", { prompt: gated(box, name) })).json.job_path;
  const [a, b, c] = [await submit("a"), await submit("b"), await submit("c")];

  const leave = new AbortController();
  const told = [];
  const left = call("wait", { job_path: a }, { signal: leave.signal, onprogress: (note) => told.push(note) });
  await until(() => told.length >= 2);
  leave.abort();
  await expect(left).rejects.toThrow();
  expect(told.slice(0, 2)).toMatchObject([
    { progress: 1, message: expect.stringMatching(/^job \w+: \w+/) },
    { progress: 2 },
  ]);

  const descriptors = () => readdirSync(`/proc/${pid}/fd`).length;
  const briefly = () => call("wait", { job_path: [a, b], wait_timeout_seconds: 0.01 });
  expect(await briefly()).toMatchObject({ ...GO_ON, json: { ...GO_ON.json, pending: [a, b] } });
  if (process.platform === "linux") {
    const before = descriptors();
    for (let round = 0; round < 30; round++) await briefly();
    await until(() => descriptors() <= before);
  }

  box.write(box.dir, { b: "" });
  expect((await patiently("wait", { job_path: [a, b] })).json).toMatchObject({ ok: true, job_path: b, pending: [a] });
  expect(await patiently("cancel", { job_path: c })).toMatchObject({ isError: false, json: { state: "cancelled" } });
  const all = await patiently("wait", { job_path: [b, c], wait_all: true });
  expect([all.isError, all.json.jobs.map((job) => job.ok)]).toEqual([false, [true, false]]);
  expect(await call("accept", { job_path: a })).toMatchObject({
    isError: true,
    json: { error_type: "landing_refused" },
  });
  expect((await call("reject", { job_path: b })).json.jobs).toMatchObject([{ review: "rejected" }]);

  await client.close();
  await until(async () => !(await isAlive(pid)));
  box.write(box.dir, { a: "" });
  expect(existsSync(join(a, "collected"))).toBe(false);
  expect((await box.cli(["--wait", "--job", a])).json.ok).toBe(true);
});

test("feedback and reverify return at the server's limit, and their work goes on and is done once", async () => {
  const box = await newBox();
  const { call, patiently } = await connect(box, box.repo(), ...STAND_IN, "--wait-timeout-seconds", "0.5");
  const first = (await patiently("submit", { prompt: script([done()]), no_verify: true })).json.job_path;
  await patiently("wait", { job_path: first });
  let sent = await call("feedback", { job_path: first, message: gated(box, "a", 2), wait_timeout_seconds: 600 });
  while (!sent.json.job_path) sent = await call("feedback", { job_path: first, message: gated(box, "a", 2) });
  expect(sent).toMatchObject(GO_ON);
  const { job_path } = sent.json;
  box.write(box.dir, { a: "" });
  expect((await patiently("wait", { job_path })).json).toMatchObject({ ok: true, iteration: 2 });

  const verify = `test -f a || exit 0; echo ran >> ${box.dir}/runs; until test -f ${box.dir}/go; do sleep 0.2; done; false`;
  expect(await call("reverify", { job_path, verify })).toMatchObject(GO_ON);
  expect(await call("reverify", { job_path, verify })).toMatchObject(GO_ON);
  expect(await call("wait", { job_path })).toMatchObject(GO_ON);
  box.write(box.dir, { go: "" });
  expect(await patiently("reverify", { job_path, verify })).toMatchObject({
    isError: false,
    json: { ok: false, error_type: "verification_failed" },
  });
  expect(box.read(box.dir, "runs")).toBe("ran\n");
});

test("a job of another store cannot bring its program along", async () => {
  const box = await newBox();
  const repo = box.repo();
  const { job_path } = (
    await box.run(repo, [done()], ...STAND_IN, "--no-verify", "--artifacts-root", join(box.dir, "other"))
  ).json;
  const { call } = await connect(box, repo);
  const refusal = { isError: true, json: { error_message: expect.stringContaining("outside this server's store") } };
  expect(await call("feedback", { job_path, message: "More." })).toMatchObject(refusal);
  expect(await call("submit", { retry_job: job_path })).toMatchObject(refusal);
  expect((await call("status", { job_path })).json.ok).toBe(true);
});
