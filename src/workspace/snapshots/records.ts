import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { DelegateError, hasCode } from "../../schema/errors.ts";
import { isIsolated, TreeId, type Workspace } from "../../schema/workspace.ts";
import { foldersBelow, isFolder } from "../disk.ts";
import type { StateDir } from "../git/git.ts";
import { Entry } from "../git/trees.ts";
import type { RawPath } from "../raw-path.ts";
import type { Stamps } from "./stamps.ts";

/** Stamps as one string, which is far quicker to write and check than as many entries. */
export const PackedStamps = z.pipe(
  z.string(),
  z.transform((packed): Stamps => {
    const fields = packed.split("\0");
    const stamps: Stamps = new Map();
    for (let at = 0; at + 1 < fields.length; at += 2) stamps.set(fields[at] ?? "", fields[at + 1] ?? "");
    return stamps;
  }),
);

export function packStamps(stamps: Stamps): string {
  const fields: string[] = [];
  for (const [path, stamp] of stamps) fields.push(path, stamp);
  return fields.join("\0");
}

/** A folder that a workspace gave up. `path` is from its root, and may lead out of it. */
const DroppedCopy = z.object({
  /** `virtualenv` is the copy of one that lies outside the source. */
  kind: z.enum(["packages", "virtualenv", "build"]),
  path: z.string(),
  /** Of what it held. Null where a build or the set-up makes it again. */
  digest: z.nullable(z.string()),
  /** It differed from the source's, perhaps by what the job's set-up installed. */
  needs_setup: z.optional(z.boolean()),
  /** The set-up that installed all of it. The source's folder is no substitute. */
  installed_by: z.optional(z.string()),
});
export type DroppedCopy = z.infer<typeof DroppedCopy>;

const Periods = z.array(z.tuple([z.number(), z.number()]));

/** What a workspace keeps in its state folder, each as `<name>.json`. */
const RECORDS = {
  /** Written before anything else, so that a half-made workspace can be removed. */
  settings: z.object({
    root: z.string(),
    store_root: z.string(),
    /** The workspace's `outer_dir`, and the state folder that owns it: a copy of that one does not. */
    outer: z.optional(z.object({ dir: z.string(), state_dir: z.string() })),
    /** Where a worktree is registered; null in the other modes. */
    registered_in: z.nullable(z.string()),
    exclude_globs: z.array(z.string()),
    only_paths: z.nullable(z.array(z.string())),
  }),
  /** The latest snapshot, and the stamp that each of its files had. */
  latest: z.object({ tree: TreeId, stamps: PackedStamps, submodules: z.array(z.string()) }),
  /** What lay outside the snapshot when the worker started. */
  start: z.object({ fingerprints: PackedStamps, included: z.array(z.string()) }),
  /** When the folder was filled, by the file system's clock: a file that is newer has been touched since. */
  filled: z.object({ at: z.number() }),
  /** Where the source was not just its HEAD: the first snapshot, and what the user had staged. */
  uncommitted: z.object({ tree: TreeId, staged: z.array(Entry) }),
  /** Present while files are out of their place; see `set-aside.ts`. */
  aside: z.object({
    moved: z.array(z.string()),
    /** Null where the workspace's files stay as the commands leave them. */
    reset: z.nullable(
      z.object({
        /** The files as they were found, and as the last job left them. They differ by the user's own edits. */
        found: TreeId,
        left: TreeId,
        kept: z.array(z.string()),
        /** What lay outside the snapshot, and had changed since the last worker started. */
        changed: z.array(z.string()),
      }),
    ),
  }),
  /** Present from the first deletion until what was dropped is whole again. */
  dropped: z.object({
    what: z.enum(["files", "dependencies"]),
    /** Without this list, all dependencies were dropped. */
    copies: z.optional(z.array(DroppedCopy)),
    /** No deleting or copying is under way, so what is at those paths now is somebody else's. */
    is_deleted: z.optional(z.boolean()),
  }),
  /** When dropped copies were brought back, which of them came back different, and when `open` ran the set-up. */
  restored: z.object({ periods: Periods, changed: z.array(z.string()), set_ups: z.optional(Periods) }),
  /** The copies of virtualenvs that lie outside the source, each with its original and the other names of that. */
  virtualenvs: z.object({
    copies: z.array(z.object({ path: z.string(), from: z.string(), names: z.array(z.string()) })),
  }),
};

type Name = keyof typeof RECORDS;
export type Stored<N extends Name> = z.output<(typeof RECORDS)[N]>;
type Written<N extends Name> = z.input<(typeof RECORDS)[N]>;

const SHAPES: { [N in Name]: z.ZodMiniType<Stored<N>> } = RECORDS;

export function recordPath(place: StateDir, name: Name): string {
  return join(place.state_dir, `${name}.json`);
}

export function readRecord<N extends Name>(place: StateDir, name: N): Stored<N> {
  const path = recordPath(place, name);
  try {
    return SHAPES[name].parse(JSON.parse(readFileSync(path, "utf8")));
  } catch (cause) {
    if (cause instanceof Error && "syscall" in cause && !hasCode(cause, "EISDIR")) throw cause;
    const hint = "Restore it from a backup; an ended job's workspace.patch still holds its work.";
    throw new DelegateError("workspace_error", `${path} is damaged.`, { hint, cause });
  }
}

export function tryReadRecord<N extends Name>(place: StateDir, name: N): Stored<N> | null {
  return existsSync(recordPath(place, name)) ? readRecord(place, name) : null;
}

export function writeRecord<N extends Name>(place: StateDir, name: N, value: Written<N>): Promise<void> {
  return replaceJson(recordPath(place, name), value);
}

export function replaceJson(path: string, value: object): Promise<void> {
  return replaceFile(path, (draft) => writeFileSync(draft, JSON.stringify({ format: 1, ...value }), { mode: 0o600 }));
}

/** Has `write` fill a draft, which becomes `path` only once it is whole. */
export async function replaceFile<T>(path: string, write: (draft: string) => T | Promise<T>): Promise<T> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    const result = await write(draft);
    renameSync(draft, path);
    return result;
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export type Dropped = Stored<"dropped">["what"];

export function readDropped(place: StateDir): Dropped | null {
  return tryReadRecord(place, "dropped")?.what ?? null;
}

/** Whether the workspace has files of its own on disk right now. */
export function hasOwnFiles(workspace: Workspace): boolean {
  return isIsolated(workspace) && isFolder(workspace.root) && readDropped(workspace) !== "files";
}

/** Whether the workspace holds all of the source. One that holds only some files gets no history and no dependencies. */
export function holdsWholeSource(place: StateDir): boolean {
  return readRecord(place, "settings").only_paths === null;
}

/** The store, as a path from `root`, if it lies there. */
export function storeBelow(root: string, place: StateDir): RawPath[] {
  return foldersBelow(root, [readRecord(place, "settings").store_root]);
}
