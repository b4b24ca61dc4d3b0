/** Where a job may write. Entries are files, folders or globs, relative to the workspace's root; `.` is all of it. */
export type WriteScope = string[];

/** guard.json: what the guard holds one job to. It is ours, written by the supervisor and read by each hook call. */
export interface GuardPolicy {
  workspace_root: string;
  /** Equal to `workspace_root` in `shared` mode. */
  source_root: string;
  /** Empty for a job that may not edit. */
  write_scope: WriteScope;
  /** Absolute folders outside the workspace that may be written too, such as the job's temporary folder. */
  extra_write_roots: string[];
  /** `read_only` passes only the commands that are known just to read. */
  shell: "full" | "read_only";
  command_allowlist: string[] | null;
  /** Whether the worker may start jobs of its own. */
  may_delegate: boolean;
  /** The JSONL file to which each GuardRecord is appended. */
  log_path: string;
}

export type GuardRecord =
  | { kind: "denied"; command: string; reason: string }
  /** Absolute paths that an allowed call writes or may write: the evidence that a change is the worker's. */
  | { kind: "named"; paths: string[] };
