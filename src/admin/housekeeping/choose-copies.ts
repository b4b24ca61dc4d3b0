// Which of one workspace's copies of dependencies may go.

import { resolve } from "node:path";
import { save, unsavedIn } from "../../landing/unsaved.ts";
import { pathMatcher } from "../../schema/path-matcher.ts";
import { Request } from "../../schema/request.ts";
import { decodeLeftOut, type IsolatedWorkspace } from "../../schema/workspace.ts";
import { isReader } from "../../store/family.ts";
import { tryReadJson, tryReadOutcome } from "../../store/files.ts";
import type { Job } from "../../store/jobs.ts";
import { pendingRebase } from "../../workspace/given/pending-rebase.ts";
import { changeTimesIn, copiesIn, digestOfCopy, digestOfNewCopy, type HeldCopy } from "../../workspace/make/copies.ts";
import { coveredBy, isInside, toText } from "../../workspace/raw-path.ts";
import { type DroppedCopy, readRecord, tryReadRecord } from "../../workspace/snapshots/records.ts";
import { type History, isIn } from "../../workspace/snapshots/unsaved-judge.ts";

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

/** Who wrote a copy that is not the source's. `set_up` means all of it; `unknown`, the source or a person too. */
async function writerOf(workspace: IsolatedWorkspace, jobs: Job[], history: History, copy: HeldCopy) {
  if (isWorkers(workspace, jobs, copy)) return "worker";
  const times = await changeTimesIn(workspace, copy);
  // A job with no checks reports only what changed near the top of a package.
  if (times.some((time) => isIn(history.workers, time))) return "worker";
  const filledAt = tryReadRecord(workspace, "filled")?.at ?? Number.POSITIVE_INFINITY;
  const copied = tryReadRecord(workspace, "restored")?.periods ?? [];
  const ours = [...history.jobs, ...history.setUps];
  const isSetUps = (time: number): boolean => time > filledAt && isIn(ours, time) && !isIn(copied, time);
  return times.length > 0 && times.every(isSetUps) ? "set_up" : "unknown";
}

/**
 * The copies that would come back the same, what only the set-up installed, and build caches. A thread that `isIdle`
 * gives up all that no worker changed, and edits by hand in them are saved with its latest job.
 * `jobs` are newest first.
 */
export async function chooseCopies(workspace: IsolatedWorkspace, jobs: Job[], isIdle: boolean) {
  const copies: DroppedCopy[] = [];
  const [last] = jobs;
  const { entries, history } = await unsavedIn(workspace, jobs.toReversed(), !isIdle);
  // `open` without a shell leaves no lock while the person works there.
  const isInHand = pendingRebase(workspace) !== null || entries.some(({ byHand }) => byHand);
  if (!last || (isInHand && !isIdle)) return { copies, isAll: false };
  const editors = jobs.filter((job) => !job.record.composite && (job === jobs.at(-1) || !isReader(job)));
  const [setup, ...others] = new Set(editors.map(({ dir }) => tryReadJson(dir.request, Request)?.setup ?? null));
  // Where the rounds had several, the latest may not be the one that installs.
  const onlySetUp = others.length === 0 ? setup : null;
  const held = await copiesIn(workspace);
  for (const copy of held) {
    const isInCopy = coveredBy([copy.path]);
    if (entries.some(({ path, isWork }) => isWork && isInCopy(path))) continue;
    if (copy.kind === "build") {
      copies.push({ ...copy, digest: null });
      continue;
    }
    const renewed = await digestOfNewCopy(workspace, copy);
    const digest = renewed === null ? null : await digestOfCopy(workspace, copy);
    if (digest !== null && digest === renewed) {
      copies.push({ ...copy, digest });
      continue;
    }
    if (!isIdle && !onlySetUp) continue;
    const writer = await writerOf(workspace, jobs, history, copy);
    if (writer === "set_up" && onlySetUp)
      copies.push({ ...copy, digest: null, needs_setup: true, installed_by: onlySetUp });
    else if (writer !== "worker" && isIdle)
      copies.push({ ...copy, digest: digest ?? (await digestOfCopy(workspace, copy)), needs_setup: Boolean(setup) });
  }
  const isDropped = coveredBy(copies.map(({ path }) => path));
  const edited = entries.filter(({ path }) => isDropped(path));
  await save(workspace, { entries: edited, edits: null }, last.dir.id, last.dir.path);
  return { copies, isAll: copies.length === held.length };
}
