// Which of one workspace's copies of dependencies may go.

import { resolve } from "node:path";
import { save, unsavedIn } from "../../landing/unsaved.ts";
import { pathMatcher } from "../../schema/path-matcher.ts";
import { Request } from "../../schema/request.ts";
import { decodeLeftOut, type IsolatedWorkspace } from "../../schema/workspace.ts";
import { tryReadJson, tryReadOutcome } from "../../store/files.ts";
import type { Job } from "../../store/jobs.ts";
import { pendingRebase } from "../../workspace/given/pending-rebase.ts";
import { copiesIn, digestOfCopy, digestOfNewCopy, type HeldCopy } from "../../workspace/make/copies.ts";
import { coveredBy, isInside, toText } from "../../workspace/raw-path.ts";
import { type DroppedCopy, readRecord } from "../../workspace/snapshots/records.ts";

/** Whether the copy may hold what a worker installed, in this thread or in one that it took its copies from. */
function isWorkers(workspace: IsolatedWorkspace, jobs: Job[], { path }: HeldCopy): boolean {
  const { root } = workspace;
  const excluded = readRecord(workspace, "settings").exclude_globs;
  // No change is reported of what these match.
  if (excluded.length > 0 && pathMatcher(excluded)(toText(path))) return true;
  // Of a new folder, only the topmost is named.
  const isCopy = (named: string): boolean => isInside(resolve(root, named), resolve(root, toText(path)));
  return jobs.some(
    ({ dir, record }) =>
      record.trees?.after?.installed ||
      record.lineage?.action === "fork" ||
      tryReadOutcome(dir)?.not_in_patch.some((entry) => isCopy(decodeLeftOut(entry).path)),
  );
}

/**
 * The copies that would come back the same, and build caches. A thread that `isIdle` gives up all that no worker
 * changed, and edits by hand in them are saved with its latest job. `jobs` are newest first.
 */
export async function chooseCopies(workspace: IsolatedWorkspace, jobs: Job[], isIdle: boolean) {
  const copies: DroppedCopy[] = [];
  const [last] = jobs;
  const { entries } = await unsavedIn(workspace, jobs.toReversed(), !isIdle);
  // `open` without a shell leaves no lock while the person works there.
  const isInHand = pendingRebase(workspace) !== null || entries.some(({ byHand }) => byHand);
  if (!last || (isInHand && !isIdle)) return { copies, isAll: false };
  const hasSetUp = Boolean(tryReadJson(last.dir.request, Request)?.setup);
  const held = await copiesIn(workspace);
  for (const copy of held) {
    const isInCopy = coveredBy([copy.path]);
    if (entries.some(({ path, isWork }) => isWork && isInCopy(path))) continue;
    if (copy.kind === "build") {
      copies.push({ ...copy, digest: null });
      continue;
    }
    const renewed = await digestOfNewCopy(workspace, copy);
    if (renewed === null && !isIdle) continue;
    const digest = await digestOfCopy(workspace, copy);
    if (digest === renewed) copies.push({ ...copy, digest });
    else if (isIdle && !isWorkers(workspace, jobs, copy)) copies.push({ ...copy, digest, needs_setup: hasSetUp });
  }
  const isDropped = coveredBy(copies.map(({ path }) => path));
  const edited = entries.filter(({ path }) => isDropped(path));
  await save(workspace, { entries: edited, edits: null }, last.dir.id, last.dir.path);
  return { copies, isAll: copies.length === held.length };
}
