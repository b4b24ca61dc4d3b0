import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Workspace } from "../schema/workspace.ts";
import { foldersBelow, realPath, statOf, walk } from "./disk.ts";
import { splitFields, tryGit } from "./git.ts";
import { gitDirOf } from "./git-dir.ts";
import { coveredBy, isInside, type RawPath, toRaw, toText } from "./raw-path.ts";
import { PackedStamps, packStamps, replaceJson } from "./records.ts";
import { changedPaths, fingerprint, type Stamps, stampFiles } from "./stamps.ts";
import { isVirtualenv, withoutSlash } from "./untracked.ts";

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

const Baseline = z.object({ watched: Watched, source: PackedStamps, observed: PackedStamps, git_state: PackedStamps });

/** Records in `file` how things stand outside the workspace. Writes nothing else. */
export async function watchOutside(
  workspace: Workspace,
  { observeRoots, storeRoot, file }: { observeRoots: string[]; storeRoot: string; file: string },
): Promise<void> {
  const { root, git_common_dir } = workspace.source;
  const ours = [storeRoot, workspace.state_dir, file];
  const watched = { root, git_common_dir, observe_roots: observeRoots.map(realPath), ours };
  const [source, observed, git_state] = (await look(watched)).map(packStamps);
  await replaceJson(file, { watched, source, observed, git_state });
}

export async function outsideChanges(file: string): Promise<OutsideChanges> {
  const before = Baseline.parse(JSON.parse(await readFile(file, "utf8")));
  const [source, observed, gitState] = await look(before.watched);
  const names = (from: Stamps, to: Stamps): string[] => changedPaths(from, to).map(toText).sort();
  return {
    source: names(before.source, source).map((path) => join(before.watched.root, path)),
    observed: names(before.observed, observed),
    gitState: names(before.git_state, gitState),
  };
}

function look(watched: Watched): Promise<[Stamps, Stamps, Stamps]> {
  return Promise.all([stampSource(watched), stampObserved(watched), stampGitState(watched)]);
}

async function stampSource({ root, git_common_dir, ours }: Watched): Promise<Stamps> {
  if (!existsSync(root)) return new Map();
  const hidden = foldersBelow(root, ours);
  if (git_common_dir === null) return stampFolder(root, hidden, []);
  const args = ["ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard"];
  const ignored = splitFields((await tryGit(args, { cwd: root })).stdout);
  const folders = ignored.filter((path, at) => path.endsWith("/") && !ignored[at + 1]?.startsWith(path));
  return stampFolder(root, hidden, folders.map(withoutSlash));
}

/** Stamps every file. A dependency folder or one of `shallow` may be huge, so only its own entries are looked at. */
async function stampFolder(root: string, hidden: RawPath[], shallow: RawPath[]): Promise<Stamps> {
  const [isHidden, isShallow] = [coveredBy(hidden), new Set(shallow)];
  const [files, folders]: [RawPath[], RawPath[]] = [[], []];
  const skip = (path: RawPath, entry: { name: string; isDirectory(): boolean }): boolean => {
    if (entry.name === ".git" || isHidden(path)) return true;
    if (!entry.isDirectory()) return false;
    const isLarge = isShallow.has(path) || entry.name === "node_modules" || isVirtualenv(root, path);
    if (isLarge && !hidden.some((ours) => isInside(path, ours))) folders.push(path);
    return isLarge;
  };
  for (const [path, entry] of walk(root, "", skip)) if (!entry.isDirectory()) files.push(path);
  const stamps = await stampFiles(root, files);
  for (const folder of folders) stamps.set(folder, fingerprint(root, folder, 1));
  return stamps;
}

async function stampObserved({ root: source, observe_roots, ours }: Watched): Promise<Stamps> {
  const all: Stamps = new Map();
  for (const root of observe_roots) {
    const hidden = foldersBelow(root, [...ours, source]);
    if (!statOf(root, "")?.isDirectory()) all.set(toRaw(root), fingerprint(root, "", 0));
    else for (const [path, stamp] of await stampFolder(root, hidden, [])) all.set(`${toRaw(root)}/${path}`, stamp);
  }
  return all;
}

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
