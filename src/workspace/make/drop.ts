import { existsSync, rmSync } from "node:fs";
import { realPath } from "../../process/real-path.ts";
import { type Workspace, worksInSource } from "../../schema/workspace.ts";
import { isFolder, isReachable, removeTree, walk } from "../disk.ts";
import { withTree } from "../git/trees.ts";
import { listUntracked, type Untracked } from "../git/untracked.ts";
import { unregisterWorktree } from "../git/worktree.ts";
import { cargoTargetDir } from "../paths.ts";
import { ancestorsOf, coveredBy, isInside, type RawPath } from "../raw-path.ts";
import {
  type DroppedCopy,
  hasOwnFiles,
  readRecord,
  recordPath,
  storeBelow,
  tryReadRecord,
  writeRecord,
} from "../snapshots/records.ts";
import { missingCopies } from "./dropped.ts";
import { outerDir, removeOuterDir } from "./location.ts";

/** Deletes an isolated workspace's files and its registration. Its snapshots stay. */
export async function dropFiles(workspace: Workspace): Promise<void> {
  if (worksInSource(workspace) || !existsSync(workspace.state_dir)) return;
  // On a full disk the record cannot be written, but deleting must go ahead to free space.
  await writeRecord(workspace, "dropped", { what: "files" }).catch(() => {});
  await unregister(workspace.state_dir);
  await removeOuterDir(outerDir(workspace));
  for (const name of ["aside", "restored"] as const) rmSync(recordPath(workspace, name), { force: true });
  await removeTree(cargoTargetDir(workspace));
}

/** Deletes the copies of `node_modules` and virtualenvs. The next revival brings what the source has then. */
export async function dropDependencies(workspace: Workspace): Promise<void> {
  if (!hasOwnFiles(workspace)) return;
  const missing = missingCopies(workspace).map(({ path }) => path);
  const folders = await dependenciesOf(workspace);
  await writeRecord(workspace, "dropped", { what: "dependencies" });
  rmSync(recordPath(workspace, "restored"), { force: true });
  await removeUntracked(workspace, [...missing, ...folders]);
  await removeTree(cargoTargetDir(workspace));
}

/** Deletes these copies, and the rest of any that a killed call left. With `isRefilled`, the caller then copies them. */
export async function dropCopies(
  workspace: Workspace,
  more: DroppedCopy[],
  { isRefilled = false } = {},
): Promise<void> {
  const before = tryReadRecord(workspace, "dropped");
  const copies = [...missingCopies(workspace), ...more].filter(
    ({ path }, at, all) => all.findIndex((other) => other.path === path) === at,
  );
  if (copies.length === 0 && !before) return;
  // Where all were dropped, all come back.
  const record = { what: "dependencies" as const, copies: before && !before.copies ? undefined : copies };
  await writeRecord(workspace, "dropped", record);
  await removeUntracked(
    workspace,
    copies.map(({ path }) => path),
  );
  if (!isRefilled) await writeRecord(workspace, "dropped", { ...record, is_deleted: true });
}

async function removeUntracked(workspace: Workspace, folders: RawPath[]): Promise<void> {
  const { root } = workspace;
  const { stamps } = readRecord(workspace, "latest");
  const tracked = new Set([...stamps.keys()].flatMap((path) => [path, ...ancestorsOf(path)]));
  // Since a folder was listed, a symlink may have taken the place of one above it.
  for (const folder of folders.filter((path) => isReachable(root, path))) {
    const doomed =
      tracked.has(folder) && isFolder(root, folder) ? Array.from(walk(root, folder), ([path]) => path) : [folder];
    for (const path of doomed) if (!tracked.has(path)) await removeTree(root, path);
  }
}

/** What lies beside the latest snapshot's files. What is left of a dropped copy is no dependency. */
export async function untrackedIn(workspace: Workspace): Promise<Untracked> {
  const { tree } = readRecord(workspace, "latest");
  const hidden = storeBelow(workspace.root, workspace);
  const untracked = await withTree(workspace, tree, (options) => listUntracked(options, hidden));
  const isDropped = coveredBy(missingCopies(workspace).map(({ path }) => path));
  return { ...untracked, dependencies: untracked.dependencies.filter((path) => !isDropped(path)) };
}

export async function dependenciesOf(workspace: Workspace): Promise<RawPath[]> {
  return (await untrackedIn(workspace)).dependencies;
}

/** Deletes all of a workspace, however far its making got. */
export async function removeWorkspace(stateDir: string): Promise<void> {
  await unregister(stateDir);
  const outer = ownOuterDir(stateDir);
  if (outer) await removeOuterDir(outer);
  await removeTree(stateDir);
}

/** The folder outside `stateDir` that holds its workspace's files, if any. A copy of a store has none of its own. */
export function ownOuterDir(stateDir: string): string | null {
  const outer = tryReadRecord({ state_dir: stateDir }, "settings")?.outer;
  if (!outer || isInside(outer.state_dir, outer.dir)) return null;
  return outer.state_dir === realPath(stateDir) || !existsSync(outer.state_dir) ? outer.dir : null;
}

async function unregister(stateDir: string): Promise<void> {
  const settings = tryReadRecord({ state_dir: stateDir }, "settings");
  if (!settings?.registered_in) return;
  // In a copy of a store, the registration is still the original's.
  const isOwn = isInside(realPath(stateDir), settings.root) || ownOuterDir(stateDir) !== null;
  if (isOwn || !existsSync(settings.root)) await unregisterWorktree(settings.registered_in, settings.root);
}
