import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { DelegateError, messageOf } from "../../schema/errors.ts";
import { type IsolatedWorkspace, isIsolated, type TreeId, type Workspace } from "../../schema/workspace.ts";
import { isFolder } from "../disk.ts";
import { putBack } from "../fresh/set-aside.ts";
import { readOrigin } from "../git/origin.ts";
import { coveredBy } from "../raw-path.ts";
import { type Dropped, readDropped, readRecord, recordPath, writeRecord } from "../snapshots/records.ts";
import { checkOut, scan } from "../snapshots/scan.ts";
import { markStart, markUnchanged } from "../snapshots/snapshot.ts";
import { dropDependencies, dropFiles } from "./drop.ts";
import { fillFromTree, markFilled, mirrorOf } from "./fill.ts";
import { outerDir } from "./location.ts";
import { mirrorDependencies } from "./mirror.ts";

/** Makes the files equal `tree`, first bringing back whatever was dropped. `keepsFiles` leaves those that are there. */
export async function reviveWorkspace(
  workspace: Workspace,
  tree: TreeId,
  signal?: AbortSignal,
  { keepsFiles = false } = {},
): Promise<void> {
  if (!isIsolated(workspace)) return;
  try {
    await followMove(workspace);
    const dropped = isFolder(workspace.root) ? readDropped(workspace) : "files";
    if (dropped !== "files") {
      await putBack(workspace);
      if (!keepsFiles) await checkOut(workspace, await scan(workspace, readRecord(workspace, "latest")), tree);
    }
    if (dropped !== null) await bringBack(workspace, dropped, tree, signal);
    mkdirSync(workspace.cwd, { recursive: true });
  } catch (cause) {
    throw new DelegateError("workspace_error", `Cannot rebuild ${workspace.root}: ${messageOf(cause)}`, { cause });
  }
}

/** In a store that was moved or copied, the registration and the virtualenvs name the old place, so all is made anew. */
async function followMove(workspace: IsolatedWorkspace): Promise<void> {
  const settings = readRecord(workspace, "settings");
  if (settings.root === workspace.root) return;
  await dropFiles(workspace);
  const { root, state_dir } = workspace;
  const moved = { root, store_root: dirname(dirname(state_dir)), outer: { dir: outerDir(workspace), state_dir } };
  await writeRecord(workspace, "settings", { ...settings, ...moved });
}

async function bringBack(
  workspace: IsolatedWorkspace,
  dropped: Dropped,
  tree: TreeId,
  signal?: AbortSignal,
): Promise<void> {
  if (!existsSync(workspace.source.root)) throw new Error(`its source ${workspace.source.root} is gone.`);
  const copies = dropped === "dependencies" && readRecord(workspace, "dropped").copies;
  if (copies) return (await import("./restore.ts")).restoreCopies(workspace, copies, signal);
  const { store_root, only_paths: onlyPaths } = readRecord(workspace, "settings");
  const filling = { workspace, origin: await readOrigin(workspace, store_root), onlyPaths, signal };
  // An earlier drop or revival may have been killed halfway.
  const drop = dropped === "files" ? dropFiles : dropDependencies;
  await drop(workspace);
  try {
    if (dropped === "files") await fillFromTree(filling, tree);
    else if (!onlyPaths) await mirrorDependencies(mirrorOf(filling), filling.origin.survey.dependencies);
  } catch (error) {
    await drop(workspace);
    throw error;
  }
  rmSync(recordPath(workspace, "dropped"), { force: true });
  if (dropped === "dependencies") return markUnchanged(workspace, coveredBy(filling.origin.survey.dependencies));
  await markStart(workspace);
  await markFilled(workspace);
}
