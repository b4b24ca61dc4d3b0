import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { entriesOf, statOf } from "./disk.ts";
import { childOf, parentOf, type RawPath } from "./raw-path.ts";

/**
 * A stamp changes whenever its file does. Git's own test looks at whole seconds, and so must hash every recent file;
 * the change time in full needs no such help, and no program can set it back.
 */
export type Stamps = Map<RawPath, string>;

export const ABSENT = "";
/** Equal to no real stamp, so that the file is hashed. */
export const UNKNOWN = "?";
/** The file is known to equal its snapshot, so it gets its stamp without being hashed. */
export const VOUCHED = "=";

export const KERNEL_TICK_MS = 12;
export const COARSE_TICK_MS = 1000 + KERNEL_TICK_MS;

function stampOf(stat: Stats): string {
  return `${Math.round(stat.ctimeMs * 1000).toString(36)}:${stat.size}:${stat.mode}:${stat.ino}`;
}

/** Stamps files and symlinks. Any other path is absent, as is one that leads through a symlink. */
export async function stampFiles(root: string, paths: Iterable<RawPath>): Promise<Stamps> {
  const folders = new Map([["", true]]);
  const isFolder = (path: RawPath): boolean => {
    const answer = folders.get(path) ?? (isFolder(parentOf(path)) && statOf(root, path)?.isDirectory() === true);
    folders.set(path, answer);
    return answer;
  };
  const stamps: Stamps = new Map();
  let newest = 0;
  for (const path of paths) {
    const stat = isFolder(parentOf(path)) ? statOf(root, path) : undefined;
    const isFile = stat !== undefined && (stat.isFile() || stat.isSymbolicLink());
    stamps.set(path, isFile ? stampOf(stat) : ABSENT);
    if (isFile) newest = Math.max(newest, stat.ctimeMs);
  }
  // A second write within one tick of the file system's clock would keep the stamp, so let that tick pass.
  const tick = newest % 1000 === 0 ? COARSE_TICK_MS : KERNEL_TICK_MS;
  const left = Math.min(tick, newest + tick - Date.now());
  if (left > 0) await setTimeout(left);
  return stamps;
}

/** What tools write beside code merely by running it. */
const BY_PRODUCT = /^(\.git|__pycache__|\.cache|\.vite|\.vite-temp|\.vitest|\.tmp)$/;

/** One stamp for a file, or for a folder down to `depth` levels. */
export function fingerprint(root: string, path: RawPath, depth: number): string {
  const top = statOf(root, path);
  if (!top?.isDirectory()) return top ? stampOf(top) : ABSENT;
  const hash = createHash("sha1");
  const visit = (folder: RawPath, levels: number): void => {
    for (const entry of entriesOf(root, folder)) {
      if (BY_PRODUCT.test(entry.name)) continue;
      const child = childOf(folder, entry.name);
      const stat = entry.isDirectory() ? undefined : statOf(root, child);
      hash.update(`${child}\0${stat ? stampOf(stat) : ""}\0`);
      // A scope is no level of its own: its packages count as those beside it do.
      const below = entry.name.startsWith("@") ? levels : levels - 1;
      if (entry.isDirectory() && below > 0) visit(child, entry.name === "node_modules" ? Math.min(below, 1) : below);
    }
  };
  visit(path, depth);
  return hash.digest("hex");
}

/** Whether anything in a folder, however deep, was written or deleted after `since`. It costs a look at every file. */
export function isTouchedSince(root: string, folder: RawPath, since: number): boolean {
  const isNewer = (path: RawPath): boolean => (statOf(root, path)?.ctimeMs ?? 0) > since;
  const visit = (parent: RawPath): boolean => {
    const all = entriesOf(root, parent);
    const entries = all.filter(({ name }) => !BY_PRODUCT.test(name));
    // A deletion shows only in its folder's own time, which a by-product changes too.
    if (parent !== folder && entries.length === all.length && isNewer(parent)) return true;
    return entries.some((entry) => (entry.isDirectory() ? visit : isNewer)(childOf(parent, entry.name)));
  };
  return statOf(root, folder)?.isDirectory() === true && visit(folder);
}

export function changedPaths(before: Stamps, after: Stamps): RawPath[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => (before.get(path) ?? ABSENT) !== (after.get(path) ?? ABSENT));
}
