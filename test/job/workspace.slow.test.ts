import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox } from "../support/box.ts";
import { done } from "../support/project.ts";

test("the worker sees all of the user's work, and the patch holds none of it, nor what --setup made, nor the store", async () => {
  const box = await newBox();
  const ignored = { ".gitignore": "node_modules\n.env\n", ".worktreeinclude": ".env\n" };
  const repo = box.repo({ ...ignored, modified: "old\n", "old name": "same text\n", run: "x\n" }, { name: "mön repo" });
  box.write(repo, {
    modified: "mine\n",
    staged: "staged\n",
    untracked: "untracked\n",
    ".env": "env\n",
    "node_modules/dep/index.js": "dep\n",
  });
  box.git(repo, "add", "staged");
  const before = box.git(repo, "status", "--porcelain");
  const work = [
    "cat modified staged untracked .env node_modules/dep/index.js built > seen",
    "rm -rf node_modules; mv 'old name' 'new name'; chmod +x run; ln -s run link; printf '\\000\\377' > image; git init -q scratch; echo x > scratch/x",
  ];
  const flags = [
    "--setup",
    "echo built > built",
    "--verify",
    "test -f built && test -f seen && touch coverage",
    "--artifacts-root",
    join(repo, "jobs"),
    "--full",
  ];
  const { json } = await box.run(repo, [...work.map((bash) => ({ bash })), done()], ...flags);

  expect(json).toMatchObject({
    ok: true,
    execution_workspace: { mode: "copy", source: repo, source_was_dirty: true },
    verification: { verdict: "fixed" },
  });
  expect(json.changed_files.toSorted()).toEqual(["image", "link", "new name", "run", "seen"]);
  expect(json.not_in_patch.map((entry) => entry.path)).toEqual(
    expect.arrayContaining([expect.stringMatching(/^scratch/)]),
  );
  expect(existsSync(join(json.execution_workspace.path, "jobs"))).toBe(false);
  expect(box.git(repo, "status", "--porcelain")).toBe(before);
  expect(box.read(repo, "node_modules/dep/index.js")).toBe("dep\n");

  box.git(repo, "apply", json.artifacts.patch_path);
  expect(box.read(repo, "seen")).toBe("mine\nstaged\nuntracked\nenv\ndep\nbuilt\n");
});

test("a folder that is no repository runs like any other, and a shared job edits the source itself", async () => {
  const box = await newBox();
  const folder = join(box.dir, "plain");
  mkdirSync(folder);
  box.write(folder, { a: "1\n" });
  const steps = [{ bash: "echo 2 >> a" }, done()];
  expect((await box.run(folder, steps)).json).toMatchObject({
    ok: true,
    changed_files: ["a"],
    execution_workspace: { mode: "copy" },
  });
  expect(box.read(folder, "a")).toBe("1\n");

  const shared = await box.run(folder, steps, "--workspace-mode", "shared", "--verify", "grep 2 a", "--full");
  expect(shared.json).toMatchObject({
    ok: true,
    changed_files: ["a"],
    verification: { status: "passed", verdict: null },
  });
  expect(box.read(folder, "a")).toBe("1\n2\n");
  expect(existsSync(join(folder, ".git"))).toBe(false);
});

test("a failing --setup starts no worker, and a runtime that exits at once is a launch error", async () => {
  const box = await newBox();
  const repo = box.repo();
  const setup = await box.run(repo, [done()], "--setup", "echo no compiler; exit 3");
  expect(setup.json).toMatchObject({
    ok: false,
    error_type: "workspace_error",
    changed_files: [],
    error_message: expect.stringMatching(/exit code 3.*no compiler/),
  });

  box.write(box.bin, { broken: "#!/bin/sh\necho native binary not installed >&2; exit 1\n" });
  const launch = await box.run(repo, [done()], "--runtime-bin", "broken");
  expect(launch.json).toMatchObject({
    ok: false,
    state: "failed",
    error_type: "launch_error",
    error_message: expect.stringContaining("native binary not installed"),
  });
  expect([setup.code, launch.code, box.model.requests.length]).toEqual([1, 1, 0]);
});
