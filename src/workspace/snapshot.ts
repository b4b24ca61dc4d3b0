import { existsSync, statSync } from "node:fs";
import { DelegateError } from "../schema/errors.ts";
import type { NotInPatch, Snapshots, TreeId, Workspace } from "../schema/workspace.ts";
import { git, inSnapshots } from "./git.ts";
import { changesLeftOut, fingerprintLeftOut } from "./left-out.ts";
import { listChanges } from "./patch.ts";
import { packStamps, readDropped, readRecord, recordPath, writeRecord } from "./records.ts";
import { restorer } from "./restore.ts";
import { readStart, type Scan, saveLatest, scan } from "./scan.ts";
import { SUBMODULE_MODE } from "./survey.ts";
import { editTree, entriesBetween, mixTree, treeReader } from "./trees.ts";

/** The workspace's files as a tree, and what changed since `markStart` that no tree can hold. */
export async function takeSnapshot(
  workspace: Workspace,
  { atAnyDepth = false } = {},
): Promise<{ tree: TreeId; notInPatch: NotInPatch[] }> {
  const now = await advance(workspace);
  // The record's own time is by the same clock as the files'.
  const since = atAnyDepth ? statSync(recordPath(workspace, "start")).mtimeMs : null;
  return { tree: now.latest.tree, notInPatch: changesLeftOut(workspace.root, now, await readStart(workspace), since) };
}

/** Takes a snapshot, and makes this the moment from which `notInPatch` counts. */
export async function markStart(workspace: Workspace): Promise<TreeId> {
  const now = await advance(workspace);
  const { included } = await readStart(workspace);
  const fingerprints = packStamps(fingerprintLeftOut(workspace.root, now, included));
  await writeRecord(workspace, "start", { fingerprints, included });
  return now.latest.tree;
}

/** A snapshot that leaves no trace, for any process while the job runs. With the files gone, the last one taken. */
export async function peekSnapshot(workspace: Workspace): Promise<TreeId> {
  const latest = await readRecord(workspace, "latest");
  if (!existsSync(workspace.root) || (await readDropped(workspace)) === "files") return latest.tree;
  return (await scan(workspace, latest)).latest.tree;
}

export function openSnapshots(workspace: Workspace): Snapshots {
  const find = treeReader(workspace);
  return {
    changes: (from, to) => listChanges(workspace, from, to),
    read: async (tree, path) => {
      const entry = await find(tree, path);
      return entry && entry.mode !== SUBMODULE_MODE
        ? git(["cat-file", "blob", entry.id], inSnapshots(workspace))
        : null;
    },
    mix: (tree, edits) => mixTree(workspace, find, tree, edits),
    restore: restorer(workspace),
  };
}

/** `onto`, with each path that differs between `from` and `to` as `to` has it. */
export async function carryOver(
  workspace: Workspace,
  { from, to, onto }: { from: TreeId; to: TreeId; onto: TreeId },
): Promise<TreeId> {
  return from === onto ? to : editTree(workspace, onto, await entriesBetween(workspace, from, to));
}

async function advance(workspace: Workspace): Promise<Scan> {
  if ((await readDropped(workspace)) === "files") {
    throw new DelegateError("workspace_error", `The files of the workspace ${workspace.root} were dropped.`);
  }
  const now = await scan(workspace, await readRecord(workspace, "latest"));
  await saveLatest(workspace, now.latest);
  return now;
}
