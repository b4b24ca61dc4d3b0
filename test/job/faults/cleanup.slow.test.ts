import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type Box, newBox, until } from "../../support/box.ts";
import { isAlive, killIfAlive } from "../../support/processes.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { expectKept, packet, policy, resume, WRITE_A } from "./scene.ts";

/**
 * Puts `escape` on PATH: it leaves a child in a session of its own, which ignores SIGTERM and keeps writing. With
 * `escape bare` the child has no environment.
 */
function addEscape(box: Box) {
  const pidFile = join(box.dir, "tmp", "escaped");
  const writer = `trap '' TERM; echo $$ > ${pidFile}; for _ in $(seq 4000); do echo x >> busy.txt; sleep 0.05; done`;
  const leave = `const env = process.argv[1] ? { TEST_BOX: process.env.TEST_BOX } : process.env;
child_process.spawn("/bin/sh", ["-c", process.env.WRITER], { detached: true, stdio: "ignore", env }).unref();`;
  box.env.WRITER = writer;
  box.write(box.bin, {
    escape: `#!/bin/sh\nnode -e '${leave}' "$@"\nuntil [ -s ${pidFile} ] && [ -s busy.txt ]; do sleep 0.05; done\n`,
  });
  return { pid: () => Number(box.read(box.dir, "tmp/escaped")) };
}

/** Puts `stray` on PATH. The test starts the child for it, so that the job has no chance to see where that came from. */
function addStray(box: Box) {
  const { pid } = addEscape(box);
  box.write(box.bin, {
    stray: `#!/bin/sh
[ -e ${box.dir}/tmp/strayed ] && exit 0
pwd > ${box.dir}/tmp/where
until [ -e ${box.dir}/tmp/strayed ]; do sleep 0.05; done
`,
  });
  const left = (async () => {
    const cwd = await until(() => box.read(box.dir, "tmp/where").trim());
    await box.exec(["escape", "bare"], { cwd });
    box.write(box.dir, { "tmp/strayed": "" });
  })();
  const end = async () => {
    await left;
    killIfAlive(pid());
    await until(async () => !(await isAlive(pid())));
  };
  return { end };
}

const UNCONFIRMED = {
  ok: false,
  error_type: "cleanup_unconfirmed",
  cleanup: { confirmed: false, error: expect.stringContaining("may have escaped") },
  changed_files: null,
  workspace_changes: null,
  git_head: null,
  tool_calls: null,
  artifacts: { patch_path: null },
};

describe.concurrent("a child in its own session that ignores SIGTERM and keeps writing", () => {
  test("is dead before the patch is taken", async (context) => {
    const box = await newBox(context);
    const { pid } = addEscape(box);
    const repo = box.repo();
    const { json } = await box.run(repo, [{ bash: "escape" }, done()]);
    expect(json).toMatchObject({ ok: true, cleanup: { method: "process_scan", confirmed: true } });
    expect(await isAlive(pid())).toBe(false);
    box.git(repo, "apply", json.artifacts.patch_path);
    expect(box.read(repo, "busy.txt")).toBe(box.read(json.execution_workspace.path, "busy.txt"));
  });

  test.for(["--setup", "--verify"])("of %s is dead, and in no patch", async (flag, context) => {
    const box = await newBox(context);
    const { pid } = addEscape(box);
    const once = packet({ verification_contract: { proof: false } });
    const { json } = await box.run(box.repo(), [WRITE_A, done()], ...STAND_IN, ...once, flag, "escape");
    expect(json).toMatchObject({ ok: true });
    expect(await isAlive(pid())).toBe(false);
    expectKept(box, json.job_path, ["a.txt"]);
  });

  test("and has no environment is dead, or cleanup is unconfirmed", async (context) => {
    const box = await newBox(context);
    const { pid } = addEscape(box);
    const { json } = await box.run(box.repo(), [{ bash: "escape bare" }, done()], "--full");
    expect(json).toMatchObject((await isAlive(pid())) ? UNCONFIRMED : { ok: true, changed_files: ["busy.txt"] });
    killIfAlive(pid());
  });
});

describe.concurrent("a process that cannot be traced leaves cleanup unconfirmed", () => {
  test.for(["--setup", "--verify"])("after %s", async (flag, context) => {
    const box = await newBox(context);
    const stray = addStray(box);
    // An early run of the base would take the one stray to a folder that is then removed.
    const flags = [...STAND_IN, "--full", "--no-early-base", flag, "stray"];
    const { json } = await box.run(box.repo(), [WRITE_A, done()], ...flags);
    await stray.end();
    expect(json).toMatchObject(UNCONFIRMED);
    expect(existsSync(join(json.job_path, "workspace.patch"))).toBe(false);
    expect(existsSync(join(json.execution_workspace.path, "a.txt"))).toBe(flag === "--verify");
  });

  test("after the worker, and on every resume until it is gone; then the work is measured", async (context) => {
    const box = await newBox(context);
    const stray = addStray(box);
    const flags = [...STAND_IN, "--setup", "echo made > made.txt", ...policy({ allowed_write_paths: ["a.txt"] })];
    const first = await box.run(box.repo(), [WRITE_A, { bash: "stray" }, done()], ...flags, "--full");
    const second = await resume(box, first.json.job_path, [done()], "--full");
    await stray.end();
    expect([first.json, second.json]).toMatchObject([UNCONFIRMED, UNCONFIRMED]);

    const third = await resume(box, second.json.job_path, [done()]);
    expect(third.json.boundary.violations).toEqual([{ kind: "outside_write_scope", path: "busy.txt" }]);
    expectKept(box, third.json.job_path, ["a.txt", "busy.txt"]);
  });
});

test.concurrent("a check that hangs is ended at its limit, and fails", async (context) => {
  const box = await newBox(context);
  const contract = { commands: ["trap 'exit 0' TERM; sleep 600 & wait"], proof: false, timeout_seconds: 1 };
  const flags = [...STAND_IN, ...packet({ verification_contract: contract })];
  const { json } = await box.run(box.repo(), [WRITE_A, done()], ...flags);
  expect(json).toMatchObject({ error_type: "verification_failed", verification: { runs: [{ timed_out: true }] } });
  expectKept(box, json.job_path, ["a.txt"]);
});
