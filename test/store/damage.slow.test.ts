import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { WRITE_A, watchdogOf } from "../job/faults/scene.ts";
import { startDaemon } from "../schedule/daemons.ts";
import { type Box, newBox, script, until } from "../support/box.ts";
import { done } from "../support/project.ts";
import { STAND_IN } from "../support/stand-in.ts";

const FLAGS = [...STAND_IN, "--no-verify"];
const storeOf = (box: Box) => join(box.dir, "state", "claude-delegate");
const idsOf = (jobs) => jobs.map((job) => job.job_id).sort();
const named = (jobs) => jobs.flatMap((job) => ["--job", job.job_id]);

const WAYS = ["cut short", "empty", "of the wrong shape", "a folder"] as const;

function damage(path: string, way: (typeof WAYS)[number]) {
  const text = lstatSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : '{"format": 1}';
  const wasFolder = lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
  rmSync(path, { recursive: true, force: true });
  if (way === "a folder" && !wasFolder) mkdirSync(join(path, "inner"), { recursive: true });
  else writeFileSync(path, way === "empty" ? "" : way === "cut short" ? text.slice(0, text.length / 2 + 1) : "[1]\n");
}

/** A job that has written a.txt and goes on for ever. */
async function working(box: Box, repo: string) {
  const { json } = await box.submit(repo, [WRITE_A, { hang: true }], ...FLAGS);
  await until(() => existsSync(join(box.read(json.job_path, "job.json").workspace.root, "a.txt")));
  return { ...json, pid: box.read(json.job_path, "job.json").pid };
}

describe.each(WAYS)("a file that is %s", (way) => {
  test("in an ended job is named, and every call on many jobs goes on", async () => {
    const box = await newBox();
    const repo = box.repo();
    const call = async (...args: string[]) => {
      const reply = await box.cli(args, { cwd: repo });
      expect(reply.json?.error_type ?? "", `${args[0]}: ${reply.stdout}`).not.toMatch(/internal/);
      return reply;
    };
    const run = async () => (await box.submit(repo, [WRITE_A, done()], ...FLAGS)).json;
    const [good, record, outcome, notes, others] = [await run(), await run(), await run(), await run(), await run()];
    const all = [good, record, outcome, notes, others];
    for (const job of all) await until(() => !existsSync(join(job.job_path, "control.fifo")));
    const bad = [`${record.job_path}/job.json`, `${outcome.job_path}/normalized.json`, `${notes.job_path}/review.json`];
    const rest = readdirSync(others.job_path).filter((name) => !/^(job|normalized)\.json$/.test(name));
    for (const path of [...bad, ...rest.map((name) => join(others.job_path, name))]) damage(path, way);
    const naming = (paths: string[]) => paths.toSorted().map((path) => expect.stringContaining(`${path} is damaged`));

    for (const args of [["--status"], ["--status", "--full"], ["--collect"]]) {
      const { code, json } = await call(...args);
      expect([code, idsOf(json.jobs), json.warnings.sort()]).toEqual([0, idsOf([good, others]), naming(bad)]);
    }
    for (const operation of ["--status", "--wait-all", "--cancel"]) {
      const { jobs } = (await call(operation, ...named(all))).json;
      expect(jobs.map((job) => job.ok)).toEqual([true, false, false, false, true]);
      expect(jobs.flatMap((job) => job.error_message ?? []).sort()).toEqual(naming(bad));
    }
    expect((await call("--wait-any", ...named([record, good]))).json).toMatchObject({
      job_id: record.job_id,
      pending: [good.job_path],
    });
    const ledger = (await call("--ledger")).json;
    expect([ledger.jobs.length, ledger.warnings]).toEqual([4, naming([bad[0]])]);
    expect((await call("--list-sessions")).json.sessions).toHaveLength(4);
    expect((await call("--ledger-stats")).code).toBe(0);
    expect((await call("--watch", "--wait-timeout-seconds", "0")).stdout).toContain(good.job_id.slice(0, 6));
    expect((await call("--compact-terminal-older-than-hours", "0")).json.compacted).toHaveLength(4);

    const pruned = (await call("--prune-terminal-older-than-hours", "0")).json;
    expect(pruned.pruned.sort(), JSON.stringify(pruned.kept)).toEqual(idsOf([good, outcome, notes, others]));
    expect(pruned.kept).toEqual([{ job_id: record.job_id, reason: naming([bad[0]])[0] }]);
  });

  test("in a running job keeps neither its slot nor its work from anybody", async () => {
    const box = await newBox();
    const repo = box.repo();
    box.env.CLAUDE_DELEGATE_MAX_PARALLEL = "2";
    const [request, record] = [await working(box, repo), await working(box, repo)];
    const { json: next } = await box.submit(repo, [done()], ...FLAGS);
    expect(next.state).toBe("queued");
    damage(join(request.job_path, "request.json"), way);
    const others = ["normalized.json", "handoff.json", "worker.json", "reserve", "claims.txt", "supervisor.log"];
    for (const name of ["job.json", ...others]) damage(join(record.job_path, name), way);
    for (const { pid } of [request, record]) process.kill(pid, "SIGKILL");

    const { jobs } = (await box.cli(["--wait-all", ...named([request, record, next])])).json;
    const lost = { state: "failed", error_type: "supervisor_lost", changed_files: ["a.txt"] };
    expect(jobs).toMatchObject([lost, lost, { ok: true }]);
    expect(jobs[0].error_message).toContain(`${request.job_path}/request.json is damaged`);
    expect((await box.cli(["--diff", "--job", request.job_id])).stdout).toContain("+a");
    const resumed = await box.cli(["--resume-job", record.job_id, "--delta-prompt", script([done()], 2)]);
    expect(resumed.json).toMatchObject({ ok: true, changed_files: ["a.txt"] });
    expect((await box.cli(["--prune-terminal-older-than-hours", "0", "--force"])).json.pruned).toHaveLength(4);
  });

  test("outside the jobs' folders is made anew", async () => {
    const box = await newBox();
    const [repo, store] = [box.repo(), storeOf(box)];
    Object.assign(box.env, { CLAUDE_DELEGATE_MAX_PARALLEL: "1", CLAUDE_CODE_SESSION_ID: "host" });
    const { json: first } = await box.run(repo, [WRITE_A, done()], ...FLAGS, "--queue", "--submit");
    await box.cli(["--cancel", "--job", first.job_id]);
    const jobs = [first];
    const filesIn = (folder: string) =>
      readdirSync(join(store, folder), { recursive: true, encoding: "utf8" })
        .map((name) => join(folder, name))
        .filter((name) => lstatSync(join(store, name), { throwIfNoEntry: false })?.isFile());
    const rounds = [
      () => ["ledger.jsonl", "queue/bell", ...filesIn("hosts")],
      () => filesIn("index/lookup"),
      () => ["index/totals.json", "index/complete", "index/tidied"],
      () => ["index/live", "index/open", "index/lookup", "queue/tickets"],
    ];
    for (const names of rounds) {
      await box.cli(["--ledger-stats"]);
      for (const name of names()) damage(join(store, name), way);
      const { json: queued } = await box.submit(repo, [done()], ...FLAGS, "--queue");
      jobs.push((await box.cli(["--cancel", "--job", queued.job_id])).json);
      expect(jobs.at(-1), JSON.stringify(queued)).toMatchObject({ state: "cancelled" });
      expect(idsOf((await box.cli(["--ledger"])).json.jobs)).toEqual(idsOf(jobs));
      expect(idsOf((await box.cli(["--status"], { cwd: repo })).json.jobs)).toEqual(idsOf(jobs));
    }
    expect((await box.run(repo, [done()], ...FLAGS)).json.ok).toBe(true);
    expect((await box.cli(["--prune-terminal-older-than-hours", "0", "--force"])).json.pruned).toHaveLength(6);
  });
});

test("a job that has lost every record can be cancelled and pruned, and its worker is ended", async () => {
  const box = await newBox();
  const job = await working(box, box.repo());
  process.kill(await watchdogOf(box, job.job_id), "SIGKILL");
  process.kill(job.pid, "SIGKILL");
  for (const name of ["job.json", "job.spare.json", "request.json", "lock.fifo", "control.fifo"])
    damage(join(job.job_path, name), "cut short");
  const doctor = (await box.cli(["--doctor"])).stdout;
  expect(doctor).toContain(`${job.job_path}/job.json is damaged`);
  expect(await box.cli(["--cancel", "--job", job.job_id])).toMatchObject({
    code: 0,
    json: { ok: false, error_message: expect.stringContaining("job.json is damaged") },
  });
  expect((await box.cli(["--prune-terminal-older-than-hours", "0", "--force"])).json.pruned).toEqual([job.job_id]);
  expect(existsSync(job.job_path)).toBe(false);
});

test("a queued job with a damaged request can be cancelled, and the daemon ends it", async () => {
  const box = await newBox();
  const repo = box.repo();
  const queue = async () => (await box.submit(repo, [done()], ...FLAGS, "--queue")).json;
  const [cancelled, started] = [await queue(), await queue()];
  for (const job of [cancelled, started]) damage(join(job.job_path, "request.json"), "cut short");
  const error_message = expect.stringContaining("request.json is damaged");
  expect((await box.cli(["--cancel", "--job", cancelled.job_id])).json).toMatchObject({ state: "cancelled" });
  const daemon = await startDaemon(box);
  expect((await box.cli(["--wait", "--job", started.job_id])).json).toMatchObject({ state: "failed", error_message });
  daemon.child.kill("SIGTERM");
  await daemon.done;
});

test("damaged jobs of a batch fail alone", async () => {
  const box = await newBox();
  box.env.CLAUDE_DELEGATE_MAX_PARALLEL = "1";
  const gate = join(box.dir, "gate");
  const goals = [[done()], [{ wait_for: gate }, done()], [done()], [done()], [WRITE_A, done()]];
  const stdin = JSON.stringify(goals.map((steps) => ({ goal: script(steps) })));
  const { json: batch } = await box.cli(["--batch-file", "-", "--submit", ...FLAGS], { cwd: box.repo(), stdin });
  const paths = batch.jobs.map(({ job_id: id }) => join(storeOf(box), "jobs", id.slice(0, 2), id));
  await until(() => box.read(paths[1], "job.json").phase === "working");
  damage(join(paths[0], "normalized.json"), "empty");
  for (const name of ["job.json", "job.spare.json"]) damage(join(paths[2], name), "empty");
  damage(join(paths[3], "request.json"), "empty");
  box.write(box.dir, { gate: "" });
  const { json } = await box.cli(["--wait", "--job", batch.job_id]);
  expect(json.jobs.map((job) => job.ok)).toEqual([false, true, false, false, true]);
  expect(json.error_message).toContain("3 of 5 jobs are not ok");

  damage(join(paths[1], "workspace.patch"), "a folder");
  const { stdout } = await box.cli(["--diff", "--job", batch.job_id]);
  expect(stdout).toMatch(/\+\+\+ b\/a.txt.*workspace.patch is damaged/s);
  damage(join(paths[1], "events.jsonl"), "a folder");
  const logs = await box.cli(["--logs", "--job", batch.job_id]);
  expect([logs.code, logs.stdout.match(/\S+ is damaged/g).length]).toEqual([0, 4]);
  expect(logs.stdout).toContain("a.txt");
  const report = await box.cli(["--report", "--job", batch.job_id]);
  expect([report.code, report.stdout]).toEqual([0, expect.stringMatching(/normalized.json is damaged.*a\.txt/s)]);
});

test.each([
  ["as Node starts", 'throw new Error("no start")', "no start"],
  ["in its own code", 'setImmediate(() => { throw new TypeError("bad " + process.env.MY_TOKEN) })', "bad [redacted]"],
])("a supervisor that crashes %s leaves the cause in the job's folder", async (_, code, cause) => {
  const box = await newBox();
  const isSupervisor = '/supervisor/.test(process.argv[1]) && !process.argv.includes("--settle")';
  box.write(box.dir, { "crash.cjs": `if (${isSupervisor}) { ${code} }` });
  Object.assign(box.env, { NODE_OPTIONS: `--require ${box.dir}/crash.cjs`, MY_TOKEN: "a-long-secret-value" });
  const { json } = await box.run(box.repo(), [done()], ...FLAGS);
  expect(json).toMatchObject({ error_type: "supervisor_lost", error_message: expect.stringContaining(cause) });
  expect(json.error_message).toContain(`${json.job_path}/supervisor.log`);
  expect(box.read(json.job_path, "supervisor.log")).toContain(cause);
});

test("a workspace's damaged records and a deleted source are named, and the jobs can be pruned", async () => {
  const box = await newBox();
  const [kept, deleted] = [box.repo(), box.repo()];
  const run = async (repo: string) => (await box.run(repo, [WRITE_A, done()], ...STAND_IN, "--verify", "true")).json;
  const jobs = [await run(kept), await run(deleted)];
  const records = join(storeOf(box), "workspaces", jobs[0].job_id);
  for (const name of readdirSync(records)) if (name.endsWith(".json")) damage(join(records, name), "cut short");
  rmSync(deleted, { recursive: true });
  expect((await box.cli(["--accept", "--job", jobs[0].job_id])).json).toMatchObject({
    error_type: "landing_refused",
    error_message: expect.stringMatching(/\.json is damaged/),
  });
  expect((await box.cli(["--reverify", "--job", jobs[1].job_id])).json.error_message).toContain(`${deleted} is gone`);
  const { json } = await box.cli(["--prune-terminal-older-than-hours", "0", "--force"]);
  expect(json.pruned.sort(), JSON.stringify(json)).toEqual(idsOf(jobs));
  expect(box.git(kept, "worktree", "list").split("\n")).toHaveLength(1);
});

test("a queued job whose source was deleted names the source, and can be retried elsewhere", async () => {
  const box = await newBox();
  const repo = box.repo();
  const { json: queued } = await box.submit(repo, [done()], ...FLAGS, "--queue");
  rmSync(repo, { recursive: true });
  const daemon = await startDaemon(box);
  const { json } = await box.cli(["--wait", "--job", queued.job_id]);
  expect(json).toMatchObject({ error_type: "workspace_error", error_message: expect.stringContaining(repo) });
  expect(json.error_message).not.toContain("spawn");
  expect((await box.cli(["--retry-job", json.job_id, "--cwd", box.repo()])).json.ok).toBe(true);
  daemon.child.kill("SIGTERM");
  await daemon.done;
});

test("the advice of a paused batch works as typed", async () => {
  const box = await newBox();
  const gate = join(box.dir, "gate");
  const stdin = JSON.stringify([1, 2].map(() => ({ goal: script([done()]) })));
  // Held before the worker: one that had begun would be resumed without its script.
  const held = ["--setup", `until [ -e ${gate} ]; do sleep 0.1; done`];
  const flags = ["--batch-file", "-", "--submit", "--artifacts-root", join(box.dir, "own"), ...held, ...FLAGS];
  const { json: batch } = await box.cli(flags, { cwd: box.repo(), stdin });
  const { json } = await box.cli(["--pause", "--job", batch.job_path]);
  box.write(box.dir, { gate: "" });
  const advice = /--resume-job \S+(?=\.$)/.exec(json.error_message)[0].split(" ");
  expect((await box.cli(advice)).json).toMatchObject({ ok: true });
});
