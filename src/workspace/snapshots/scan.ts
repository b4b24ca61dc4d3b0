// Between the files and a tree, both ways: `scan` reads the files into a tree, and `checkOut` writes a tree out.
import { chmodSync, constants, type Dirent, lutimesSync, rmdirSync, rmSync } from "node:fs";
import { DelegateError } from "../../schema/errors.ts";
import { pathMatcher } from "../../schema/path-matcher.ts";
import type { TreeId, Workspace } from "../../schema/workspace.ts";
import {
  allEnded,
  canAccess,
  entriesOf,
  findTopmost,
  foldersBelow,
  isFolder,
  isReachable,
  removeTree,
  statOf,
} from "../disk.ts";
import { git, joinFields, withScratchIndex } from "../git/git.ts";
import { entriesBetween, hashFiles, NO_FILE_MODE, readTree, SUBMODULE_MODE, withTree } from "../git/trees.ts";
import { listUntracked, type Untracked } from "../git/untracked.ts";
import { ancestorsOf, coveredBy, onDisk, type RawPath, toText } from "../raw-path.ts";
import { isRefusedByGit, untrackedIfAllKnown } from "./known-files.ts";
import { packStamps, readRecord, type Stored, tryReadRecord, writeRecord } from "./records.ts";
import { ABSENT, KNOWN_CLEAN, stampEach, stampFiles, UNKNOWN } from "./stamps.ts";

export type Latest = Stored<"latest">;

export interface Scan {
  latest: Latest;
  untracked: Untracked;
  /** Untracked files that stay out because they were ignored when the worker started. */
  onceIgnored: RawPath[];
  unreadable: RawPath[];
  isExcluded: (path: RawPath) => boolean;
}

/** A scan without its tree. */
export type Found = Omit<Scan, "latest"> & {
  latest: Omit<Latest, "tree">;
  /** Each name has been seen, and none is new or refused by git. */
  isAllKnown?: boolean;
};

export function saveLatest(workspace: Workspace, latest: Latest): Promise<void> {
  return writeRecord(workspace, "latest", { ...latest, stamps: packStamps(latest.stamps) });
}

export function readStart(workspace: Workspace): Stored<"start"> {
  return tryReadRecord(workspace, "start") ?? { fingerprints: new Map(), included: [] };
}

interface ScanOptions {
  /** Ignores new files. */
  trackedOnly?: boolean;
  /** The stamps of `previous` were taken just now, so only new files need a look. */
  isStamped?: boolean;
  /** Called once all but the tree is known, to use the time in which git hashes. */
  meanwhile?: (found: Found) => void;
}

/**
 * Writes the tree of the files as they are, hashing those whose stamp differs from `previous`. It reads nothing of the
 * workspace's own repository, so what a worker does to that cannot hide an edit. It changes no record, but takes over
 * the stamps of `previous`.
 */
export async function scan(workspace: Workspace, previous: Latest, how: ScanOptions = {}): Promise<Scan> {
  const { root } = workspace;
  if (!isFolder(root)) throw new DelegateError("workspace_error", `The workspace ${root} is gone.`);
  const settings = readRecord(workspace, "settings");
  const matchesExclude = pathMatcher(settings.exclude_globs);
  const isExcluded = (path: RawPath): boolean => settings.exclude_globs.length > 0 && matchesExclude(toText(path));
  const wasLeftOut = coveredBy(readStart(workspace).fingerprints.keys());

  const { stamps } = previous;
  const [written, removed, unreadable]: [RawPath[], RawPath[], RawPath[]] = [[], [], []];
  const compare = (path: RawPath, stamp: string): void => {
    const before = stamps.get(path);
    if (before === stamp) return;
    stamps.set(path, stamp);
    if (before === KNOWN_CLEAN || isExcluded(path)) return;
    (stamp === ABSENT ? removed : isReadable(root, path) ? written : unreadable).push(path);
  };
  return withScratchIndex(workspace, root, async (options) => {
    const hidden = foldersBelow(root, [settings.store_root, workspace.state_dir]);
    // Otherwise the files that have a stamp are not just those of the tree.
    const isPlain = settings.exclude_globs.length + hidden.length + previous.submodules.length === 0;
    const known = isPlain ? untrackedIfAllKnown(root, stamps) : null;
    // Even with nothing to hash, a scan must fail where a `git gc` in the source has taken a part of an older tree.
    const indexed = known && how.isStamped ? null : readTree(options, previous.tree);
    const [untracked] = await allEnded([
      known ?? Promise.resolve(indexed).then(() => listUntracked(options, hidden)),
      indexed,
      how.isStamped || stampEach(workspace, stamps.keys(), compare),
    ]);
    const isNew = (path: RawPath): boolean => !stamps.has(path) && !isExcluded(path) && !isRefusedByGit(root, path);
    const others = how.trackedOnly ? [] : untracked.files.filter(isNew);
    const added = others.filter((path) => !wasLeftOut(path));
    await stampEach(workspace, added, compare);
    for (const path of removed) stamps.delete(path);
    for (const path of unreadable) stamps.set(path, UNKNOWN);
    const hasChanged = written.length + removed.length > 0;
    if (hasChanged && !indexed) await readTree(options, previous.tree);
    const latest = { stamps, submodules: previous.submodules };
    const found = { latest, untracked, onceIgnored: others.filter(wasLeftOut), unreadable, isExcluded };
    const [tree] = await allEnded([
      hasChanged ? hashFiles(options, written, removed) : previous.tree,
      Promise.resolve({ ...found, isAllKnown: known !== null }).then(how.meanwhile),
    ]);
    return { ...found, latest: { ...latest, tree } };
  });
}

function isReadable(root: string, path: RawPath): boolean {
  return canAccess(onDisk(root, path), constants.R_OK) || statOf(root, path)?.isFile() !== true;
}

/** The paths that git refuses and that were made after `since`, outside `skipped`. Git never lists a `.git` itself. */
export function findRefused(root: string, skipped: RawPath[], since: number): RawPath[] {
  const isSkipped = coveredBy([".git", ...skipped]);
  const isPassed = (path: RawPath, entry: Dirent): boolean =>
    !(entry.isDirectory() || /^\.git/i.test(entry.name)) || isSkipped(path);
  const found = findTopmost(root, (path) => isRefusedByGit(root, path), isPassed);
  return found.filter((path) => (statOf(root, path)?.ctimeMs ?? 0) > since);
}

/** Rewrites the files that differ between what a scan found and `tree`, and those of `also` that stay. */
export async function checkOut(
  workspace: Workspace,
  { latest }: Pick<Scan, "latest">,
  tree: TreeId,
  also: RawPath[] = [],
): Promise<void> {
  const { root } = workspace;
  const all = await entriesBetween(workspace, latest.tree, tree);
  const isSubmodule = new Set(latest.submodules);
  const entries = all.filter(({ path, mode }) => mode !== SUBMODULE_MODE && !isSubmodule.has(path));
  const removed = entries.filter(({ mode }) => mode === NO_FILE_MODE).map(({ path }) => path);
  const differing = new Set(all.map(({ path }) => path));
  const written = [
    ...entries.filter(({ mode }) => mode !== NO_FILE_MODE).map(({ path }) => path),
    ...also.filter((path) => !differing.has(path)),
  ];
  const oldTimes = new Map(entries.map(({ path }) => [path, statOf(root, path)?.mtimeMs]));
  makeWritable(root, [...removed, ...written]);
  for (const [path, stamp] of await stampFiles(workspace, removed)) {
    if (stamp) await removeFile(root, path);
    latest.stamps.delete(path);
  }
  // Git leaves a file alone that it takes to be up to date, whatever its mode or its line endings.
  for (const path of also) rmSync(onDisk(root, path), { force: true });
  if (written.length > 0) {
    const args = ["-c", "checkout.workers=0", "checkout-index", "--force", "-z", "--stdin"];
    await withTree(workspace, tree, (options) => git(args, { ...options, input: joinFields(written) }));
  }
  for (const [path, oldTime] of oldTimes) {
    // Python and make compare whole seconds, and would take the new file for the old one.
    const nextSecond = Math.floor((oldTime ?? 0) / 1000) + 1;
    const isTooSoon = (statOf(root, path)?.mtimeMs ?? Number.POSITIVE_INFINITY) < nextSecond * 1000;
    if (isTooSoon) lutimesSync(onDisk(root, path), nextSecond, nextSecond);
  }
  for (const [path, stamp] of await stampFiles(workspace, written)) latest.stamps.set(path, stamp);
  await saveLatest(workspace, { ...latest, tree });
}

/** Also removes the folders that this leaves empty, as git does. */
async function removeFile(root: string, path: RawPath): Promise<void> {
  await removeTree(root, path);
  for (const folder of ancestorsOf(path)) {
    if (entriesOf(root, folder).length > 0) return;
    rmdirSync(onDisk(root, folder));
  }
}

/** Makes the folders that lead to these paths writable. */
export function makeWritable(root: string, paths: RawPath[]): void {
  for (const folder of new Set(["", ...paths.flatMap(ancestorsOf)])) {
    const stat = statOf(root, folder);
    if (!stat?.isDirectory() || stat.mode & 0o200) continue;
    if (isReachable(root, folder)) chmodSync(onDisk(root, folder), stat.mode | 0o700);
  }
}
