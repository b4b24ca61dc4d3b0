import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { root } from "../../scripts/setup.mjs";
import { WRITE_A } from "../job/faults/scene.ts";
import { newBox, script } from "../support/box.ts";
import { done } from "../support/project.ts";
import { STAND_IN } from "../support/stand-in.ts";

const MB = 1024 * 1024;

/** A box whose store is a 4 MB file system, mounted in a namespace that only this test's calls enter. */
async function boxWithSmallStore(context: TestContext) {
  const box = await newBox(context);
  const disk = join(box.dir, "state");
  mkdirSync(disk);
  const asUser = process.getuid?.() !== 0;
  const mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo && read -r _';
  const holder = spawn("unshare", [...(asUser ? ["--map-root-user"] : []), "--mount", "sh", "-c", mount, disk]);
  context.onTestFinished(() => void holder.stdin.end());
  await Promise.race([once(holder.stdout, "data"), once(holder, "exit")]);
  expect(holder.exitCode, "This test needs a mount namespace.").toBeNull();
  const enter = [
    "nsenter",
    `--target=${holder.pid}`,
    "--mount",
    ...(asUser ? ["--user", "--preserve-credentials"] : []),
  ];
  const shell = async (command: string) => (await box.exec([...enter, "sh", "-c", command])).stdout;
  const cli = (...args: string[]) => box.exec([...enter, process.execPath, join(root, "dist/cli.js"), ...args]);
  return {
    box,
    shell,
    cli,
    /** A command that takes all the room that is left. */
    fill: `cat /dev/zero > ${disk}/filler`,
    free: () => shell(`rm -f ${disk}/filler`),
    drafts: () => shell(`find ${disk} -name '*.tmp'`),
    run: (repo: string, steps: object[]) => cli("--cwd", repo, "--prompt", script(steps), ...STAND_IN, "--full"),
  };
}

const NO_SPACE = expect.stringMatching(/no space left|disk is full/i);

describe.concurrent("a disk that fills", () => {
  test("while the workspace is made is workspace_error, and leaves nothing", async (context) => {
    const { box, run, drafts } = await boxWithSmallStore(context);
    const repo = box.repo({ "large.bin": randomBytes(5 * MB) });
    const { json } = await run(repo, [done()]);
    expect(json).toMatchObject({ ok: false, error_type: "workspace_error" });
    expect(json.error_message).toMatch(/Cannot make a workspace.*large\.bin/s);
    expect(box.git(repo, "worktree", "list").split("\n")).toHaveLength(1);
    expect(await drafts()).toBe("");
    expect((await run(box.repo(), [WRITE_A, done()])).json.ok).toBe(true);
  });

  test("while the patch is written is not ok, keeps the workspace, and leaves no half file", async (context) => {
    const { box, run, shell, drafts } = await boxWithSmallStore(context);
    // The file and its snapshot fit, and a third copy does not.
    const { json } = await run(box.repo(), [{ bash: `head -c ${1.5 * MB} /dev/urandom > large.bin` }, done()]);
    expect(json).toMatchObject({
      ok: false,
      error_type: "workspace_error",
      error_message: NO_SPACE,
      changed_files: null,
    });
    expect(json.error_message).toContain("Cannot write the patch");
    expect(await shell(`ls ${json.job_path}`)).not.toContain("workspace.patch");
    expect(Number(await shell(`wc -c < ${json.execution_workspace.path}/large.bin`))).toBe(1.5 * MB);
    expect(await drafts()).toBe("");
  });

  test.for([
    { name: "a short result", last: [done()], type: "workspace_error" },
    { name: "a long result", last: [{ flood: 1, line: MB / 2, as: "messages" }, { exit: 1 }], type: "runtime_error" },
  ])("under a worker with $name still gets an outcome, and a resume has the work", async ({ last, type }, context) => {
    const { box, run, cli, fill, free, drafts } = await boxWithSmallStore(context);
    const { json } = await run(box.repo(), [WRITE_A, { bash: fill }, ...last]);
    expect(json).toMatchObject({ ok: false, error_type: type, error_message: NO_SPACE, changed_files: null });
    expect(await drafts()).toBe("");
    await free();
    const resumed = await cli(
      "--resume-job",
      json.job_path,
      "--delta-prompt",
      script([done({ changed_files: ["a.txt"] })], 2),
    );
    expect(resumed.json).toMatchObject({ ok: true, changed_files: ["a.txt"] });
  });

  test("before the job is refused, and says what to do", async (context) => {
    const { box, run, shell, fill } = await boxWithSmallStore(context);
    await shell(fill);
    const { code, json } = await run(box.repo(), [done()]);
    expect([code, json]).toMatchObject([2, { error_type: "input_error", error_message: NO_SPACE }]);
  });
});
