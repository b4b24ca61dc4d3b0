import { join } from "node:path";
import { expect, test } from "vitest";
import { gated, untilEnded } from "../host/hosts.ts";
import { newBox, until } from "../support/box.ts";

test("racing collectors get each ended job of the repository once, a lost one too", async () => {
  const box = await newBox();
  const [repo, other] = [box.repo({ "sub/a": "" }), box.repo()];
  const submit = async (gate, cwd = repo) => (await box.cli(["--submit", ...gated(box, gate)], { cwd })).json;
  box.write(box.dir, { open: "" });
  const [a, b, waited, elsewhere, lost, live] = await Promise.all([
    submit("open"),
    submit("open"),
    submit("open"),
    submit("open", other),
    submit("never"),
    submit("later"),
  ]);
  await box.cli(["--wait", "--job", waited.job_id]);
  await Promise.all([a, b, elsewhere].map((job) => untilEnded(box, job)));
  await until(() => box.read(lost.job_path, "job.json").phase === "working");
  process.kill(box.read(lost.job_path, "job.json").pid, "SIGKILL");

  const replies = await Promise.all(
    Array.from({ length: 8 }, () => box.cli(["--collect", "--cwd", join(repo, "sub")])),
  );
  for (const { code, json } of replies) expect([code, json.still_running]).toEqual([0, 1]);
  const handed = replies.flatMap(({ json }) => json.jobs).map((job) => [job.job_id, job.error_type]);
  const expected = [
    [a.job_id, undefined],
    [b.job_id, undefined],
    [lost.job_id, "supervisor_lost"],
  ];
  expect(handed.sort()).toEqual(expected.sort());

  await box.cli(["--cancel", "--job", live.job_id]);
  expect((await box.cli(["--collect"], { cwd: repo })).json).toEqual({ ok: true, jobs: [] });
});
