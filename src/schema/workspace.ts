import * as z from "zod/mini";
import { boolean, numberOrNull, optionalString, string, stringOrNull } from "./fields.ts";

/** The id of a git tree: one snapshot of a workspace. */
export const TreeId = z.string().brand<"TreeId">();
export type TreeId = z.infer<typeof TreeId>;

/** Where the user's files are. Every path is absolute, with symlinks resolved. */
export const Source = z.object({
  /** The repository's top folder, or `cwd` where there is no repository. Patch paths are relative to it. */
  root: string,
  cwd: string,
  /** The git directory that all worktrees of the repository share; null for a plain folder. */
  git_common_dir: stringOrNull,
});
export type Source = z.infer<typeof Source>;

export const WorkspaceMode = z.enum([
  /** A detached git worktree of HEAD. It is refused with uncommitted work, no commit or no repository. */
  "worktree",
  /**
   * A copy of your checkout as it is now. `auto` also takes it where `.git` is read-only, or a file is marked
   * assume-unchanged or skip-worktree.
   */
  "copy",
  /** Your checkout itself. Edits are made in place, and the checks run once, with no verdict. */
  "shared",
]);
export type WorkspaceMode = z.infer<typeof WorkspaceMode>;

/** All that another process needs to find a workspace again. */
export const Workspace = z.object({
  mode: WorkspaceMode,
  /** The counterparts of the source's `root` and `cwd`; the very same folders in `shared` mode. */
  root: string,
  cwd: string,
  source: Source,
  source_was_dirty: boolean,
  git_head: stringOrNull,
  /** The thread's own folder in the store. It holds the snapshots, and outlives the files in `root`. */
  state_dir: string,
  /** The folder above `root` that is this workspace's alone. Absent: the parent of `root`. */
  outer_dir: optionalString,
});
export type Workspace = z.infer<typeof Workspace>;

/** A workspace with files of its own. The other kind, `shared`, is the user's folder itself. */
export type IsolatedWorkspace = Workspace & { mode: Exclude<WorkspaceMode, "shared"> };

/** Whether the workspace has files of its own, which may be reset, deleted, and landed as a patch. */
export function isIsolated(workspace: Workspace | null | undefined): workspace is IsolatedWorkspace {
  return Boolean(workspace) && !worksInSource(workspace);
}

/** Whether a worker's changes go straight to the user's files. False, like `isIsolated`, where there is no workspace. */
export function worksInSource(workspace: Pick<Workspace, "mode"> | null | undefined): boolean {
  return workspace?.mode === "shared";
}

/** Whether the workspace is a worktree of the source's repository, with which it shares refs, config and hooks. */
export function isWorktree(workspace: Workspace | null): workspace is Workspace & { mode: "worktree" } {
  return workspace?.mode === "worktree";
}

export const Change = z.object({
  /** As in the patch: relative to the source's root. */
  path: string,
  source_path: string,
  kind: z.enum(["added", "modified", "deleted", "renamed", "mode_changed", "type_changed"]),
  /** The old path of a renamed file. */
  from: optionalString,
  /** Both null for a binary file. */
  lines_added: numberOrNull,
  lines_removed: numberOrNull,
});
export type Change = z.infer<typeof Change>;

/** Something that the worker changed and that a patch cannot carry. */
export const NotInPatch = z.object({ path: string, reason: string });
export type NotInPatch = z.infer<typeof NotInPatch>;

export type LeftOutKind =
  | "git-ignored"
  | "dependency folder"
  | "nested repository"
  | "submodule"
  | "listed in .worktreeinclude"
  | "outside the project"
  | "a name that git refuses";
type LeftOutChange = "new" | "changed" | "deleted";

/** Format 1 stores both values in `reason` alone, so they are part of the format and cannot be reworded. */
export function encodeLeftOut(path: string, change: LeftOutChange, kind: LeftOutKind): NotInPatch {
  return { path, reason: `${change}: ${kind}` };
}

/** The reverse of `encodeLeftOut`. An unreadable file's entry has neither value. */
export function decodeLeftOut({ path, reason }: NotInPatch): {
  path: string;
  change?: LeftOutChange;
  kind?: LeftOutKind;
} {
  const [, change, kind] = /^(new|changed|deleted): (.*)/.exec(reason) ?? [];
  return { path, change: change as LeftOutChange | undefined, kind: kind as LeftOutKind | undefined };
}

export const Violation = z.object({
  kind: z.enum([
    /** A change under `allow_edits: false`, or with an empty write list. */
    "edits_not_allowed",
    /**
     * A change outside `allowed_write_paths`. Both ends of a rename count. Later rounds fail too, until it is taken
     * back or the scope covers it.
     */
    "outside_write_scope",
    /** More than `max_changed_files`. */
    "too_many_files",
    /** A change in your checkout, whose path the worker's tool calls name. */
    "source_write",
    /** The same in one of `observe_roots`. */
    "observed_root_write",
    /** A change to your refs, stash, config or hooks that one of the worker's commands could have made. */
    "shared_git_state",
  ]),
  path: string,
});
export type Violation = z.infer<typeof Violation>;

/** What one path of a mixed tree holds: its entry in another tree (absent there: deleted), or these bytes. */
export type TreeEdit = { path: string; from: TreeId } | { path: string; content: Uint8Array };

/** A workspace's snapshots, as verification uses them. Paths are relative to the workspace's root. */
export interface Snapshots {
  changes(from: TreeId, to: TreeId): Promise<Change[]>;
  /** Null where the tree has no such file. */
  read(tree: TreeId, path: string): Promise<Buffer | null>;
  paths(tree: TreeId): Promise<string[]>;
  /** The text files that have a line which matches this extended regular expression. */
  search(tree: TreeId, pattern: string): Promise<string[]>;
  mix(tree: TreeId, edits: TreeEdit[]): Promise<TreeId>;
}
