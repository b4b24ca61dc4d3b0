import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, type Stats, utimesSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import * as z from "zod/mini";
import { realPath } from "../../process/real-path.ts";
import type { Source } from "../../schema/workspace.ts";
import { entriesOf, foldersBelow, statOf, walk } from "../disk.ts";
import { splitFields, tryGit } from "../git/git.ts";
import { gitDirOf } from "../git/git-dir.ts";
import { isNodeModules, withoutSlash } from "../git/untracked.ts";
import { childOf, coveredBy, isInside, type RawPath, toRaw, toText } from "../raw-path.ts";
import { PackedStamps, packStamps, replaceJson } from "../snapshots/records.ts";
import { changedPaths, fingerprint, KERNEL_TICK_MS, type Stamps } from "../snapshots/stamps.ts";

/** What changed outside the workspace: absolute paths, and short names such as `refs/stash`. */
export interface OutsideChanges {
  source: string[];
  observed: string[];
  gitState: string[];
}

const Watched = z.object({
  root: z.string(),
  git_common_dir: z.nullable(z.string()),
  observe_roots: z.array(z.string()),
  /** Folders that change because jobs run. */
  ours: z.array(z.string()),
});
type Watched = z.infer<typeof Watched>;

const Baseline = z.object({
  watched: Watched,
  since: z.number(),
  /** Unpacked only where something in the source has changed. */
  source: z.string(),
  /** The folders among `source`. Absent where `isUntouched` would save no time. */
  source_folders: z.optional(PackedStamps),
  observed: PackedStamps,
  git_state: PackedStamps,
});
type Baseline = z.infer<typeof Baseline>;

/** The baseline is only a list of names and a moment: a file's change time tells later whether it was written since. */
type Stamper = (root: string, path: RawPath) => string;
type Take = (path: RawPath, stamp: string) => void;
const UNTOUCHED = "=";

/** Starting `find` is worth it only for many files, and it tests each against every folder that it must skip. */
const FIND_PAYS = { fromFiles: 500, upToFolders: 50 };

/** Records in `file` how things stand outside the workspace. Writes nothing else. */
export async function watchOutside(
  { root, git_common_dir }: Source,
  { observeRoots, storeRoot, file }: { observeRoots: string[]; storeRoot: string; file: string },
): Promise<void> {
  const ours = [storeRoot, file];
  const watched = { root, git_common_dir, observe_roots: observeRoots.map(realPath), ours };
  const since = Date.now() + 1;
  const source: string[] = [];
  const folders: Stamps = new Map();
  const note: Take = (path, stamp) => {
    source.push(path, stamp);
    if (stamp !== UNTOUCHED) folders.set(path, stamp);
  };
  const [, observed, gitState] = await Promise.all([
    stampSource(watched, () => UNTOUCHED, note),
    stampObserved(watched, () => UNTOUCHED),
    stampGitState(watched),
    // File times lag the clock by up to a tick, and any write from here on must be later than `since`.
    setTimeout(KERNEL_TICK_MS + 1),
  ]);
  const findPays = source.length / 2 >= FIND_PAYS.fromFiles && folders.size <= FIND_PAYS.upToFolders;
  await replaceJson(file, {
    watched,
    since,
    source: source.join("\0"),
    source_folders: findPays ? packStamps(folders) : undefined,
    observed: packStamps(observed),
    git_state: packStamps(gitState),
  } satisfies z.input<typeof Baseline>);
}

export async function outsideChanges(file: string): Promise<OutsideChanges> {
  const before = Baseline.parse(JSON.parse(readFileSync(file, "utf8")));
  const { watched, since } = before;
  const stamp: Stamper = (root, path) => (isTouched(statOf(root, path), since) ? "touched" : UNTOUCHED);
  const [source, observed, gitState] = await Promise.all([
    changesInSource(before, stamp, file),
    stampObserved(watched, stamp),
    stampGitState(watched),
  ]);
  const names = (paths: RawPath[]): string[] => paths.map(toText).sort();
  return {
    source: names(source).map((path) => join(watched.root, path)),
    observed: names(changedPaths(before.observed, observed)),
    gitState: names(changedPaths(before.git_state, gitState)),
  };
}

/**
 * A moved folder gets only a new change time, and its files keep theirs, so it must count. A folder whose entries changed
 * gets a new modification time too, and is skipped because those entries are reported.
 */
function isTouched(stat: Stats | undefined, since: number): boolean {
  return stat !== undefined && stat.ctimeMs > since && !(stat.isDirectory() && stat.mtimeMs > since);
}

async function changesInSource(before: Baseline, stamp: Stamper, file: string): Promise<RawPath[]> {
  const { watched, since, source_folders: folders } = before;
  const { root, ours } = watched;
  if (folders && (await isUntouched(root, [...folders.keys(), ...foldersBelow(root, ours)], since, file))) {
    return [...folders.keys()].filter((folder) => fingerprint(root, folder, 1) !== folders.get(folder));
  }
  const now: Stamps = new Map();
  await stampSource(watched, stamp, (path, value) => now.set(path, value));
  return changedPaths(PackedStamps.parse(before.source), now);
}

async function stampSource({ root, git_common_dir, ours }: Watched, stamp: Stamper, take: Take): Promise<void> {
  if (!existsSync(root)) return;
  const hidden = foldersBelow(root, ours);
  if (git_common_dir === null) return stampFolder(root, hidden, [], stamp, take);
  const args = ["ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard"];
  const ignored = splitFields((await tryGit(args, { cwd: root })).stdout);
  const folders = ignored.filter((path, at) => path.endsWith("/") && !ignored[at + 1]?.startsWith(path));
  return stampFolder(root, hidden, folders.map(withoutSlash), stamp, take);
}

/**
 * Stamps every file, and each folder that was moved. A dependency folder or one of `shallow` may be huge, so only its own
 * entries are looked at.
 */
async function stampFolder(
  root: string,
  hidden: RawPath[],
  shallow: RawPath[],
  stamp: Stamper,
  take: Take,
): Promise<void> {
  const [isHidden, isShallow] = [coveredBy(hidden), new Set(shallow)];
  const folders = [""];
  for (const folder of folders) {
    // The workspace's own steps go first: they have git waiting on them.
    await setImmediate();
    const entries = entriesOf(root, folder);
    const isDependency = isNodeModules(folder) || entries.some(({ name }) => name === "pyvenv.cfg");
    if (folder !== "" && (isDependency || isShallow.has(folder))) {
      if (!hidden.some((ours) => isInside(folder, ours))) take(folder, fingerprint(root, folder, 1));
      continue;
    }
    for (const entry of entries) {
      const path = childOf(folder, entry.name);
      if (entry.name === ".git" || isHidden(path)) continue;
      const value = stamp(root, path);
      if (entry.isDirectory()) folders.push(path);
      if (!entry.isDirectory() || value !== UNTOUCHED) take(path, value);
    }
  }
}

async function stampObserved({ root: source, observe_roots, ours }: Watched, stamp: Stamper): Promise<Stamps> {
  const all: Stamps = new Map();
  for (const root of observe_roots) {
    const hidden = foldersBelow(root, [...ours, source]);
    if (!statOf(root, "")?.isDirectory()) all.set(toRaw(root), fingerprint(root, "", 0));
    else await stampFolder(root, hidden, [], stamp, (path, value) => all.set(`${toRaw(root)}/${path}`, value));
  }
  return all;
}

/** The refs, stash, config, rules, HEAD and hooks of a source, each under its name in the git directory. */
async function stampGitState({ root, git_common_dir: common }: Watched): Promise<Stamps> {
  const state: Stamps = new Map();
  if (common === null || !existsSync(root)) return state;
  const refs = await tryGit(["for-each-ref", "--format=%(refname) %(objectname)"], { cwd: root });
  for (const line of refs.stdout.toString("latin1").split("\n")) {
    const [name, id] = line.split(" ");
    if (name && id) state.set(name, id);
  }
  // By content: what was changed and put back is as it was.
  const digest = (path: string): string =>
    existsSync(path) ? createHash("sha1").update(readFileSync(path)).digest("hex") : "";
  // Dropping an older stash changes the log alone.
  if (state.has("refs/stash"))
    state.set("refs/stash", state.get("refs/stash") + digest(join(common, "logs/refs/stash")));
  for (const name of ["config", "info/exclude", "info/attributes"]) state.set(name, digest(join(common, name)));
  state.set("HEAD", digest(join(gitDirOf(root), "HEAD")));
  for (const [path, entry] of walk(common, "hooks"))
    if (!entry.isDirectory()) state.set(path, fingerprint(common, path, 0));
  return state;
}

/**
 * True only if no file or folder under `root` was changed after `since`, apart from each `.git` and `skipped`.
 * False says nothing. `find` is quicker at this than Node, and runs on another core.
 * The modification time of `marker`, a file of ours, is set to tell it the moment.
 */
export async function isUntouched(root: string, skipped: RawPath[], since: number, marker: string): Promise<boolean> {
  // Some versions compare whole seconds.
  const moment = Math.floor(since / 1000) - 1;
  utimesSync(marker, moment, moment);
  const paths = skipped.flatMap((path) => ["-o", "-path", `./${toText(path).replace(/[\\*?[]/g, "\\$&")}`]);
  const args = [".", "(", "-name", ".git", ...paths, ")", "-prune", "-o", "-cnewer", marker, "-print", "-quit"];
  const found = await promisify(execFile)("find", args, { cwd: root }).catch(() => null);
  return found?.stdout === "";
}
