import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withTree } from "../../../src/workspace/git/trees.ts";
import { listUntracked } from "../../../src/workspace/git/untracked.ts";
import { untrackedIfAllKnown } from "../../../src/workspace/snapshots/known-files.ts";
import { openSnapshots } from "../../../src/workspace/snapshots/open-snapshots.ts";
import { readRecord } from "../../../src/workspace/snapshots/records.ts";
import { git, remove, write, yard } from "../fixture.ts";

test("the walk says what git says, or leaves it to git", async () => {
  const { repo, prepare } = yard();
  const files = { ".gitignore": "dist\n", ".gitmodules": "", "a/é": "1", "a/b/x": "1", "a-b/x": "1" };
  const { workspace, root, tree } = await prepare(repo(files));
  const { stamps } = readRecord(workspace, "latest");
  const byGit = () => withTree(workspace, tree, (options) => listUntracked(options, []));
  expect(untrackedIfAllKnown(root, stamps)).toEqual(await byGit());
  write(root, { "a/é": "2", "a/node_modules/p/x": "", "a-b/node_modules/.git/HEAD": "" });
  fs.mkdirSync(join(root, "node_modules"));
  expect(untrackedIfAllKnown(root, stamps)).toEqual(await byGit());

  for (const path of ["a/b/new", "a/.git", "a/b/node_modules"]) {
    expect(untrackedIfAllKnown(write(root, { [path]: "" }), stamps), path).toBeNull();
    remove(root, path);
  }
  for (const path of ["dist", "new/node_modules"]) {
    fs.mkdirSync(join(root, path), { recursive: true });
    expect(untrackedIfAllKnown(root, stamps), path).toBeNull();
    remove(root, path.split("/")[0]);
  }
  expect(untrackedIfAllKnown(root, new Map([...stamps, ["node_modules/x", "="]]))).toBeNull();
  remove(root, ".gitmodules");
  fs.symlinkSync("a", join(root, ".gitmodules"));
  expect(untrackedIfAllKnown(root, stamps)).toBeNull();
});

test("an edit that keeps size and time is found among many files", async () => {
  const { repo, prepare } = yard();
  const many = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`d${at % 3}/${at}`, "1"]));
  const source = repo(many);
  const { root, tree, finish } = await prepare(source);
  expect(tree).toBe(git(source, "rev-parse", "HEAD^{tree}").trim());
  const { atime, mtime } = fs.statSync(join(root, "d2/998"));
  fs.utimesSync(join(write(root, { "d2/998": "2" }), "d2/998"), atime, mtime);
  remove(root, "d0/0");
  expect((await finish()).paths).toEqual(["d0/0", "d2/998"]);
});

test("what a content filter writes during the checkout is not the worker's", async () => {
  const { repo, prepare } = yard();
  const source = repo({ "sub/a.f": "1", "sub/.gitattributes": "*.f filter=note\n" });
  git(source, "config", "filter.note.smudge", "touch noted; cat");
  const { root, finish } = await prepare(source, { mode: "worktree" });
  expect(fs.existsSync(join(root, "noted"))).toBe(true);
  expect((await finish()).paths).toEqual([]);
});

test("changed files read the same before and after the changes are listed", async () => {
  const { repo, prepare } = yard();
  const source = repo({ edited: "1", gone: "2", moved: "3".repeat(50), same: "4" });
  const { workspace, root, tree: base, finish } = await prepare(source);
  remove(write(root, { edited: "5", é: "6" }), "gone");
  fs.renameSync(join(root, "moved"), join(root, "there"));
  const { tree } = await finish();
  const [listed, compared] = [openSnapshots(workspace), openSnapshots(workspace)];
  expect(await compared.changes(base, tree)).toHaveLength(4);
  for (const path of ["edited", "gone", "moved", "there", "é", "same"])
    for (const of of [base, tree]) expect(await compared.read(of, path)).toEqual(await listed.read(of, path));
});
