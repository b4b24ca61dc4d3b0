import { existsSync, renameSync, symlinkSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ifThreadFree, whileTidying } from "../../../src/admin/housekeeping/in-use.ts";
import { tryMutex } from "../../../src/store/locks/mutex.ts";
import { age, follow, storeIn, untilGone } from "../../job/threads.ts";
import { type Box, newBox, script } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";

const DEP = "node_modules/dep/index.js";
const DEEP = "node_modules/dep/lib/inner/deep.js";
const CHECK = ["--verify", `grep -q one ${DEP} && test -f a`];
const rootOf = (job) => job.execution_workspace.path;
const has = (job, path = DEP) => existsSync(join(rootOf(job), path));
const stateOf = (box: Box, job) => join(storeIn(box), "workspaces", job.job_id);

async function project(files = {}) {
  const box = await newBox();
  const ignored = { ".gitignore": "node_modules\n.venv\ntarget\n" };
  const repo = box.repo({ ...ignored, [DEP]: "one\n", ...files });
  async function work(bash = "true", ...flags: string[]) {
    const { json } = await box.run(repo, [{ bash: `echo a > a; ${bash}` }, done()], ...STAND_IN, ...flags);
    await untilGone(box, json);
    return json;
  }
  const call = async (name: string, job, ...flags: string[]) => (await box.cli([name, job.job_id, ...flags])).json;
  const several = (count: number) => Promise.all(Array.from({ length: count }, () => work()));
  return { box, repo, ignored, work, call, several };
}

test("the three newest of each repository keep their copies, and every call that needs them gets them back", async () => {
  const { box, repo, ignored, work, call, several } = await project();
  const elsewhere = (await box.run(box.repo({ ...ignored, [DEP]: "" }), [{ bash: "touch a" }, done()], ...STAND_IN))
    .json;
  const old = await Promise.all([work("true", ...CHECK), work(), work("exit 1", "--verify", "false")]);
  const [verified, opened, failed] = old;
  const newer = await several(3);
  const holders = () => [...old, ...newer].filter((job) => has(job));
  expect([holders(), has(elsewhere)]).toEqual([newer, true]);
  expect((await call("status", opened)).workspace_note).toContain(`claude-delegate open ${opened.job_id}`);

  const again = await call("reverify", verified);
  expect([again.ok, again.verification.verdict, again.open_risks]).toEqual([true, "fixed", verified.open_risks]);
  const visit = await call("open", opened);
  expect([visit.opened.new_round, visit.workspace_note]).toEqual([false, undefined]);
  expect([has(verified), has(opened), holders().length]).toEqual([true, true, 3]);
  const resumed = (await follow(box, "resume", failed, [{ bash: `cp ${DEP} b` }, done()], ...CHECK)).json;
  expect([resumed.ok, resumed.changed_files, resumed.not_in_patch]).toEqual([true, ["a", "b"], undefined]);
  await untilGone(box, resumed);
  expect(holders()).toEqual(old);

  // A fork and a later job take from the source what their parent gave up. An edit by hand keeps a workspace whole.
  box.write(rootOf(verified), { a: "mine\n" });
  const reads = [{ bash: `cp ${DEP} c` }, done()];
  const followers = await Promise.all([
    follow(box, "fork", newer[0], reads),
    box.run(repo, reads, ...STAND_IN, "--after", newer[1].job_id),
  ]);
  expect(String(followers[0].json.warnings)).not.toContain("other packages");
  expect(followers.map(({ json }) => json.changed_files)).toEqual([["a", "c"], ["c"]]);
  for (const { json } of followers) await untilGone(box, json);
  expect(holders()).toEqual([verified, failed]);
  const landed = await call("accept", opened);
  expect([landed.ok, landed.saved]).toEqual([true, undefined]);
});

test("only what would come back the same is dropped, whatever its kind", async () => {
  const { box, repo, work, call, several } = await project({ "app/node_modules/x/i.js": "x\n", "Cargo.toml": "" });
  const outside = join(box.dir, "venv");
  for (const venv of [join(repo, ".venv"), outside])
    box.write(venv, { "pyvenv.cfg": "", "bin/tool": `#!/bin/sh\necho ${venv} ${repo}\n` });
  symlinkSync(join(repo, "app"), join(repo, "node_modules/app"));
  box.write(repo, { "setup.py": "" });
  Object.assign(box.env, { VIRTUAL_ENV: outside, CARGO_TARGET_DIR: join(box.dir, "shared-target") });
  const build =
    'mkdir -p target "$CARGO_TARGET_DIR" node_modules/.cache; touch target/CACHEDIR.TAG "$CARGO_TARGET_DIR/built"';
  const [edited, removed, setUp] = await Promise.all([
    work(`echo two > ${DEP}`),
    work("rm -r app/node_modules"),
    work("true", "--setup", "mkdir -p node_modules/new && touch node_modules/new/i.js"),
  ]);
  // After the others, so that it is among the newest three.
  const same = await work(`${build} node_modules/.cache/x; echo "$VIRTUAL_ENV" > "$TMPDIR/venv"`);
  const copy = box.read(box.env.TMPDIR, "venv").trim();
  const inside = ["node_modules", "app/node_modules", ".venv", "target"].map((path) => join(rootOf(same), path));
  const all = [...inside, copy, join(stateOf(box, same), "cargo-target")];
  expect(all.filter(existsSync)).toEqual(all);
  await several(3);
  expect(all.filter(existsSync)).toEqual([]);
  expect([has(edited), has(edited, ".venv"), has(setUp, "node_modules/new")]).toEqual([true, false, true]);

  expect((await call("open", same)).warnings).toEqual([expect.stringContaining("Nothing is changed")]);
  expect(box.read(copy, "bin/tool")).toContain(`${copy} ${rootOf(same)}`);
  expect((await call("accept", same)).saved).toBeUndefined();
  await call("open", removed);
  expect([has(removed), has(removed, "app/node_modules")]).toEqual([true, false]);

  for (const job of [edited, setUp]) age(job, 25);
  utimesSync(join(storeIn(box), "index/tidied"), 1, 1);
  await work();
  expect([box.read(rootOf(edited), DEP), has(setUp, "node_modules")]).toEqual(["two\n", false]);
  expect((await call("reverify", setUp, "--verify", "test -f node_modules/new/i.js -a -f a")).ok).toBe(true);
});

test("what only the set-up installed is dropped too, and every call that needs it runs the set-up again", async () => {
  const { box, repo, work, call } = await project({ lock: "" });
  box.write(repo, { node_modules: null });
  const broken = join(box.dir, "broken");
  const install = `mkdir -p ${dirname(DEEP)} && echo one | tee ${DEP} ${DEEP} lock`;
  const setUp = ["--setup", `${install} && test ! -e ${broken}`];
  const jobs = await Promise.all([
    ...[[], CHECK, [], []].map((flags) => work("true", ...setUp, ...flags)),
    work(`echo two | dd of=${DEEP}`, ...setUp),
  ]);
  const [opened, verified, resumed, forked, byWorker] = jobs;
  const byHand = await work("true", ...setUp);
  box.write(rootOf(byHand), { [DEEP]: "mine\n" });
  const newer = [await work("true", ...setUp), await work("true", ...setUp), await work("true", ...setUp)];
  expect([...jobs, byHand, ...newer].filter((job) => has(job))).toEqual([byWorker, byHand, ...newer]);

  // The source's own packages are not those that the jobs ran with, and half an install is none.
  box.write(repo, { "node_modules/other.js": "" });
  box.write(box.dir, { broken: "" });
  expect((await call("open", opened)).warnings.join()).toMatch(/--setup failed with exit code 1.*lacks node_modules/);
  box.write(box.dir, { broken: null });
  // The set-up also writes `lock`, and that is no edit of the user's.
  box.write(rootOf(opened), { mine: "" });
  const round = await call("open", opened, "--", "cp", DEP, "b");
  expect([round.ok, round.changed_files, round.warnings]).toEqual([true, ["a", "b", "mine"], opened.warnings]);
  expect(has(opened, "node_modules/other.js")).toBe(false);

  const again = await call("reverify", verified);
  expect([again.ok, again.open_risks]).toEqual([true, verified.open_risks]);
  for (const [action, job] of [
    ["resume", resumed],
    ["fork", forked],
  ]) {
    const { json } = await follow(box, action, job, [{ bash: `cp ${DEP} b` }, done()]);
    expect([json.ok, json.changed_files, String(json.warnings)]).toEqual([
      true,
      ["a", "b"],
      expect.not.stringMatching(/gave up/),
    ]);
  }
  const withoutInstall = await follow(box, "fork", forked, [done()], "--setup", "true");
  expect(withoutInstall.json.warnings.join()).toContain("gave up node_modules");
  expect((await call("accept", round)).saved).toBeUndefined();
});

test("after a day, what a worker installed stays wherever it lies, and other packages are named despite a set-up", async () => {
  const { box, repo, work, call } = await project({ ".gitignore": ".venvs\nnode_modules\n", [DEEP]: "one\n" });
  const excluding = ["--task-packet-json", JSON.stringify({ execution_policy: { exclude_globs: ["node_modules"] } })];
  const jobs = await Promise.all([
    work("mkdir -p .venvs/dev && touch .venvs/dev/pyvenv.cfg"),
    work("touch node_modules/added.js", ...excluding),
    work("true", "--setup", "true", ...CHECK),
    work(`echo two | dd of=${DEEP}`),
  ]);
  const [nested, excluded, setUp, deep] = jobs;
  box.write(repo, { [DEP]: "one, and more\n" });
  for (const job of jobs) age(job, 25);
  utimesSync(join(storeIn(box), "index/tidied"), 1, 1);
  await work();
  expect([has(nested, ".venvs/dev"), has(excluded, "node_modules/added.js"), has(setUp)]).toEqual([true, true, false]);
  expect([deep.not_in_patch, box.read(rootOf(deep), DEEP)]).toEqual([undefined, "two\n"]);
  expect((await call("reverify", setUp)).open_risks.join()).toContain("other packages");
});

test("what does not come back as it was is named, and a killed drop or an install by hand loses nothing", async () => {
  const { box, repo, work, call, several } = await project();
  const [gone, changed, killed, byHand] = await Promise.all([1, 2, 3, 4].map(() => work("true", ...CHECK)));
  await several(3);

  const { is_deleted: _, ...halfway } = box.read(stateOf(box, killed), "dropped.json");
  box.write(stateOf(box, killed), { "dropped.json": JSON.stringify(halfway) });
  box.write(rootOf(killed), { [DEP]: "" });
  expect(await call("reverify", killed)).toMatchObject({ ok: true });
  box.write(rootOf(byHand), { [DEP]: "mine\n" });
  expect((await call("open", byHand)).warnings.join()).toContain("other packages");
  expect(box.read(rootOf(byHand), DEP)).toBe("mine\n");

  renameSync(join(repo, "node_modules"), join(box.dir, "away"));
  const without = await call("reverify", gone);
  expect([without.ok, without.open_risks.join()]).toEqual([false, expect.stringContaining("lacks node_modules")]);
  renameSync(join(box.dir, "away"), join(repo, "node_modules"));
  const mended = await call("reverify", gone);
  expect([mended.ok, mended.open_risks]).toEqual([true, gone.open_risks]);

  box.write(repo, { [DEP]: "one, and more\n" });
  expect((await follow(box, "fork", changed, [done()])).json.warnings.join()).toContain("other packages");
  expect((await call("reverify", changed)).open_risks.join()).toContain("other packages");
  expect((await follow(box, "resume", changed, [done()])).json.warnings.join()).toContain("other packages");
});

test("a batch leaves three copies, a thread in use keeps its own, and a prune waits for a tidy", async () => {
  const { box, repo, work } = await project();
  const store = storeIn(box);
  const first = await work();
  const used = tryMutex(store, `thread:${first.job_id}`);
  const task = { goal: script([{ bash: "touch a" }, done()]) };
  box.write(box.dir, { "batch.json": JSON.stringify([task, task, task, task, task]) });
  const batch = (await box.cli(["--batch-file", join(box.dir, "batch.json"), ...STAND_IN], { cwd: repo })).json;
  const jobs = await Promise.all(batch.jobs.map(async ({ job_id }) => (await box.cli(["status", job_id])).json));
  for (const job of [batch, ...jobs]) await untilGone(box, job);
  expect([jobs.filter((job) => has(job)).length, has(first)]).toEqual([3, true]);

  const asPrune = () => ifThreadFree(store, first.job_id, "busy", async () => "had it");
  expect(await asPrune()).toBe("busy");
  used.release();
  let pruning: Promise<string>;
  await whileTidying(store, first.job_id, async () => {
    pruning = asPrune();
    await setImmediate();
  });
  expect(await pruning).toBe("had it");
});
