import { appendFile, closeSync, fsyncSync, openSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { DelegateError, messageOf } from "../../schema/errors.ts";
import type { Change, TreeId, Workspace } from "../../schema/workspace.ts";
import { allEnded } from "../disk.ts";
import { git, inSnapshots, splitFields } from "../git/git.ts";
import type { Entry } from "../git/trees.ts";
import { topmost, toText } from "../raw-path.ts";
import { replaceFile } from "./records.ts";

const DIFF = ["diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"];
const KINDS: Record<string, Change["kind"]> = { A: "added", D: "deleted", R: "renamed", T: "type_changed" };

interface Comparison {
  changes: Change[];
  /** Each changed path, as the first tree has it and as the second has it. An absent one has `NO_FILE_MODE`. */
  before: Entry[];
  after: Entry[];
}

/** The patch's own two trees are compared by one step after another. */
const lastCompared = new WeakMap<Workspace, { from: TreeId; to: TreeId; result: Comparison }>();

export async function compareTrees(workspace: Workspace, from: TreeId, to: TreeId): Promise<Comparison> {
  if (from === to) return { changes: [], before: [], after: [] };
  const last = lastCompared.get(workspace);
  const result = last?.from === from && last.to === to ? last.result : await askForChanges(workspace, from, to);
  lastCompared.set(workspace, { from, to, result });
  return { ...result, changes: result.changes.map((change) => ({ ...change })) };
}

export async function listChanges(workspace: Workspace, from: TreeId, to: TreeId): Promise<Change[]> {
  return (await compareTrees(workspace, from, to)).changes;
}

async function askForChanges(workspace: Workspace, from: TreeId, to: TreeId): Promise<Comparison> {
  const output = await git([...DIFF, "-z", "--raw", "--numstat", from, to], inSnapshots(workspace));
  const fields = splitFields(output).reverse();
  const next = (): string => fields.pop() ?? "";
  const [changes, before, after]: [Change[], Entry[], Entry[]] = [[], [], []];
  // Git lists every file once with its kind, and then all again, in the same order, with their line counts.
  while (fields.at(-1)?.startsWith(":")) {
    const [oldMode = "", mode = "", oldId = "", newId = "", status = ""] = next().slice(1).split(" ");
    const kind = KINDS[status.charAt(0)] ?? (oldId === newId ? "mode_changed" : "modified");
    const oldPath = next();
    const newPath = kind === "renamed" ? next() : oldPath;
    before.push({ path: oldPath, mode: oldMode, id: oldId });
    after.push({ path: newPath, mode, id: newId });
    const origin = kind === "renamed" ? { from: toText(oldPath) } : {};
    const path = toText(newPath);
    const source_path = join(workspace.source.root, path);
    changes.push({ path, source_path, kind, ...origin, lines_added: null, lines_removed: null });
  }
  for (const change of changes) {
    const [added, removed] = next().split("\t");
    if (change.kind === "renamed") fields.length -= 2;
    if (added === "-") continue;
    change.lines_added = Number(added);
    change.lines_removed = Number(removed);
  }
  return { changes, before, after };
}

/** Where a file and a folder trade places, `git apply` copes with a deletion but not always with a rename. */
function allowsRenames(changes: Change[]): boolean {
  const paths = new Set(changes.flatMap(endsOf));
  return topmost(paths).length === paths.size;
}

export function endsOf({ path, from }: Change): string[] {
  return from === undefined ? [path] : [from, path];
}

async function diff(workspace: Workspace, trees: [TreeId, TreeId], renames: boolean, out: Writable): Promise<void> {
  if (trees[0] === trees[1]) return;
  const args = [...DIFF, ...(renames ? [] : ["--no-renames"]), "--patch", "--binary", ...trees];
  await git(args, { ...inSnapshots(workspace), out });
}

/** Sends the patch to `out` as bytes, and leaves `out` open. */
export async function streamPatch(workspace: Workspace, from: TreeId, to: TreeId, out: Writable): Promise<void> {
  await diff(workspace, [from, to], allowsRenames(await listChanges(workspace, from, to)), out);
}

/** Returns the patch's changes once all of it is on disk; if it throws, `path` is as it was. */
export async function writePatch(workspace: Workspace, from: TreeId, to: TreeId, path: string): Promise<Change[]> {
  try {
    return await replaceFile(path, async (draft) => {
      const write = (renames: boolean): Promise<void> =>
        writeDurably(draft, (out) => diff(workspace, [from, to], renames, out));
      // Nearly every patch allows renames, so it is written without waiting to know.
      const [, changes] = await allEnded([write(true), listChanges(workspace, from, to)]);
      if (!allowsRenames(changes)) await write(false);
      return changes;
    });
  } catch (cause) {
    throw new DelegateError("workspace_error", `Cannot write the patch ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function writeDurably(path: string, fill: (out: Writable) => Promise<void>): Promise<void> {
  const fd = openSync(path, "w", 0o600);
  try {
    const out = new Writable({ write: (chunk: Buffer, _encoding, done) => appendFile(fd, chunk, done) });
    await allEnded([fill(out).finally(() => out.end()), finished(out)]);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

export function summarizeChanges(changes: Change[]): string {
  const total = (count: (change: Change) => number | null): number =>
    changes.reduce((sum, change) => sum + (count(change) ?? 0), 0);
  const { size } = new Set(changes.map(({ path }) => path));
  const files = `${size} ${size === 1 ? "file" : "files"} changed`;
  return `${files}, +${total((change) => change.lines_added)} -${total((change) => change.lines_removed)}`;
}
