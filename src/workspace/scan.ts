import { accessSync, constants, existsSync } from "node:fs";
import { DelegateError } from "../schema/errors.ts";
import { pathMatcher } from "../schema/path-matcher.ts";
import { TreeId, type Workspace } from "../schema/workspace.ts";
import { foldersBelow, statOf } from "./disk.ts";
import { type GitOptions, git, inSnapshots, joinFields, withScratchIndex } from "./git.ts";
import { coveredBy, onDisk, type RawPath, toText } from "./raw-path.ts";
import { packStamps, readRecord, recordPath, type Stored, writeRecord } from "./records.ts";
import { ABSENT, stampFiles, UNKNOWN, VOUCHED } from "./stamps.ts";
import { listUntracked, type Untracked } from "./untracked.ts";

export type Latest = Stored<"latest">;

export interface Scan {
  latest: Latest;
  untracked: Untracked;
  /** Untracked files that stay out because they were ignored when the worker started. */
  onceIgnored: RawPath[];
  unreadable: RawPath[];
  isExcluded: (path: RawPath) => boolean;
}

export function saveLatest(workspace: Workspace, latest: Latest): Promise<void> {
  return writeRecord(workspace, "latest", { ...latest, stamps: packStamps(latest.stamps) });
}

export async function readStart(workspace: Workspace): Promise<Stored<"start">> {
  const marked = existsSync(recordPath(workspace, "start"));
  return marked ? readRecord(workspace, "start") : { fingerprints: new Map(), included: [] };
}

export async function writeTree(options: GitOptions): Promise<TreeId> {
  // A partial clone lacks the contents of files that it never checked out.
  return TreeId.parse((await git(["write-tree", "--missing-ok"], options)).toString().trim());
}

/** Lends options for a private index that holds `tree`, with the workspace as its work tree. */
export function withTree<T>(workspace: Workspace, tree: TreeId, use: (options: GitOptions) => Promise<T>): Promise<T> {
  return withScratchIndex(workspace, async (index) => {
    await git(["read-tree", tree], inSnapshots(workspace, { index }));
    return use(inSnapshots(workspace, { index, workTree: workspace.root }));
  });
}

/**
 * Writes the tree of the files as they are, hashing those whose stamp differs from `previous`. It reads nothing of the
 * workspace's own repository, so what a worker does to that cannot hide an edit. It changes no record.
 */
export async function scan(workspace: Workspace, previous: Latest, { trackedOnly = false } = {}): Promise<Scan> {
  const { root } = workspace;
  if (!statOf(root, "")?.isDirectory()) throw new DelegateError("workspace_error", `The workspace ${root} is gone.`);
  const [settings, start] = await Promise.all([readRecord(workspace, "settings"), readStart(workspace)]);
  const matchesExclude = pathMatcher(settings.exclude_globs);
  const isExcluded = (path: RawPath): boolean => settings.exclude_globs.length > 0 && matchesExclude(toText(path));
  const wasLeftOut = coveredBy(start.fingerprints.keys());
  return withTree(workspace, previous.tree, async (options) => {
    const [untracked, stamps] = await Promise.all([
      listUntracked(options, foldersBelow(root, [settings.store_root, workspace.state_dir])),
      stampFiles(root, previous.stamps.keys()),
    ]);
    const others = trackedOnly ? [] : untracked.files.filter((path) => !stamps.has(path) && !isExcluded(path));
    const added = others.filter((path) => !wasLeftOut(path));
    for (const [path, stamp] of await stampFiles(root, added)) stamps.set(path, stamp);

    const [written, removed, unreadable]: [RawPath[], RawPath[], RawPath[]] = [[], [], []];
    for (const [path, stamp] of stamps) {
      const before = previous.stamps.get(path);
      if (before === stamp || before === VOUCHED || isExcluded(path)) continue;
      (stamp === ABSENT ? removed : isReadable(root, path) ? written : unreadable).push(path);
    }
    for (const path of removed) stamps.delete(path);
    for (const path of unreadable) stamps.set(path, UNKNOWN);
    await updateIndex(options, ["--force-remove"], removed);
    await updateIndex(options, ["--add", "--remove", "--replace"], written);
    const tree = written.length + removed.length > 0 ? await writeTree(options) : previous.tree;
    const latest = { tree, stamps, submodules: previous.submodules };
    return { latest, untracked, onceIgnored: others.filter(wasLeftOut), unreadable, isExcluded };
  });
}

async function updateIndex(options: GitOptions, flags: string[], paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  await git(["update-index", ...flags, "-z", "--stdin"], { ...options, input: joinFields(paths) });
}

function isReadable(root: string, path: RawPath): boolean {
  try {
    accessSync(onDisk(root, path), constants.R_OK);
    return true;
  } catch {
    return statOf(root, path)?.isFile() !== true;
  }
}
