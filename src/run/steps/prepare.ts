import { type Earlier, earlierJobs } from "../../request/thread/earlier.ts";
import { startingPoint, threadBase } from "../../request/thread/thread.ts";
import type { Cleanup } from "../../schema/cleanup.ts";
import type { Trees } from "../../schema/job.ts";
import type { Request } from "../../schema/request.ts";
import { someOf } from "../../schema/text.ts";
import { isIsolated, type TreeId, type Workspace } from "../../schema/workspace.ts";
import { type Job, loadJobs } from "../../store/jobs.ts";
import type { JobLock } from "../../store/locks/job-lock.ts";
import { threadDir } from "../../store/paths.ts";
import { prepareWorkspace } from "../../workspace/make/prepare.ts";
import { carryOver, peekSnapshot } from "../../workspace/snapshots/snapshot.ts";
import type { Evidence } from "../outcome/evidence.ts";
import { unconfirmed } from "../outcome/judge.ts";
import { endLeftovers } from "./leftovers.ts";

type Noted = Pick<Evidence, "cleanups" | "sideEffects">;

/** The files that a fork starts on, and the base that its patch keeps. */
function forkPoint(lock: JobLock): { workspace: Workspace; tree: TreeId; trees: Trees } | undefined {
  const parent = startingPoint(lock.record().lineage);
  if (!parent?.workspace || !parent.trees?.end) return undefined;
  const base = threadBase(lock.dir.store, parent.thread_id, parent.trees);
  return { workspace: parent.workspace, tree: parent.trees.end, trees: { ...parent.trees, base } };
}

/** A job with no `--ref` of its own stays on the commit that all of its dependencies started from. */
function sharedRef(dependencies: Job[]): string | undefined {
  const [ref, ...others] = new Set(dependencies.map(({ record }) => record.trees?.ref));
  return others.length === 0 ? ref : undefined;
}

/** If the last worker's patch could not be taken, its work is only in the files, so they must not be reset. */
async function originOf(workspace: Workspace, { origin }: Trees, earlier: Earlier[]): Promise<TreeId> {
  const last = earlier.find(({ record }) => record.trees?.start)?.record.trees;
  if (!last?.start || last.end || last.origin !== origin) return origin;
  return carryOver(workspace, { from: last.start, to: await peekSnapshot(workspace), onto: origin });
}

/** A process that an earlier job left may still be writing here, and is too old for this job's own scans to see. */
async function requireNoOldProcess(workspace: Workspace, earlier: Earlier[], cleanups: Cleanup[]): Promise<void> {
  for (const { dir, record, outcome } of earlier) {
    if (outcome.cleanup.confirmed) {
      if (record.trees?.start) return;
      continue;
    }
    const since = new Date(record.created_at);
    const cleanup = await endLeftovers(dir, since, workspace);
    if (cleanup.confirmed) continue;
    cleanups.push(cleanup);
    throw unconfirmed(cleanup);
  }
}

async function revive(
  lock: JobLock,
  workspace: Workspace,
  carried: Trees,
  signal: AbortSignal,
  noted: Noted,
): Promise<Trees> {
  const earlier = earlierJobs(lock.record()).filter(({ record }) => record.workspace?.root === workspace.root);
  await requireNoOldProcess(workspace, earlier, noted.cleanups);
  const { reviveWorkspace } = await import("../../workspace/make/revive.ts");
  const { editsByHand } = await import("../../landing/unsaved.ts");
  const edits = await editsByHand({ dir: lock.dir, record: lock.record() }, workspace);
  let origin = await originOf(workspace, carried, earlier);
  if (edits && origin === carried.origin) {
    origin = await carryOver(workspace, { ...edits, onto: origin });
    const warning = `Your own edits in the workspace are now part of the patch: ${someOf(edits.paths, 3)}.`;
    noted.sideEffects.push({ changed: [], warnings: [warning] });
  }
  const trees = { ...carried, origin };
  if (origin !== carried.origin) lock.update({ trees });
  await reviveWorkspace(workspace, origin, signal);
  return trees;
}

/** Makes the job's workspace, or brings back its thread's. `isFresh` says that the files are exactly `origin`. */
export async function prepare(
  lock: JobLock,
  request: Request,
  signal: AbortSignal,
  noted: Noted = { cleanups: [], sideEffects: [] },
): Promise<{ workspace: Workspace; trees: Trees; isFresh: boolean }> {
  const record = lock.record();
  if (record.workspace && record.trees) {
    const trees = await revive(lock, record.workspace, record.trees, signal, noted);
    return { workspace: record.workspace, trees, isFresh: false };
  }
  const policy = request.execution_policy;
  const startFrom = forkPoint(lock);
  const dependencies = [...loadJobs(lock.dir.store, record.after ?? [])];
  const ref = request.ref ?? sharedRef(dependencies);
  const { workspace, tree } = await prepareWorkspace({
    source: request.source,
    mode: policy.workspace_mode,
    stateDir: threadDir(lock.dir.store, record.thread_id),
    storeRoot: lock.dir.store,
    excludeGlobs: policy.exclude_globs,
    onlyPaths: policy.only_paths,
    signal,
    startFrom,
    commit: ref,
  });
  if (startFrom && isIsolated(startFrom.workspace)) {
    const { forkWarnings } = await import("../../workspace/make/restore.ts");
    noted.sideEffects.push({ changed: [], warnings: await forkWarnings(startFrom.workspace, request.setup) });
  }
  if (request.change && !startFrom) {
    const { startWithChange } = await import("./given-change.ts");
    const { warnings, ...started } = await startWithChange(lock, request, request.change, { workspace, tree });
    noted.sideEffects.push({ changed: [], warnings });
    return { ...started, isFresh: true };
  }
  const trees = { base: tree, ref, ...startFrom?.trees, origin: tree, start: null, end: null };
  if (dependencies.length > 0) {
    const { startOnDependencies } = await import("./dependencies.ts");
    return { workspace, ...(await startOnDependencies(lock, request, dependencies, { workspace, trees })) };
  }
  return { workspace, trees, isFresh: true };
}
