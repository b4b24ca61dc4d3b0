import { existsSync, mkdirSync } from "node:fs";
import { pathMatcher } from "../../schema/path-matcher.ts";
import { isIsolated, isWorktree, type TreeId, type Workspace } from "../../schema/workspace.ts";
import { allEnded, statOf } from "../disk.ts";
import { git, tryGit } from "../git/git.ts";
import { copyHistory } from "../git/git-dir.ts";
import type { Origin } from "../git/origin.ts";
import { filesOf, treeOf } from "../git/trees.ts";
import { isBuildCache } from "../git/untracked.ts";
import { addWorktree } from "../git/worktree.ts";
import { coveredBy, type RawPath, toText } from "../raw-path.ts";
import { writeRecord } from "../snapshots/records.ts";
import { checkOut, type Latest, type Scan, scan } from "../snapshots/scan.ts";
import {
  ABSENT,
  COARSE_TICK_MS,
  KNOWN_CLEAN,
  type Stamps,
  stampCheckout,
  stampEach,
  touchClock,
  UNKNOWN,
} from "../snapshots/stamps.ts";
import { dependenciesOf } from "./drop.ts";
import type { Mirror } from "./mirror.ts";

/** What is needed to fill a workspace's folder. */
export interface Filling {
  workspace: Workspace;
  origin: Origin;
  onlyPaths: string[] | null;
  signal?: AbortSignal;
}

/** Fills the workspace with the source as it is now, and scans it. */
export function fillFromSource(filling: Filling): Promise<Scan> {
  if (filling.onlyPaths) return fillWithSome(filling, pathMatcher(filling.onlyPaths));
  return isWorktree(filling.workspace) ? fillWorktree(filling) : fillCopyOrShared(filling);
}

async function fillWithSome(filling: Filling, isShown: (path: string) => boolean): Promise<Scan> {
  const { workspace, origin } = filling;
  const shown = [...origin.survey.tracked, ...origin.survey.files].filter((path) => isShown(toText(path)));
  mkdirSync(workspace.root, { recursive: true });
  await (await import("./copy.ts")).copyFiles(mirrorOf(filling), shown);
  const stamps = new Map(shown.map((path) => [path, UNKNOWN]));
  return scan(workspace, { tree: await treeOf(workspace, null), stamps, submodules: [] });
}

async function fillWorktree(filling: Filling): Promise<Scan> {
  const { workspace, origin } = filling;
  const [latest, isFiltered] = await allEnded([checkOutHead(filling), mayBeFiltered(filling)]);
  const hasExtras = await addExtras(filling);
  // Git itself writes nothing but the tracked files. A content filter might.
  if (!hasExtras && !isFiltered) {
    const untracked = { files: [], ignored: [], repositories: [], dependencies: [] };
    return { latest, untracked, onceIgnored: [], unreadable: [], isExcluded: () => false };
  }
  // A tracked script in a dependency folder may have been pointed at the workspace, which is no edit of the worker's.
  const scripts = [...latest.stamps.keys()].filter(coveredBy(origin.survey.dependencies));
  await stampEach(workspace, scripts, (path, stamp) => latest.stamps.set(path, stamp));
  return scan(workspace, latest, { isStamped: true });
}

/** Whether a checkout of the clean source may run a content filter. Many machines define LFS's, and few projects use it. */
async function mayBeFiltered({ workspace, origin: { repo, survey } }: Filling): Promise<boolean> {
  if (!repo?.config.some(([key]) => key.startsWith("filter."))) return false;
  // The attributes in the source's folder may not be those that were committed.
  if (survey.overlooked.length > 0) return true;
  const { code, stdout } = await tryGit(["ls-files", ":(exclude,attr:!filter)"], { cwd: workspace.source.root });
  return code !== 0 || stdout.length > 0;
}

/** For a copy, copies the source first. A shared workspace is only scanned. */
async function fillCopyOrShared(filling: Filling): Promise<Scan> {
  const { workspace, origin } = filling;
  const { survey, repo } = origin;
  const copy = async (): Promise<void> => {
    mkdirSync(workspace.root, { recursive: true });
    const { mirrorFiles, mirrorRepository } = await import("./mirror.ts");
    await (repo ? mirrorRepository(mirrorOf(filling), survey, repo) : mirrorFiles(mirrorOf(filling), survey));
    await addExtras(filling);
  };
  const head = treeOf(workspace, survey.head);
  const [tree, committed] = await allEnded([
    head,
    head.then((tree) => filesOf(workspace, tree)),
    isIsolated(workspace) && copy(),
  ]);
  return scan(workspace, { tree, stamps: firstStamps(filling, committed), submodules: survey.submodules });
}

export async function markFilled(workspace: Workspace): Promise<void> {
  await writeRecord(workspace, "filled", { at: touchClock(workspace) });
}

export function mirrorOf({ workspace, origin, signal }: Filling): Mirror {
  const roots = { from: workspace.source.root, to: workspace.root };
  return { ...roots, repoint: roots, hidden: origin.hidden, signal };
}

/** Makes the worktree, and returns its files as a snapshot. */
async function checkOutHead({ workspace, origin, signal }: Filling): Promise<Latest> {
  await addWorktree(workspace, signal);
  return { ...(await stampCheckout(workspace)), submodules: origin.survey.submodules };
}

/** Copies what a project needs to run and no snapshot holds. False where the source has nothing of the kind. */
async function addExtras(filling: Filling): Promise<boolean> {
  const { workspace, origin } = filling;
  const { survey } = origin;
  const isCache = (path: RawPath): boolean => isBuildCache(workspace.source.root, path);
  const wanted = [survey.submodules, survey.repositories, survey.dependencies, survey.included];
  // Without a repository, nothing says that ignored files can be made again.
  const ignored = origin.repo ? [] : survey.ignored.filter((path) => !isCache(path));
  const hasExtras = [...wanted, ignored].some((paths) => paths.length > 0) || survey.ignored.some(isCache);
  if (hasExtras) await (await import("./mirror.ts")).mirrorExtras(mirrorOf(filling), survey, ignored);
  await writeRecord(workspace, "start", { fingerprints: "", included: survey.included });
  return hasExtras;
}

/**
 * Says which files must be hashed for the first snapshot, which starts from HEAD's tree. No scan sees a file of that
 * tree that has no stamp, so `committed` comes from the tree itself: the user's index may have moved on.
 */
function firstStamps({ workspace, origin: { survey, surveyedAt, hidden } }: Filling, committed: RawPath[]): Stamps {
  const isHidden = coveredBy(hidden);
  const files = committed.filter((path) => !isHidden(path));
  const stamps: Stamps = new Map(files.map((path) => [path, KNOWN_CLEAN]));
  // The user may have edited a file after git checked it and before it was copied. Its change time shows that.
  for (const path of isIsolated(workspace) ? files : []) {
    const changedAt = statOf(workspace.source.root, path)?.ctimeMs ?? Number.POSITIVE_INFINITY;
    if (changedAt > surveyedAt - COARSE_TICK_MS) stamps.set(path, UNKNOWN);
  }
  // What a sparse checkout leaves out is not deleted.
  for (const path of survey.overlooked) stamps.set(path, statOf(workspace.root, path) ? UNKNOWN : ABSENT);
  for (const path of survey.changed) stamps.set(path, UNKNOWN);
  for (const path of survey.submodules) stamps.delete(path);
  return stamps;
}

/** Fills the workspace with a snapshot, on the commit that its thread began from. Leaves the `latest` record. */
export async function fillFromTree(filling: Filling, tree: TreeId, parent?: Workspace): Promise<void> {
  const { workspace, origin, onlyPaths } = filling;
  const { root, git_head: head } = workspace;
  let latest: Latest;
  if (isWorktree(workspace)) {
    latest = await checkOutHead(filling);
  } else {
    mkdirSync(root, { recursive: true });
    if (origin.repo && !onlyPaths) {
      const branch = origin.survey.head === head ? origin.survey.branch : null;
      await copyHistory(workspace.source.root, root, origin.repo, { head, branch });
      if (head) await git(["read-tree", head], { cwd: root });
    }
    latest = { tree: await treeOf(workspace, null), stamps: new Map(), submodules: [] };
  }
  await checkOut(workspace, { latest: { ...latest, submodules: onlyPaths ? [] : origin.survey.submodules } }, tree);
  if (onlyPaths) return;
  // A fork goes on with what its parent installed.
  const inherited = parent && existsSync(parent.root) ? await dependenciesOf(parent) : [];
  const { mirrorDependencies } = await import("./mirror.ts");
  const roots = parent && { from: parent.root, to: root };
  if (roots) await mirrorDependencies({ ...mirrorOf(filling), ...roots, repoint: roots }, inherited);
  const dependencies = origin.survey.dependencies.filter((folder) => !inherited.includes(folder));
  await addExtras({ ...filling, origin: { ...origin, survey: { ...origin.survey, dependencies } } });
}
