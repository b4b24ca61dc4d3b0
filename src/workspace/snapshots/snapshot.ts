import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { DelegateError } from "../../schema/errors.ts";
import {
  encodeLeftOut,
  type LeftOutKind,
  type NotInPatch,
  type TreeId,
  type Workspace,
  worksInSource,
} from "../../schema/workspace.ts";
import { entriesOf, statOf } from "../disk.ts";
import { editTree, entriesBetween } from "../git/trees.ts";
import { besideFiles } from "../make/location.ts";
import { straysAbove } from "../make/neighbours.ts";
import { coveredBy, type RawPath, topmost, toText } from "../raw-path.ts";
import { packStamps, readDropped, readRecord, recordPath, type Stored, storeBelow, writeRecord } from "./records.ts";
import { type Found, findRefused, readStart, type Scan, saveLatest, scan } from "./scan.ts";
import { ABSENT, changedPaths, fingerprint, isChangedSince, isTouchedSince, type Stamps } from "./stamps.ts";

/** The workspace's files as a tree, and what changed since `markStart` that no tree can hold. */
export async function takeSnapshot(workspace: Workspace, { atAnyDepth = false } = {}) {
  let notInPatch: NotInPatch[] = [];
  const { latest } = await advance(workspace, (found) => {
    notInPatch = changesBeside(workspace, found, atAnyDepth);
  });
  return { tree: latest.tree, notInPatch };
}

function changesBeside(workspace: Workspace, now: Found, atAnyDepth: boolean): NotInPatch[] {
  // The record's own time is by the same clock as the files'.
  const since = statSync(recordPath(workspace, "start")).mtimeMs;
  const { root } = workspace;
  const { ignored, dependencies, repositories } = now.untracked;
  const nested = [...repositories, ...now.latest.submodules];
  const skipped = [...ignored, ...dependencies, ...nested, ...storeBelow(root, workspace)];
  const refused = now.isAllKnown ? [] : findRefused(root, skipped, since).filter((path) => !now.isExcluded(path));
  return [
    ...changesLeftOut(root, now, readStart(workspace), atAnyDepth ? since : null),
    ...changedAbove(workspace, since),
    ...changedVirtualenvs(workspace, since),
    ...refused.map((path) => encodeLeftOut(toText(path), "new", "a name that git refuses")),
  ];
}

/** Takes a snapshot, and makes this the moment from which `notInPatch` counts. */
export async function markStart(workspace: Workspace): Promise<TreeId> {
  return startAt(workspace, await advance(workspace));
}

/** Makes `now` the moment from which `notInPatch` counts. */
export async function startAt(workspace: Workspace, now: Scan): Promise<TreeId> {
  const { included } = readStart(workspace);
  const fingerprints = packStamps(fingerprintLeftOut(workspace.root, now, included));
  await writeRecord(workspace, "start", { fingerprints, included });
  return now.latest.tree;
}

/** For what we ourselves moved or copied outside the snapshot: these paths count as unchanged from now on. */
export async function markUnchanged(workspace: Workspace, isOurs: (path: RawPath) => boolean): Promise<void> {
  const { fingerprints, included } = readStart(workspace);
  const now = fingerprintLeftOut(workspace.root, await scan(workspace, readRecord(workspace, "latest")), included);
  for (const path of fingerprints.keys()) if (isOurs(path)) fingerprints.delete(path);
  for (const [path, stamp] of now) if (isOurs(path)) fingerprints.set(path, stamp);
  await writeRecord(workspace, "start", { fingerprints: packStamps(fingerprints), included });
}

/** A snapshot that leaves no trace, for any process while the job runs. With the files gone, the last one taken. */
export async function peekSnapshot(workspace: Workspace): Promise<TreeId> {
  const latest = readRecord(workspace, "latest");
  if (!existsSync(workspace.root) || readDropped(workspace) === "files") return latest.tree;
  return (await scan(workspace, latest)).latest.tree;
}

/** `onto`, with each path that differs between `from` and `to` as `to` has it. */
export async function carryOver(
  workspace: Workspace,
  { from, to, onto }: { from: TreeId; to: TreeId; onto: TreeId },
): Promise<TreeId> {
  return from === onto ? to : editTree(workspace, onto, await entriesBetween(workspace, from, to));
}

async function advance(workspace: Workspace, meanwhile?: (found: Found) => void): Promise<Scan> {
  if (readDropped(workspace) === "files") {
    throw new DelegateError("workspace_error", `The files of the workspace ${workspace.root} were dropped.`);
  }
  const now = await scan(workspace, readRecord(workspace, "latest"), { meanwhile });
  await saveLatest(workspace, now.latest);
  return now;
}

/** Each kind of thing that no snapshot holds, and how many levels of it are watched for a change. */
const DEPTH = {
  "git-ignored": 3,
  "dependency folder": 2,
  "nested repository": Number.POSITIVE_INFINITY,
  submodule: Number.POSITIVE_INFINITY,
  "listed in .worktreeinclude": Number.POSITIVE_INFINITY,
} satisfies Partial<Record<LeftOutKind, number>>;
/** Down to each installed package: lib/python3/site-packages/name. */
const VIRTUALENV_DEPTH = 4;

type Kind = keyof typeof DEPTH;

function kindsOf({ untracked, latest, isExcluded }: Found, included: RawPath[]): Map<RawPath, Kind> {
  const lists: [Kind, RawPath[]][] = [
    ["git-ignored", untracked.ignored],
    ["dependency folder", untracked.dependencies],
    ["nested repository", untracked.repositories],
    ["submodule", latest.submodules],
    ["listed in .worktreeinclude", included.filter((path) => !latest.stamps.has(path))],
  ];
  const entries = lists.flatMap(([kind, paths]) => paths.map((path): [RawPath, Kind] => [path, kind]));
  return new Map(entries.filter(([path]) => !isExcluded(path)));
}

function fingerprintAll(root: string, kinds: Map<RawPath, Kind>): Stamps {
  const depthOf = (path: RawPath, kind: Kind): number =>
    kind === "dependency folder" && !path.endsWith("node_modules") ? VIRTUALENV_DEPTH : DEPTH[kind];
  return new Map([...kinds].map(([path, kind]) => [path, fingerprint(root, path, depthOf(path, kind))]));
}

/** Fingerprints all that lies outside the snapshot. */
export function fingerprintLeftOut(root: string, now: Scan, included: RawPath[]): Stamps {
  const kinds = kindsOf(now, included);
  for (const path of now.onceIgnored) if (!kinds.has(path)) kinds.set(path, "git-ignored");
  return fingerprintAll(root, kinds);
}

/** What changed outside the snapshot since the worker started. Given that moment, it looks below the watched levels too. */
function changesLeftOut(root: string, now: Found, start: Stored<"start">, since: number | null): NotInPatch[] {
  const kinds = kindsOf(now, start.included);
  for (const path of start.fingerprints.keys()) {
    if (kinds.has(path)) continue;
    const wasDependency = /(^|\/)(node_modules|\.?venv)$/.test(path) && !statOf(root, path);
    kinds.set(path, wasDependency ? "dependency folder" : "git-ignored");
  }
  const after = fingerprintAll(root, kinds);
  const changed = changedPaths(start.fingerprints, after);
  const seen = new Set(changed);
  for (const path of after.keys())
    if (since !== null && !seen.has(path) && isTouchedSince(root, path, since)) changed.push(path);
  const included = changed.filter(coveredBy(start.included));
  const describe = (path: RawPath): NotInPatch => {
    const verb = !start.fingerprints.get(path) ? "new" : after.get(path) === ABSENT ? "deleted" : "changed";
    return encodeLeftOut(toText(path), verb, kinds.get(path) ?? "git-ignored");
  };
  return [
    ...[...new Set([...topmost(changed), ...included])].sort().map(describe),
    ...now.unreadable.map((path) => ({ path: toText(path), reason: "cannot be read" })),
  ];
}

/** What a command made by way of `..`, where the source has nothing. */
function changedAbove(workspace: Workspace, since: number): NotInPatch[] {
  return straysAbove(workspace)
    .filter((path) => isChangedSince(workspace.root, path, since))
    .map((path) => encodeLeftOut(toText(path), "new", "outside the project"));
}

/** The copies of virtualenvs that lie outside the source. Each is alone in a folder, whose time says when it was made. */
function changedVirtualenvs(workspace: Workspace, since: number): NotInPatch[] {
  if (worksInSource(workspace)) return [];
  const top = besideFiles(workspace, "virtualenvs");
  return entriesOf(top, "").flatMap(({ name: folder }) => {
    const from = Math.max(since, statOf(top, folder)?.mtimeMs ?? 0);
    return entriesOf(top, folder)
      .map(({ name }) => `${folder}/${name}`)
      .filter((copy) => isTouchedSince(top, copy, from))
      .map((copy) => encodeLeftOut(join(top, toText(copy)), "changed", "dependency folder"));
  });
}
