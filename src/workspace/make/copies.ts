// The folders of a workspace that can be made again: what they are, what they hold, and what a new copy would hold.
import { createHash, type Hash } from "node:crypto";
import { closeSync, existsSync, fstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { realPath } from "../../process/real-path.ts";
import type { IsolatedWorkspace } from "../../schema/workspace.ts";
import { entriesOf, statOf } from "../disk.ts";
import { isBuildCache, isNodeModules, sortUntracked } from "../git/untracked.ts";
import { cargoTargetDir } from "../paths.ts";
import { childOf, isInside, onDisk, type RawPath, toRaw, toText } from "../raw-path.ts";
import { type DroppedCopy, holdsWholeSource, readRecord, tryReadRecord } from "../snapshots/records.ts";
import { readStart } from "../snapshots/scan.ts";
import { untrackedIn } from "./drop.ts";
import { installedAt, missingCopies } from "./dropped.ts";
import { relocatedFiles } from "./relocate.ts";

export type HeldCopy = Omit<DroppedCopy, "digest">;

const FILES_AT_A_TIME = 500;

/** What lies beside the workspace's files. */
function outerCopies(workspace: IsolatedWorkspace): HeldCopy[] {
  const { root } = workspace;
  const gone = missingCopies(workspace).map(({ path }) => path);
  const virtualenvs = (tryReadRecord(workspace, "virtualenvs")?.copies ?? [])
    .filter(({ path }) => statOf(root, path) && !gone.includes(path))
    .map(({ path }): HeldCopy => ({ kind: "virtualenv", path }));
  const target = cargoTargetDir(workspace);
  const built: HeldCopy = { kind: "build", path: toRaw(relative(root, target)) };
  return entriesOf(target, "").length > 0 ? [...virtualenvs, built] : virtualenvs;
}

/** Starts no git and writes nothing, so it needs no lock. `reported` is what the jobs left out of their patches. */
export function mayHoldCopies(workspace: IsolatedWorkspace, reported: RawPath[]): boolean {
  const { root, cwd } = workspace;
  const dropped = tryReadRecord(workspace, "dropped");
  if (dropped?.copies && !dropped.is_deleted) return true;
  // No fingerprint is taken of what `exclude_globs` match.
  const atTop = ["", toRaw(relative(root, cwd))].flatMap((folder) =>
    entriesOf(root, folder).flatMap(({ name }) =>
      isNodeModules(name) || /^(\.?venv|target)$/.test(name) ? childOf(folder, name) : [],
    ),
  );
  const paths = [...readStart(workspace).fingerprints.keys(), ...reported, ...atTop].filter((path) =>
    statOf(root, path),
  );
  const asListed = paths.map((path) => `${path}/`);
  return (
    sortUntracked(root, [], asListed, []).dependencies.length > 0 ||
    paths.some((path) => isBuildCache(root, path)) ||
    outerCopies(workspace).length > 0
  );
}

export async function copiesIn(workspace: IsolatedWorkspace): Promise<HeldCopy[]> {
  const { dependencies, ignored } = await untrackedIn(workspace);
  const builds = ignored.filter((path) => isBuildCache(workspace.root, path));
  return [
    ...dependencies.map((path): HeldCopy => ({ kind: "packages", path })),
    ...builds.map((path): HeldCopy => ({ kind: "build", path })),
    ...outerCopies(workspace),
  ];
}

/** When each of a copy's files was last written, which tells who wrote it. */
export async function changeTimesIn(workspace: IsolatedWorkspace, { path }: HeldCopy): Promise<number[]> {
  const { root } = workspace;
  const { stamps } = readRecord(workspace, "latest");
  const times: number[] = [];
  for (const [file] of installedAt(root, path, (inner) => stamps.has(inner))) {
    const stat = statOf(root, file);
    // pnpm and uv link files from a store, and each link that any project makes moves the change time.
    if (stat) times.push(stat.nlink > 1 ? stat.mtimeMs : stat.ctimeMs);
    if (times.length % FILES_AT_A_TIME === 0) await setImmediate();
  }
  return times;
}

/** Where a copy comes from, and the paths that copying rewrites in it. Null if the source has no such thing. */
export function originalOf(workspace: IsolatedWorkspace, { kind, path }: HeldCopy) {
  const { root, source } = workspace;
  const outside = tryReadRecord(workspace, "virtualenvs")?.copies.find((copy) => copy.path === path);
  if (kind === "build" || !holdsWholeSource(workspace)) return null;
  const from = realPath(outside?.from ?? join(source.root, toText(path)));
  const names = outside?.names ?? [];
  const to = join(root, toText(path));
  const moves = new Map([[source.root, root], ...[from, ...names].map((name): [string, string] => [name, to])]);
  return existsSync(from) ? { from, names, moves } : null;
}

function hashFile(hash: Hash, path: string | Buffer, buffer: Buffer, rewritten: string | undefined): void {
  const fd = openSync(path, "r");
  try {
    const { mode, size } = fstatSync(fd);
    hash.update(`${mode & 0o100}:${rewritten?.length ?? size}\0`);
    if (rewritten !== undefined) hash.update(rewritten, "latin1");
    else
      for (let read = readSync(fd, buffer); read > 0; read = readSync(fd, buffer))
        hash.update(buffer.subarray(0, read));
  } finally {
    closeSync(fd);
  }
}

/** `folder` stands for the workspace's `path`, and `project` for its root. */
async function digestOf(
  workspace: IsolatedWorkspace,
  path: RawPath,
  { folder, project, rewritten }: { folder: string; project: string; rewritten?: Map<RawPath, string> },
): Promise<string> {
  const { stamps } = readRecord(workspace, "latest");
  const [parent, name] = [dirname(folder), toRaw(basename(folder))];
  const within = (inner: RawPath): RawPath => inner.slice(name.length);
  const entries = [...installedAt(parent, name, (inner) => stamps.has(path + within(inner)))];
  entries.sort(([a], [b]) => (a < b ? -1 : 1));
  const [hash, buffer] = [createHash("sha1"), Buffer.allocUnsafe(256 * 1024)];
  for (const [at, [inner, kind]] of entries.entries()) {
    hash.update(`${within(inner)}\0`);
    if (kind.isFile()) hashFile(hash, onDisk(parent, inner), buffer, rewritten?.get(within(inner).slice(1)));
    else hash.update(`link:${targetOf(onDisk(parent, inner), project)}\0`);
    if (at % FILES_AT_A_TIME === 0) await setImmediate();
  }
  return hash.digest("hex");
}

/** A copy of an absolute link into the project leads into the workspace. */
function targetOf(link: string | Buffer, project: string): string {
  const target = readlinkSync(link);
  if (!isAbsolute(target)) return target;
  const named = isInside(project, target) ? target : realPath(target);
  return isInside(project, named) ? `project:${named.slice(project.length)}` : target;
}

/** It reads every byte: times cannot tell a copy of the source's from one of a job that had changed it. */
export function digestOfCopy(workspace: IsolatedWorkspace, { path }: HeldCopy): Promise<string> {
  const { root } = workspace;
  return digestOf(workspace, path, { folder: join(root, toText(path)), project: root });
}

/** The digest that the copy would have if it were made now. */
export async function digestOfNewCopy(workspace: IsolatedWorkspace, copy: HeldCopy): Promise<string | null> {
  const original = originalOf(workspace, copy);
  if (!original) return null;
  const rewritten = new Map(relocatedFiles(original.from, original.moves));
  return digestOf(workspace, copy.path, { folder: original.from, project: workspace.source.root, rewritten });
}
