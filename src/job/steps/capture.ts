import { existsSync, writeFileSync } from "node:fs";
import { readGuardRecords } from "../../runtime/guard/records.ts";
import type { Trees } from "../../schema/job.ts";
import type { Request } from "../../schema/request.ts";
import type { WorkerRun } from "../../schema/worker-run.ts";
import type { NotInPatch, TreeId, Workspace } from "../../schema/workspace.ts";
import type { JobLock } from "../../store/job-lock.ts";
import { listChanges, writePatch } from "../../workspace/patch.ts";
import { judgeScope } from "../../workspace/scope.ts";
import { carryOver, takeSnapshot } from "../../workspace/snapshot.ts";
import { outsideChanges } from "../../workspace/watch.ts";
import { type Capture, uncheckedBoundary } from "../evidence.ts";
import { workFiles } from "../work-files.ts";

const NOTHING_OUTSIDE = { source: [], observed: [], gitState: [] };

/** The files as the worker left them, and the same without what `--setup` made. */
async function ending(
  workspace: Workspace,
  { origin, start, end }: Trees,
): Promise<{ left: TreeId; end: TreeId; notInPatch: NotInPatch[] }> {
  // A lost job may have been verifying, so that its files are not the worker's any more; or its worker never began.
  if (end !== null || start === null) return { left: end ?? origin, end: end ?? origin, notInPatch: [] };
  const { tree: left, notInPatch } = await takeSnapshot(workspace);
  return {
    left,
    notInPatch,
    end: start === origin ? left : await carryOver(workspace, { from: start, to: left, onto: origin }),
  };
}

/** Measures what the worker did, and writes the patch. Call it only when no process of the job is left. */
export async function capture(
  lock: JobLock,
  request: Request,
  run: WorkerRun | null,
): Promise<{ capture: Capture; left: TreeId | null }> {
  const { dir } = lock;
  const { workspace, trees } = lock.record();
  if (!workspace || !trees) {
    writeFileSync(dir.patch, "", { mode: 0o600 });
    return { capture: { changes: [], ownChanges: [], notInPatch: [], boundary: uncheckedBoundary([]) }, left: null };
  }
  const files = workFiles(dir);
  const policy = request.execution_policy;
  const [found, outside] = await Promise.all([
    ending(workspace, trees),
    existsSync(files.baseline) ? outsideChanges(files.baseline) : NOTHING_OUTSIDE,
  ]);
  const isReader = workspace.mode === "shared" && !policy.allow_edits;
  // What changes in the user's own folder under a reader is no patch of the reader's.
  const end = isReader ? trees.origin : found.end;
  lock.update({ trees: { ...trees, end } }, { durable: end !== trees.origin });

  const own = listChanges(workspace, trees.origin, found.end);
  const [ownChanges, changes] = await Promise.all([
    own,
    trees.base === trees.origin && !isReader ? own : listChanges(workspace, trees.base, end),
    writePatch(workspace, trees.base, end, dir.patch),
  ]);
  const guard = readGuardRecords(files.guardLog);
  const { changesOfWorker, boundary } = judgeScope({
    workspace,
    changes: ownChanges,
    outside,
    named: [...guard.named, ...(run?.written ?? [])],
    commands: (run?.commands ?? []).filter(
      (command) => !guard.denied.includes(command) && !run?.denied.includes(command),
    ),
    writeScope: policy.allowed_write_paths,
    allowEdits: policy.allow_edits,
    maxChangedFiles: policy.max_changed_files,
  });
  return {
    capture: {
      changes,
      ownChanges: changesOfWorker,
      notInPatch: isReader ? [] : found.notInPatch,
      boundary: { ...boundary, denied_commands: [...new Set([...guard.denied, ...(run?.denied ?? [])])] },
    },
    left: found.left,
  };
}
