// What a workspace lacks after it gave up copies of dependencies, and what came back different.
import type { Dirent } from "node:fs";
import { someOf } from "../../schema/text.ts";
import type { Workspace } from "../../schema/workspace.ts";
import { statOf, walk } from "../disk.ts";
import { type RawPath, toText } from "../raw-path.ts";
import { type DroppedCopy, readRecord, tryReadRecord } from "../snapshots/records.ts";

const CACHE = /(^|\/)(__pycache__|node_modules\/\.(cache|vite|vite-temp|vitest|tmp))$/;

/** The files and symlinks that were installed at a path: not the tracked ones, nor what running them leaves. */
export function* installedAt(
  root: string,
  path: RawPath,
  isTracked: (path: RawPath) => boolean,
): Generator<[RawPath, Pick<Dirent, "isFile">]> {
  const top = statOf(root, path);
  if (!top) return;
  const entries = top.isDirectory() ? walk(root, path, (inner) => CACHE.test(inner)) : [[path, top] as const];
  for (const [inner, kind] of entries)
    if ((kind.isFile() || kind.isSymbolicLink()) && !isTracked(inner)) yield [inner, kind];
}

/** The dropped copies, less those that a person or a set-up has installed again since. */
export function missingCopies(workspace: Workspace): DroppedCopy[] {
  const { copies = [], is_deleted: isDeleted } = tryReadRecord(workspace, "dropped") ?? {};
  if (!isDeleted) return copies;
  let tracked: Map<RawPath, string> | undefined;
  const isTracked = (path: RawPath): boolean => {
    tracked ??= readRecord(workspace, "latest").stamps;
    return tracked.has(path);
  };
  return copies.filter(({ path }) => installedAt(workspace.root, path, isTracked).next().done);
}

/** Whether the project cannot run in the workspace until its dependencies are brought back. */
export function lacksDependencies(workspace: Workspace): boolean {
  const dropped = tryReadRecord(workspace, "dropped");
  if (dropped?.what !== "dependencies") return false;
  return !dropped.copies || missingCopies(workspace).some(({ kind }) => kind !== "build");
}

/** Whether something was dropped that only the set-up can make again. */
export function lostSetUp(workspace: Workspace): boolean {
  const dropped = tryReadRecord(workspace, "dropped");
  if (!dropped) return false;
  return dropped.copies?.some((copy) => copy.needs_setup) ?? true;
}

/** For whoever has just run something in a workspace whose dependencies did not come back as they were. */
export function dependencyWarnings(workspace: Workspace): string[] {
  const restored = tryReadRecord(workspace, "restored");
  if (!restored) return [];
  const names = (paths: RawPath[]): string => someOf(paths.map(toText), 3);
  const lacked = missingCopies(workspace);
  const missing = lacked.flatMap(({ path, installed_by: setup }) => (setup ? [] : path));
  const uninstalled = lacked.flatMap(({ path, installed_by: setup }) => (setup ? path : []));
  const changed = restored.changed.filter((path) => !lacked.some((copy) => copy.path === path));
  const warnings: string[] = [];
  if (missing.length > 0)
    warnings.push(
      `The workspace lacks ${names(missing)}, which it gave up to save disk and the source no longer has. Install it in the source, or give a --setup that does, and call again.`,
    );
  if (uninstalled.length > 0)
    warnings.push(
      `The workspace lacks ${names(uninstalled)}, which a set-up had installed and it gave up to save disk. Give a --setup that installs it, and call again.`,
    );
  if (changed.length > 0)
    warnings.push(
      `The workspace gave up ${names(changed)} to save disk, and now has other packages there than the task first ran with, so checks may give another result.`,
    );
  return warnings;
}
