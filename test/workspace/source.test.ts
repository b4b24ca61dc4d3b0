import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { inspectSource, isDirty } from "../../src/workspace/source.ts";
import { git, write, yard } from "./fixture.ts";

const refusal = (pattern) => ({ type: "input_error", message: expect.stringMatching(pattern) });

test("finds the repository from a subfolder, through a symlink, whatever GIT_DIR says", async () => {
  const { top, repo } = yard();
  const root = repo({ "sub/a": "" }, "é x\ny");
  fs.symlinkSync(root, join(top, "link"));
  vi.stubEnv("GIT_DIR", "/nowhere");
  expect(await inspectSource(join(top, "link/sub"))).toEqual({
    root,
    cwd: `${root}/sub`,
    git_common_dir: `${root}/.git`,
  });
});

test("a plain folder and an ignored one are their own root", async () => {
  const { folder, repo } = yard();
  const ignored = join(repo({ ".gitignore": "tmp/\n", "tmp/deep/a": "" }), "tmp/deep");
  for (const cwd of [folder(), ignored])
    expect(await inspectSource(cwd)).toEqual({ root: cwd, cwd, git_common_dir: null });
});

test("refuses what is no project folder", async () => {
  const { top, repo, folder } = yard();
  const root = repo();
  git(top, "init", "-q", "--bare", "bare");
  await expect(inspectSource(join(top, "none"))).rejects.toMatchObject(refusal(/--cwd .* does not exist/));
  await expect(inspectSource(join(root, "a.txt"))).rejects.toMatchObject(refusal(/--cwd .* is a file/));
  await expect(inspectSource(join(top, "bare"))).rejects.toMatchObject(refusal(/bare repository/));
  await expect(inspectSource(join(root, ".git/refs"))).rejects.toMatchObject(refusal(/inside a .git/));
  await expect(inspectSource(folder({ ".git": "gitdir: /gone\n" }))).rejects.toMatchObject(refusal(/cannot read/));
});

test("refuses a missing git, an old one, and a repository that git distrusts", async () => {
  const { repo, folder } = yard();
  const [root, bin, path] = [repo(), folder(), process.env.PATH];
  const standIn = (script) => fs.writeFileSync(join(bin, "git"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv("PATH", bin);
  await expect(inspectSource(root)).rejects.toMatchObject(refusal(/not installed/));
  standIn("echo git version 2.37.1");
  await expect(inspectSource(root)).rejects.toMatchObject(refusal(/2\.37\.1 is too old/));
  standIn(`PATH='${path}' GIT_TEST_ASSUME_DIFFERENT_OWNER=1 GIT_CONFIG_NOSYSTEM=1 exec git "$@"`);
  await expect(inspectSource(root)).rejects.toMatchObject(refusal(/another user owns.*safe\.directory/));
});

test("a store inside the source is not dirt, and asking writes no index", async () => {
  const root = yard().repo();
  const source = await inspectSource(root);
  write(root, { "store/job.json": "{}", "a.txt": "one\n" });
  const index = fs.statSync(join(root, ".git/index")).ino;
  expect(await isDirty(source, join(root, "store"))).toBe(false);
  expect(await isDirty(source, "/elsewhere")).toBe(true);
  expect(fs.statSync(join(root, ".git/index")).ino).toBe(index);
});
