import { existsSync } from "node:fs";
import { join } from "node:path";
import { git, splitFields } from "./git.ts";
import { coveredBy, type RawPath, topmost } from "./raw-path.ts";
import { readStatus, type Status } from "./status.ts";
import { withoutSlash } from "./untracked.ts";

/** A source as it is now. */
export interface Survey extends Status {
  tracked: RawPath[];
  /** Tracked files whose edits git was told to overlook: assume-unchanged, skip-worktree, a sparse checkout. */
  overlooked: RawPath[];
  submodules: RawPath[];
  /** Ignored paths that `.worktreeinclude` asks for. */
  included: RawPath[];
}

export const SUBMODULE_MODE = "160000";

export async function surveyRepository(root: string, hidden: RawPath[]): Promise<Survey> {
  const [status, index, listed] = await Promise.all([
    readStatus(root, hidden),
    git(["ls-files", "-z", "--stage", "-v"], { cwd: root }),
    listWorktreeInclude(root),
  ]);
  const isHidden = coveredBy(hidden);
  const [tracked, overlooked, submodules] = [new Set<RawPath>(), new Set<RawPath>(), new Set<RawPath>()];
  for (const entry of splitFields(index)) {
    const path = entry.slice(entry.indexOf("\t") + 1);
    if (isHidden(path)) continue;
    (entry.startsWith(SUBMODULE_MODE, 2) ? submodules : tracked).add(path);
    if (!entry.startsWith("H")) overlooked.add(path);
  }
  const isIgnored = coveredBy(status.ignored);
  const isElsewhere = coveredBy([...hidden, ...status.dependencies]);
  const included = topmost(listed.filter((path) => isIgnored(path) && !isElsewhere(path)));
  return { ...status, tracked: [...tracked], overlooked: [...overlooked], submodules: [...submodules], included };
}

/** The file has the syntax of `.gitignore`, so git reads it. */
async function listWorktreeInclude(root: string): Promise<RawPath[]> {
  if (!existsSync(join(root, ".worktreeinclude"))) return [];
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"];
  return splitFields(await git(args, { cwd: root })).map(withoutSlash);
}
