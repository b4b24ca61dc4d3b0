import { existsSync, writeFileSync } from "node:fs";
import * as z from "zod/mini";
import { readGuardRecords } from "../../guard/records.ts";
import { earlierJobs, earlierSiblings, unclearedPaths } from "../../request/thread/earlier.ts";
import { abilitiesOf } from "../../runtime/adapters.ts";
import { FORMAT, type Trees } from "../../schema/job.ts";
import type { Request } from "../../schema/request.ts";
import type { WorkerRun } from "../../schema/worker-run.ts";
import {
  type Change,
  isIsolated,
  NotInPatch,
  type TreeId,
  type Workspace,
  worksInSource,
} from "../../schema/workspace.ts";
import { tryReadJson, writeJson } from "../../store/files.ts";
import type { JobLock } from "../../store/locks/job-lock.ts";
import { workFiles } from "../../store/work-files.ts";
import { allEnded } from "../../workspace/disk.ts";
import { keepPatchObjects } from "../../workspace/merge/keep-objects.ts";
import { judgeScope } from "../../workspace/scope/scope.ts";
import { outsideChanges } from "../../workspace/scope/watch.ts";
import { listChanges, writePatch } from "../../workspace/snapshots/patch.ts";
import { carryOver, takeSnapshot } from "../../workspace/snapshots/snapshot.ts";
import { type Capture, uncheckedBoundary } from "../outcome/evidence.ts";

const NOTHING_OUTSIDE = { source: [], observed: [], gitState: [] };
const LeftOut = z.object({ entries: z.array(NotInPatch) });

interface Ending {
  /** The files as the worker left them, without what `--setup` made. */
  end: TreeId;
  notInPatch: NotInPatch[];
}

async function ending(
  workspace: Workspace,
  { origin, start, end }: Trees,
  leftOutFile: string,
  hasChecks: boolean,
): Promise<Ending> {
  // If the end is recorded, a check may have changed the files since. If the start is not, no worker ran.
  if (end !== null || start === null) {
    return { end: end ?? origin, notInPatch: tryReadJson(leftOutFile, LeftOut)?.entries ?? [] };
  }
  const { tree: left, notInPatch } = await takeSnapshot(workspace, {
    atAnyDepth: hasChecks && isIsolated(workspace),
  });
  if (notInPatch.length > 0) writeJson(leftOutFile, { format: FORMAT, entries: notInPatch }, { durable: false });
  return {
    notInPatch,
    end: start === origin ? left : await carryOver(workspace, { from: start, to: left, onto: origin }),
  };
}

/**
 * The changes to check against the scope: this job's own, and those of `uncleared` that are still in the thread's patch.
 * Reverting one of those is not a violation.
 */
function changesToJudge(own: Change[], whole: Change[], uncleared: Set<string>): Change[] {
  const isUncleared = ({ path, from }: Change): boolean => uncleared.has(path) || uncleared.has(from ?? path);
  return [...own.filter((change) => !isUncleared(change)), ...whole.filter(isUncleared)];
}

/** Measures what the worker did, and writes the patch. Call it only when no process of the job is left. */
export async function capture(lock: JobLock, request: Request, run: WorkerRun | null): Promise<Capture> {
  const { dir } = lock;
  const record = lock.record();
  const { workspace, trees } = record;
  if (!workspace || !trees) {
    writeFileSync(dir.patch, "", { mode: 0o600 });
    const nothing = { changes: [], ownChanges: [], hasUnreportedWork: false, notInPatch: [] };
    return { ...nothing, boundary: uncheckedBoundary([]) };
  }
  const files = workFiles(dir);
  const policy = request.execution_policy;
  const isReader = worksInSource(workspace) && !policy.allow_edits;
  const measure = async (): Promise<{ found: Ending; changes: Change[]; ownChanges: Change[] }> => {
    const found = await ending(workspace, trees, files.notInPatch, request.verification_contract.commands.length > 0);
    // Changes in the user's folder during a read-only job are not that job's patch.
    const end = isReader ? trees.origin : found.end;
    lock.update({ trees: { ...trees, end } }, { durable: end !== trees.origin });
    const isAllOwn = trees.base === trees.origin && !isReader;
    const [changes, own] = await allEnded([
      writePatch(workspace, trees.base, end, dir.patch),
      isAllOwn ? null : listChanges(workspace, trees.origin, found.end),
      keepPatchObjects(workspace, trees.base, end),
    ]);
    return { found, changes, ownChanges: own ?? changes };
  };
  // The look at the source goes first, so that its programs have the other core while the records are read.
  const [outside, { found, changes, ownChanges }] = await allEnded([
    existsSync(files.baseline) ? outsideChanges(files.baseline) : NOTHING_OUTSIDE,
    measure(),
  ]);
  const guard = readGuardRecords(files.guardLog);
  const earlier = earlierJobs(record);
  // A read-only job is not responsible for earlier patches, and in the user's folder the author is unknown.
  const inherits = policy.allow_edits && isIsolated(workspace);
  const uncleared = await unclearedPaths(record, inherits ? earlier : [], workspace);
  // No scope binds a person, who also takes over any file that a worker should not have changed.
  for (const path of request.by_hand?.paths ?? []) uncleared.delete(path);
  const before = policy.allow_edits && policy.max_changed_files !== null ? earlierSiblings(record, earlier) : [];
  const firstOrigin = before.at(-1)?.record.trees?.origin;
  // Without the guard, nothing kept its shell to reading, so any change in the user's folder may be its own.
  const isUnguardedReader = isReader && abilitiesOf(request.route.adapter).withoutGuard;
  const { changesOfWorker, boundary } = judgeScope({
    workspace,
    changes: changesToJudge(request.by_hand ? [] : ownChanges, changes, uncleared),
    outside,
    named: [...guard.named, ...(run?.written ?? []), ...(isUnguardedReader ? [workspace.root] : [])],
    commands: (run?.commands ?? []).filter(
      (command) => !guard.denied.includes(command) && !run?.denied.includes(command),
    ),
    writeScope: policy.allowed_write_paths,
    allowEdits: policy.allow_edits,
    maxChangedFiles: policy.max_changed_files,
    withEarlierSiblings: firstOrigin && {
      changes: await listChanges(workspace, firstOrigin, found.end),
      named: before.flatMap((part) => readGuardRecords(workFiles(part.dir).guardLog).named),
    },
  });
  return {
    changes,
    ownChanges: inherits ? ownChanges : changesOfWorker,
    hasUnreportedWork: changes.length > 0 && (earlier[0]?.outcome.termination_reason ?? "normal") !== "normal",
    notInPatch: isReader ? [] : found.notInPatch,
    boundary: { ...boundary, denied_commands: [...new Set([...guard.denied, ...(run?.denied ?? [])])] },
  };
}
