import { createHash } from "node:crypto";
import { constants, readFileSync, type Stats, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { isIsolated, TreeId, type Workspace } from "../../schema/workspace.ts";
import { entriesOf, isFolder, reachableIn, statOf } from "../disk.ts";
import { snapshotDir } from "../git/git.ts";
import { gitDirOf } from "../git/git-dir.ts";
import { filesOf, SUBMODULE_MODE, treeOf } from "../git/trees.ts";
import { childOf, type RawPath } from "../raw-path.ts";

/**
 * A stamp changes whenever its file does. Git's own test looks at whole seconds, and so must hash every recent file;
 * the change time in full needs no such help, and no program can set it back.
 */
export type Stamps = Map<RawPath, string>;

export const ABSENT = "";
/** Equal to no real stamp, so that the file is hashed. */
export const UNKNOWN = "?";
/** The file is known to equal its snapshot, so it gets its stamp without being hashed. */
export const KNOWN_CLEAN = "=";

export const KERNEL_TICK_MS = 12;
export const COARSE_TICK_MS = 1000 + KERNEL_TICK_MS;

/** A pass over many files yields to the event loop after this many, so that git's output is read meanwhile. */
const FILES_AT_A_TIME = 250;

/** Base 36 is slow to write, and files that were made together share a few change times. */
let lastTime = { ctimeMs: 0, text: "0" };

function stampOf({ ctimeMs, size, mode, ino }: Pick<Stats, "ctimeMs" | "size" | "mode" | "ino">): string {
  if (ctimeMs !== lastTime.ctimeMs) lastTime = { ctimeMs, text: Math.round(ctimeMs * 1000).toString(36) };
  return `${lastTime.text}:${size}:${mode}:${ino}`;
}

/** Stamps files and symlinks. Any other path is absent, as is one that leads through a symlink. */
export async function stampFiles(workspace: Workspace, paths: Iterable<RawPath>): Promise<Stamps> {
  const stamps: Stamps = new Map();
  await stampEach(workspace, paths, (path, stamp) => stamps.set(path, stamp));
  return stamps;
}

/** Like `stampFiles`, for a caller that keeps only a few of many. */
export async function stampEach(
  workspace: Workspace,
  paths: Iterable<RawPath>,
  take: (path: RawPath, stamp: string) => void,
): Promise<void> {
  const { root } = workspace;
  const isReachable = reachableIn(root);
  let [count, newest] = [0, 0];
  for (const path of paths) {
    const stat = isReachable(path) ? statOf(root, path) : undefined;
    const isFile = stat !== undefined && (stat.isFile() || stat.isSymbolicLink());
    take(path, isFile ? stampOf(stat) : ABSENT);
    if (isFile) newest = Math.max(newest, stat.ctimeMs);
    if (++count % FILES_AT_A_TIME === 0) await setImmediate();
  }
  await letTickPass(workspace, newest);
}

/** Waits for the file system's clock to pass `newest`: a second write in the same tick would not change a stamp. */
async function letTickPass(workspace: Workspace, newest: number): Promise<void> {
  const tick = newest % 1000 === 0 ? COARSE_TICK_MS : KERNEL_TICK_MS;
  const end = performance.now() + Math.min(tick, newest + tick - Date.now());
  // An isolated workspace is on the file system of its snapshots, so that clock can be read, and is mostly quicker.
  const hasPassed = (): boolean => isIsolated(workspace) && touch(snapshotDir(workspace)) > newest;
  while (performance.now() < end && !hasPassed()) await setTimeout(1);
}

function touch(path: string): number {
  utimesSync(path, new Date(), new Date());
  return statSync(path).ctimeMs;
}

export function changedPaths(before: Stamps, after: Stamps): RawPath[] {
  const changed: RawPath[] = [];
  for (const path of after.keys()) if (after.get(path) !== (before.get(path) ?? ABSENT)) changed.push(path);
  for (const path of before.keys()) if (!after.has(path) && before.get(path) !== ABSENT) changed.push(path);
  return changed;
}

/** The change time that a stamp holds, in milliseconds. */
export function changedAt(stamp: string): number {
  return Number.parseInt(stamp, 36) / 1000;
}

export function isSymlink(stamp: string): boolean {
  return (Number(stamp.split(":")[2]) & constants.S_IFMT) === constants.S_IFLNK;
}

/** The time by the file system's clock, rounded up as a stamp's may be: nothing written so far is later. */
export function touchClock(workspace: Workspace): number {
  return touch(snapshotDir(workspace)) + 0.001;
}

/** Like `touchClock`, but waits until any further write would get a later time. */
export async function clockNow(workspace: Workspace): Promise<number> {
  const now = touchClock(workspace);
  await letTickPass(workspace, now - 0.001);
  return now;
}

/** Names that change whenever code runs, so a fingerprint ignores them. */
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
      // An npm scope such as `@types` does not count as a level.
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
  return isFolder(root, folder) && visit(folder);
}

/** Like `isTouchedSince`, and also true if the path itself has changed. */
export function isChangedSince(root: string, path: RawPath, since: number): boolean {
  return (statOf(root, path)?.ctimeMs ?? 0) > since || isTouchedSince(root, path, since);
}

// Git notes each file's change time, size and inode in the index as it checks the file out, which saves a look at each.
// The layout is version 2 of gitformat-index(5).

const HEADER = { version: 4, count: 8, length: 12 };
const ENTRY = { seconds: 0, nanoseconds: 4, inode: 20, mode: 24, size: 36, id: 40 };
const FLAGS_LENGTH = 2;
/** The start of the extension that names each folder's tree, up to the id of the topmost. */
const TOP_TREE = /^TREE.{4}\0\d+ \d+\n/s;

interface Checkout {
  tree: TreeId;
  stamps: Stamps;
}

/** A worktree's tree and the stamps of its files, straight after its checkout. */
export async function stampCheckout(workspace: Workspace): Promise<Checkout> {
  // Where only the workspace folds case, one file may have been written over another since git noted it.
  const mayCollide = statOf(workspace.root, ".GIT") && !statOf(workspace.source.root, ".GIT");
  const noted = mayCollide ? null : readIndex(workspace);
  const tree = noted?.tree ?? (await treeOf(workspace, workspace.git_head));
  if (!noted) return { tree, stamps: await stampFiles(workspace, await filesOf(workspace, tree)) };
  await letTickPass(workspace, noted.newest);
  return { tree, stamps: noted.stamps };
}

/**
 * Null unless the index has all that a stamp needs. That of a sparse checkout has another version; some builds of git
 * note no nanoseconds; and an inode number is cut to 32 bits.
 */
function readIndex({ root, git_head: head }: Workspace): { stamps: Stamps; newest: number; tree?: TreeId } | null {
  const index = readFileSync(join(gitDirOf(root), "index"));
  const view = new DataView(index.buffer, index.byteOffset, index.length);
  if (head === null || view.getUint32(HEADER.version) !== 2) return null;
  const text = index.toString("latin1");
  const nameOffset = ENTRY.id + head.length / 2 + FLAGS_LENGTH;
  const submoduleMode = Number.parseInt(SUBMODULE_MODE, 8);
  /** From git's few modes to those that the umask made of them. */
  const modes = new Map<number, number>();
  const stamps: Stamps = new Map();
  let [newest, next] = [0, HEADER.length];
  for (let left = view.getUint32(HEADER.count); left > 0; left--) {
    const at = next;
    const path = text.slice(at + nameOffset, text.indexOf("\0", at + nameOffset));
    // One to eight zero bytes end the name, and bring the entry's length to a multiple of eight.
    next += (nameOffset + path.length + 8) & ~7;
    const gitMode = view.getUint32(at + ENTRY.mode);
    if (gitMode === submoduleMode) continue;
    const sample = modes.has(gitMode) ? undefined : statOf(root, path);
    const mode = modes.get(gitMode) ?? sample?.mode;
    if (mode === undefined) return null;
    const ctimeMs = view.getUint32(at + ENTRY.seconds) * 1000 + view.getUint32(at + ENTRY.nanoseconds) / 1e6;
    const [size, ino] = [view.getUint32(at + ENTRY.size), view.getUint32(at + ENTRY.inode)];
    const stamp = stampOf({ ctimeMs, size, mode, ino });
    if (sample && stampOf(sample) !== stamp) return null;
    if (sample) modes.set(gitMode, mode);
    stamps.set(path, stamp);
    newest = Math.max(newest, ctimeMs);
  }
  const before = TOP_TREE.exec(text.slice(next))?.[0];
  if (!before) return { stamps, newest };
  const id = next + before.length;
  return { stamps, newest, tree: TreeId.parse(index.toString("hex", id, id + head.length / 2)) };
}
