import { join } from "node:path";
import { expect, test } from "vitest";
import { outsideChanges, watchOutside } from "../../src/workspace/watch.ts";
import { git, remove, write, yard } from "./fixture.ts";

test("sees changes in the source, observed roots and shared git state, and none of the job's own", async () => {
  const { top, repo, folder, prepare } = yard();
  const source = write(repo({ a: "1", b: "1", ".gitignore": ".env\ndist\n" }), { ".env": "1", "dist/a": "" });
  const observed = folder({ "deep/o": "1" });
  const { workspace, root, storeRoot } = await prepare(source, { storeRoot: join(source, "store") });
  const file = join(workspace.state_dir, "outside.json");
  await watchOutside(workspace.source, { observeRoots: [observed, join(top, "later")], storeRoot, file });
  git(write(root, { a: "2" }), "commit", "-qam", "Mine");
  expect(await outsideChanges(file)).toEqual({ source: [], observed: [], gitState: [] });

  remove(write(source, { a: "2", "é/new": "", ".env": "2", "dist/b": "", ".git/hooks/pre-commit": "" }), "b");
  write(observed, { "deep/o": "2" });
  write(top, { "later/x": "" });
  git(write(root, { a: "3" }), "stash");
  git(root, "config", "core.hooksPath", "x");
  git(root, "branch", "theirs");
  expect(await outsideChanges(file)).toEqual({
    source: [".env", "a", "b", "dist", "é/new"].map((path) => join(source, path)),
    observed: [join(top, "later/x"), join(observed, "deep/o")],
    gitState: ["config", "hooks/pre-commit", "refs/heads/theirs", "refs/stash"],
  });
});
