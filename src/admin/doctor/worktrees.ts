import { existsSync } from "node:fs";
import { join } from "node:path";
import { someOf } from "../../schema/text.ts";
import { namesIn } from "../../store/files.ts";
import { looksIntact } from "../../store/indexes/intact.ts";
import { lookUp } from "../../store/indexes/lookup.ts";
import { ID_PATTERN, jobDir, threadDir } from "../../store/paths.ts";
import { removeOrphan } from "../housekeeping/leftovers.ts";
import { goneWorktrees, Repositories, threadOfRoot } from "../housekeeping/repositories.ts";
import { type Check, type Finding, fine, problem, RUN_FIX, warning } from "./finding.ts";

/** A workspace of any store. */
const WORKSPACE_PATH = /\/workspaces\/[0-9a-z]{12}\/work\/|\/claude-delegate-workspaces[^/]*\//;

/** Threads whose jobs were all deleted by hand. The index knows of the rounds after a thread's first. */
function threadsWithNoJob(store: string): string[] {
  if (!looksIntact(store)) return [];
  const isThere = (id: string): boolean => existsSync(jobDir(store, id).path);
  return namesIn(threadDir(store, ""))
    .filter((id) => ID_PATTERN.test(id) && !isThere(id) && existsSync(join(threadDir(store, id), "snapshots")))
    .filter((id) => ![...lookUp(store, { threadId: id })].some(isThere));
}

/**
 * @finding worktrees Whether every workspace has a job.
 * @finding worktrees:orphaned Workspaces whose jobs were deleted by hand. `--fix` copies their work to `unsaved/` in
 * the store, and deletes them.
 * @finding worktrees:registered Entries of `git worktree list` for workspaces that are gone. `--fix` removes those.
 * @finding worktrees:foreign Entries of `git worktree list` for missing workspaces of another store, which may just
 * be unmounted.
 */
export const checkWorktrees: Check = async ({ store, source }) => {
  const findings: Finding[] = [];
  const orphans = threadsWithNoJob(store);
  if (orphans.length > 0) {
    const message = `These workspaces belong to no job: ${someOf(orphans.map((id) => threadDir(store, id)))}.`;
    const fix = async (): Promise<void> => {
      for (const id of orphans) await removeOrphan(store, id);
    };
    const remedy = `${RUN_FIX} It deletes them, having copied what exists only there to ${join(store, "unsaved")}.`;
    findings.push(problem("worktrees:orphaned", message, remedy, fix));
  }
  const commonDir = source?.git_common_dir;
  const gone = commonDir ? goneWorktrees(commonDir).filter((root) => WORKSPACE_PATH.test(root)) : [];
  const own = gone.filter((root) => threadOfRoot(store, root));
  if (source && own.length > 0) {
    const message = `git still lists these workspaces, whose files are gone: ${someOf(own)}.`;
    const fix = (): Promise<void> => new Repositories(store, source.root).unregisterDropped([]);
    findings.push(problem("worktrees:registered", message, RUN_FIX, fix));
  }
  const foreign = gone.filter((root) => !own.includes(root));
  if (foreign.length > 0) {
    // That store may be on a disk that is not mounted.
    const message = `git lists workspaces of another store, which are not there: ${someOf(foreign)}.`;
    findings.push(warning("worktrees:foreign", message, "If that store is gone for good, run git worktree prune."));
  }
  return findings.length > 0 ? findings : [fine("worktrees", "No workspace is astray.")];
};
