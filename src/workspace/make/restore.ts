// Brings back the copies that a workspace gave up, and notes which of them are not what they were.
import { rmSync } from "node:fs";
import { someOf } from "../../schema/text.ts";
import type { IsolatedWorkspace } from "../../schema/workspace.ts";
import { mirrorFromSource } from "../fresh/from-source.ts";
import { coveredBy, toText } from "../raw-path.ts";
import { type DroppedCopy, recordPath, type Stored, tryReadRecord, writeRecord } from "../snapshots/records.ts";
import { markUnchanged } from "../snapshots/snapshot.ts";
import { clockNow } from "../snapshots/stamps.ts";
import type { Period } from "../snapshots/unsaved-judge.ts";
import { digestOfCopy, digestOfNewCopy, originalOf } from "./copies.ts";
import { dropCopies } from "./drop.ts";
import { missingCopies } from "./dropped.ts";
import { mirrorDependencies } from "./mirror.ts";
import { copyVirtualenv } from "./python.ts";

function restoredSoFar(workspace: IsolatedWorkspace): Stored<"restored"> {
  return tryReadRecord(workspace, "restored") ?? { periods: [], changed: [] };
}

/** So that what a set-up installed between two jobs does not count as edited by hand. */
export function noteSetUp(workspace: IsolatedWorkspace, period: Period): Promise<void> {
  const { set_ups: earlier = [], ...rest } = restoredSoFar(workspace);
  return writeRecord(workspace, "restored", { ...rest, set_ups: [...earlier, period] });
}

export async function restoreCopies(
  workspace: IsolatedWorkspace,
  dropped: DroppedCopy[],
  signal?: AbortSignal,
): Promise<void> {
  const missing = missingCopies(workspace);
  const from = await clockNow(workspace);
  // An earlier drop or revival may have been killed halfway. This also keeps the record unfinished while it copies.
  await dropCopies(workspace, [], { isRefilled: true });
  const absent: DroppedCopy[] = [];
  for (const copy of missing) {
    const original = copy.installed_by ? null : originalOf(workspace, copy);
    if (!original) absent.push(copy);
    else if (copy.kind === "virtualenv") await copyVirtualenv(workspace, original.from, original.names, signal);
    else await mirrorDependencies({ ...mirrorFromSource(workspace), signal }, [copy.path]);
  }
  const { periods, changed, ...rest } = restoredSoFar(workspace);
  for (const copy of dropped) {
    const isCompared = copy.digest !== null && !absent.some(({ path }) => path === copy.path);
    if (isCompared && (await digestOfCopy(workspace, copy)) !== copy.digest) changed.push(copy.path);
  }
  periods.push([from, await clockNow(workspace)]);
  await writeRecord(workspace, "restored", { ...rest, periods, changed: [...new Set(changed)] });
  await markUnchanged(workspace, coveredBy(missing.map(({ path }) => path)));
  // The source may have these again by the next call, or a set-up install them.
  const awaited = absent.filter((copy) => copy.digest !== null || copy.installed_by);
  if (awaited.length === 0) rmSync(recordPath(workspace, "dropped"), { force: true });
  else await writeRecord(workspace, "dropped", { what: "dependencies", copies: awaited, is_deleted: true });
}

/** A fork takes from the source what its parent gave up, and the source's may have changed or gone since. */
export async function forkWarnings(parent: IsolatedWorkspace, setup: string | null): Promise<string[]> {
  const differing: string[] = [];
  for (const copy of missingCopies(parent)) {
    const differs = copy.installed_by
      ? copy.installed_by !== setup
      : copy.digest !== null && copy.digest !== (await digestOfNewCopy(parent, copy));
    if (differs) differing.push(toText(copy.path));
  }
  if (differing.length === 0) return [];
  return [
    `The forked task gave up ${someOf(differing, 3)} to save disk, and the checkout now has other packages there, or none. Checks may give another result.`,
  ];
}
