import { existsSync } from "node:fs";
import { basename, isAbsolute, join, resolve } from "node:path";
import { homeFolder } from "../process/environment.ts";
import { realPath } from "../process/real-path.ts";
import type { Outcome } from "../schema/outcome.ts";
import { digest } from "./digest.ts";

/** The absolute paths of one job's files. */
export type JobDir = ReturnType<typeof layOut>;

export const ID_ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyz";
export const ID_LENGTH = 12;
export const ID_PATTERN = /^[0-9a-z]{12}$/;

/**
 * Where the store is. Creates nothing.
 * @variable CLAUDE_DELEGATE_ARTIFACTS_ROOT As `--artifacts-root`.
 */
export function storeRoot(flag: string | undefined, env: NodeJS.ProcessEnv): string {
  const home = env.HOME || homeFolder();
  // The XDG specification has a relative path ignored.
  const state = env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME) ? env.XDG_STATE_HOME : join(home, ".local/state");
  const chosen = flag || env.CLAUDE_DELEGATE_ARTIFACTS_ROOT || join(state, "claude-delegate");
  // No shell expands the tilde of `--artifacts-root=~/jobs`, or of a variable in a host's JSON settings.
  return realPath(chosen.replace(/^~(?=\/|$)/, () => home));
}

export function jobsRoot(store: string): string {
  return join(store, "jobs");
}

/** Jobs are spread by the start of their id, so that looking up a prefix reads one small folder. */
export function jobDir(store: string, id: string): JobDir {
  return layOut(store, id, join(jobsRoot(store), id.slice(0, 2), id));
}

export function jobDirAt(path: string): JobDir {
  const absolute = resolve(path);
  return layOut(resolve(absolute, "../../.."), basename(absolute), absolute);
}

function layOut(store: string, id: string, path: string) {
  return {
    id,
    path,
    store,
    request: `${path}/request.json`,
    record: `${path}/job.json`,
    /** A copy of job.json at its last flush, kept until the job ends. */
    spareRecord: `${path}/job.spare.json`,
    outcome: `${path}/normalized.json`,
    handoff: `${path}/handoff.json`,
    patch: `${path}/workspace.patch`,
    events: `${path}/events.jsonl`,
    stdout: `${path}/stdout.jsonl`,
    stderr: `${path}/stderr.txt`,
    /** What the supervisor itself printed: nothing, unless it crashed. */
    supervisorLog: `${path}/supervisor.log`,
    /** The FIFO that is open for writing exactly as long as a process works on the job. */
    lock: `${path}/lock.fifo`,
    /** The FIFO that carries `cancel` and `pause` to that process. */
    control: `${path}/control.fifo`,
    heartbeat: `${path}/heartbeat.lock`,
    claims: `${path}/claims.txt`,
    collected: `${path}/collected`,
    told: `${path}/told`,
    notes: `${path}/review.json`,
  };
}

export function artifactsOf(dir: JobDir, hasPatch: boolean): Outcome["artifacts"] {
  return {
    artifacts_dir: dir.path,
    request_path: dir.request,
    job_metadata_path: dir.record,
    normalized_path: dir.outcome,
    handoff_path: dir.handoff,
    patch_path: hasPatch ? dir.patch : null,
  };
}

export function threadDir(store: string, threadId: string): string {
  return join(store, "workspaces", threadId);
}

export function cacheDir(store: string, name: string): string {
  return join(store, "cache", name);
}

export function ledgerPath(store: string): string {
  return join(store, "ledger.jsonl");
}

export function indexRoot(store: string): string {
  return join(store, "index");
}

export const INDEXES = ["live", "open", "uncollected", "routing", "lookup", "warm"] as const;

export function indexDir(store: string, name: (typeof INDEXES)[number]): string {
  return join(indexRoot(store), name);
}

/** Holds what is on its way into or out of the store. */
export function scratchRoot(store: string): string {
  return join(store, "tmp");
}

/** Holds a journal for each source that is being written to. It exists only while it holds one. */
export function journalsRoot(store: string): string {
  return `${store}/journals`;
}

export function journalPath(store: string, sourceRoot: string): string {
  return `${journalsRoot(store)}/${digest(sourceRoot)}.json`;
}

/** Whether a landing is writing to this source, or was killed while it did. */
export function hasJournal(store: string, sourceRoot: string): boolean {
  return existsSync(journalPath(store, sourceRoot));
}
