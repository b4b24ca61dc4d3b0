import type { Change, Snapshots, TreeEdit, TreeId, Workspace } from "../../schema/workspace.ts";
import { git, inSnapshots, splitFields, tryGit } from "../git/git.ts";
import { type Entry, editTree, listTree, NO_FILE_MODE, SUBMODULE_MODE, writeBlob } from "../git/trees.ts";
import { toRaw, toText } from "../raw-path.ts";
import { compareTrees } from "./patch.ts";

const MAX_KEPT_BYTES = 2 ** 18;

/** All that verification may do with a workspace's snapshots. Its paths are text, even where a name is not UTF-8. */
export function openSnapshots(workspace: Workspace): Snapshots {
  const listings = new Map<TreeId, Promise<Map<string, Entry>>>();
  const list = async (tree: TreeId): Promise<Map<string, Entry>> =>
    new Map((await listTree(workspace, tree)).map((entry) => [toText(entry.path), entry]));

  function entriesOf(tree: TreeId): Promise<Map<string, Entry>> {
    const listing = listings.get(tree) ?? list(tree);
    listings.set(tree, listing);
    return listing;
  }

  /** By tree and path. Mostly it is the changed files that are read, and then no tree need be listed. */
  const changed = new Map<string, Entry>();

  async function changes(from: TreeId, to: TreeId): Promise<Change[]> {
    const found = await compareTrees(workspace, from, to);
    for (const entry of found.before) changed.set(from + toText(entry.path), entry);
    for (const entry of found.after) changed.set(to + toText(entry.path), entry);
    return found.changes;
  }

  async function find(tree: TreeId, path: string): Promise<Entry | undefined> {
    // Two names that are not UTF-8 may read as the same text.
    const known = path.includes("\ufffd") ? undefined : changed.get(tree + path);
    if (known) return known.mode === NO_FILE_MODE ? undefined : known;
    return (await entriesOf(tree)).get(path);
  }

  const paths = async (tree: TreeId): Promise<string[]> => [...(await entriesOf(tree)).keys()];

  async function search(tree: TreeId, pattern: string): Promise<string[]> {
    const args = ["grep", "-I", "-l", "-z", "-E", "--no-color", "-e", pattern, tree];
    const { stdout } = await tryGit(args, inSnapshots(workspace));
    return splitFields(stdout).map((name) => toText(name.slice(tree.length + 1)));
  }

  /** One step after another reads the same file. */
  let lastRead: { id: string; bytes: Buffer } | undefined;

  async function read(tree: TreeId, path: string): Promise<Buffer | null> {
    const entry = await find(tree, path);
    if (!entry || entry.mode === SUBMODULE_MODE) return null;
    if (lastRead?.id === entry.id) return Buffer.from(lastRead.bytes);
    const bytes = await git(["cat-file", "blob", entry.id], inSnapshots(workspace));
    if (bytes.length <= MAX_KEPT_BYTES) lastRead = { id: entry.id, bytes: Buffer.from(bytes) };
    return bytes;
  }

  async function mix(tree: TreeId, edits: TreeEdit[]): Promise<TreeId> {
    const entries: Entry[] = [];
    for (const edit of edits) {
      const present = await find(tree, edit.path);
      if ("from" in edit) {
        const entry = (await find(edit.from, edit.path)) ?? (present && { ...present, mode: NO_FILE_MODE });
        if (entry) entries.push(entry);
      } else {
        const mode = present?.mode === "100755" ? present.mode : "100644";
        entries.push({ path: present?.path ?? toRaw(edit.path), mode, id: await writeBlob(workspace, edit.content) });
      }
    }
    return editTree(workspace, tree, entries);
  }

  return { changes, read, paths, search, mix };
}
