import { existsSync, mkdirSync } from "node:fs";
import { pathMatcher } from "../schema/path-matcher.ts";
import type { TreeId, Workspace } from "../schema/workspace.ts";
import { copyFiles, copyTrees } from "./copy.ts";
import { allEnded, foldersBelow, statOf } from "./disk.ts";
import { git } from "./git.ts";
import { copyHistory } from "./git-dir.ts";
import { isBuildCache, type Mirror, mirrorDependencies, mirrorExtras, mirrorRepository } from "./mirror.ts";
import { type Origin, treeOf } from "./origin.ts";
import { type RawPath, toText } from "./raw-path.ts";
import { readRecord, writeRecord } from "./records.ts";
import { checkOut } from "./restore.ts";
import { type Latest, saveLatest, withTree } from "./scan.ts";
import { ABSENT, COARSE_TICK_MS, type Stamps, stampFiles, UNKNOWN, VOUCHED } from "./stamps.ts";
import { SUBMODULE_MODE } from "./survey.ts";
import { listTree } from "./trees.ts";
import { listUntracked } from "./untracked.ts";
import { addWorktree } from "./worktree.ts";

/** One filling of a workspace's folder. Each way of doing it leaves the `latest` record for the first snapshot. */
export interface Filling {
  workspace: Workspace;
  origin: Origin;
  onlyPaths: string[] | null;
  signal?: AbortSignal;
}

/** Fills the workspace with the source as it is now. */
export async function fillFromSource(filling: Filling): Promise<void> {
  const { workspace, origin, onlyPaths } = filling;
  const { survey, lender } = origin;
  const mirror = mirrorOf(filling);
  if (onlyPaths) {
    const matches = pathMatcher(onlyPaths);
    const shown = [...survey.tracked, ...survey.files].filter((path) => matches(toText(path)));
    await copyFiles(mirror, shown);
    return saveLatest(workspace, {
      tree: await treeOf(workspace, null),
      stamps: allStamped(shown, UNKNOWN),
      submodules: [],
    });
  }
  const place = async (): Promise<void> => {
    if (workspace.mode === "worktree") await checkOutHead(filling);
    else if (workspace.mode === "copy" && lender) await mirrorRepository(mirror, survey, lender);
    else if (workspace.mode === "copy") await copyFiles({ ...mirror, repoint: undefined }, survey.files);
  };
  const [tree] = await allEnded([treeOf(workspace, survey.head), place()]);
  if (workspace.mode !== "shared") await addExtras(filling);
  await saveLatest(workspace, { tree, stamps: firstStamps(filling), submodules: survey.submodules });
}

/** Fills the workspace with a snapshot, on the commit that its thread began from. */
export async function fillFromTree(filling: Filling, tree: TreeId, parent?: Workspace): Promise<void> {
  const { workspace, origin, onlyPaths } = filling;
  const { root, git_head: head } = workspace;
  let latest: Latest;
  if (workspace.mode === "worktree") {
    await checkOutHead(filling);
    const headTree = await treeOf(workspace, head);
    const entries = await listTree(workspace, headTree);
    const files = entries.filter(({ mode }) => mode !== SUBMODULE_MODE).map(({ path }) => path);
    latest = { tree: headTree, stamps: await stampFiles(root, files), submodules: [] };
  } else {
    mkdirSync(root, { recursive: true });
    if (origin.lender && !onlyPaths) {
      const branch = origin.survey.head === head ? origin.survey.branch : null;
      await copyHistory(workspace.source.root, root, origin.lender, { head, branch });
      if (head) await git(["read-tree", head], { cwd: root });
    }
    latest = { tree: await treeOf(workspace, null), stamps: new Map(), submodules: [] };
  }
  await checkOut(workspace, { latest: { ...latest, submodules: onlyPaths ? [] : origin.survey.submodules } }, tree);
  if (onlyPaths) return;
  // A fork goes on with what its parent installed.
  const inherited = parent && existsSync(parent.root) ? await dependenciesOf(parent) : [];
  if (parent) {
    const roots = { from: parent.root, to: root };
    await mirrorDependencies({ ...mirrorOf(filling), ...roots, repoint: roots }, inherited);
  }
  const dependencies = origin.survey.dependencies.filter((folder) => !inherited.includes(folder));
  await addExtras({ ...filling, origin: { ...origin, survey: { ...origin.survey, dependencies } } });
}

export async function dependenciesOf(workspace: Workspace): Promise<RawPath[]> {
  const [{ tree }, { store_root }] = await Promise.all([
    readRecord(workspace, "latest"),
    readRecord(workspace, "settings"),
  ]);
  const hidden = foldersBelow(workspace.root, [store_root]);
  return (await withTree(workspace, tree, (options) => listUntracked(options, hidden))).dependencies;
}

export function mirrorOf({ workspace, origin, signal }: Filling): Mirror {
  const roots = { from: workspace.source.root, to: workspace.root };
  return { ...roots, repoint: roots, hidden: origin.hidden, signal };
}

async function checkOutHead({ workspace, signal }: Filling): Promise<void> {
  const { root, git_common_dir: commonDir } = workspace.source;
  if (commonDir === null || workspace.git_head === null) throw new Error("A worktree needs a commit.");
  await addWorktree({ root, commonDir }, workspace.root, workspace.git_head, signal);
}

async function addExtras(filling: Filling): Promise<void> {
  const { workspace, origin } = filling;
  const { survey } = origin;
  const mirror = mirrorOf(filling);
  await mirrorExtras(mirror, survey);
  if (origin.lender === null) {
    // Without a repository, nothing says that ignored files can be made again.
    const ignored = survey.ignored.filter((path) => !isBuildCache(mirror.from, path));
    await copyTrees({ ...mirror, hidden: [...origin.hidden, ...survey.dependencies] }, ignored);
  }
  await writeRecord(workspace, "start", { fingerprints: "", included: survey.included });
}

/** Says which files must be hashed for the first snapshot, which starts from HEAD's tree. */
function firstStamps({ workspace, origin: { survey, surveyedAt } }: Filling): Stamps {
  const stamps = allStamped(survey.tracked, VOUCHED);
  if (workspace.mode === "worktree") return stamps;
  // The user may have edited a file between git's look at it and its copy. Its change time, read now, tells.
  for (const path of workspace.mode === "copy" ? survey.tracked : []) {
    const changedAt = statOf(workspace.source.root, path)?.ctimeMs ?? Number.POSITIVE_INFINITY;
    if (changedAt > surveyedAt - COARSE_TICK_MS) stamps.set(path, UNKNOWN);
  }
  // What a sparse checkout leaves out is not deleted.
  for (const path of survey.overlooked) stamps.set(path, statOf(workspace.root, path) ? UNKNOWN : ABSENT);
  for (const path of survey.changed) stamps.set(path, UNKNOWN);
  for (const path of survey.submodules) stamps.delete(path);
  return stamps;
}

function allStamped(paths: RawPath[], stamp: string): Stamps {
  return new Map(paths.map((path) => [path, stamp]));
}
