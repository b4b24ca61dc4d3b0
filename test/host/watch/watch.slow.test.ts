import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox, until } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";

const waitFor = (path) => `until [ -e ${path} ]; do sleep 0.1; done`;

test("a pipe gets a line for each change, from before the store exists until the review", async () => {
  const box = await newBox();
  const repo = box.repo();
  const watcher = box.start(["--watch"], { cwd: repo });
  const steps = [{ bash: `${waitFor(join(box.dir, "work"))}; touch made` }, { ...done(), cost: 0.25 }];
  const check = `${waitFor(join(box.dir, "check"))}; test -e made`;
  const { job_id: id } = (await box.submit(repo, steps, ...STAND_IN, "--verify", check)).json;
  const named = box.start(["--watch", "--job", id]);
  const shows = (fields) => until(() => new RegExp(`^${id}\t${fields}\tDo the task`, "m").test(watcher.output.stdout));

  await shows("working\tBash\t\\w+\t-\t-");
  box.write(box.dir, { work: "" });
  await shows("verifying\t-\t\\w+\t\\$0.25\\+\t-");
  const elsewhere = await box.cli(["--watch", "--wait-timeout-seconds", "0"], { cwd: box.repo() });
  expect([elsewhere.code, elsewhere.stdout]).toEqual([0, ""]);
  box.write(box.dir, { check: "" });
  await shows("finished\t-\t\\w+\t\\$0.25\tfixed");
  expect(await named.done).toMatchObject({ code: 0, stdout: expect.stringMatching(/\tfixed\t.*\n$/) });
  await box.cli(["--accept", "--job", id]);
  await shows("accepted\t-\t\\w+\t\\$0.25\tfixed");

  watcher.child.kill("SIGINT");
  const { code, stdout } = await watcher.done;
  const withoutTime = stdout.split("\n").map((line) => line.split("\t").toSpliced(3, 1).join());
  expect(withoutTime.filter((line, at) => line === withoutTime[at - 1])).toEqual([]);
  expect(code).toBe(0);
});

test("a job whose supervisor dies is shown as lost", async () => {
  const box = await newBox();
  const job = (await box.submit(box.repo(), [{ hang: true }], ...STAND_IN, "--no-verify")).json;
  const watcher = box.start(["--watch", "--job", job.job_id]);
  await until(() => watcher.output.stdout.includes("working"));
  process.kill(box.read(job.job_path, "job.json").pid, "SIGKILL");
  expect((await watcher.done).stdout).toMatch(/\tfailed\t.*\tsupervisor_lost\t/);
});
