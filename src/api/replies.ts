// What the operations answer with `full`, as the library's types.

import type { Report as Clearing } from "../admin/housekeeping/report.ts";
import type { NotTaken } from "../review/open/not-taken.ts";
import type { TaskList } from "../review/tasks/list.ts";
import type { Attention } from "../review/view/attention.ts";
import type { JobRecord, JobState } from "../schema/job.ts";
import type { Outcome } from "../schema/outcome.ts";
import type { Verification } from "../schema/verification.ts";
import type { LedgerEntry } from "../store/ledger/entry.ts";
import type { ledgerStats } from "../store/ledger/stats.ts";

interface Answer {
  ok: true;
  warnings?: string[];
}

/** A job that is queued or running. */
export type LiveJob = JobRecord & { ok: null; job_path: string; next?: string[]; warnings?: string[] };

export type EndedJob = Outcome & {
  name?: string;
  attention?: Attention[];
  review: JobRecord["review"];
  reverification?: { ok: boolean; at: string; verification: Verification };
  landing?: { at: string; commit: string | null; branch?: string; pull_request_url?: string };
  /** Set where the workspace has given up its dependencies. It says how to get them back. */
  workspace_note?: string;
  next: string[];
};

/** `ok` tells them apart: it is null while the job is live. */
export type Job = LiveJob | EndedJob;

export interface Jobs<Entry> extends Omit<Answer, "ok"> {
  ok: boolean;
  jobs: Entry[];
}

/** Of an accept, a reject or an undo. */
export interface Reviewed extends Answer {
  jobs: Pick<LiveJob, "job_id" | "job_path" | "state" | "review">[];
  changed_files?: string[];
  source_moved?: boolean;
  branch?: string;
  commit?: string;
  commits?: { job_id: string; commit: string }[];
  pull_request_url?: string;
  skipped?: { job_id: string; reason: "conflict" | "checks_failed" | "dependency_skipped"; conflicts?: string[] }[];
  verification?: {
    status: Verification["status"];
    reason?: string;
    runs: { command: string; exit_code: number | null }[];
  };
  next?: string[];
}

export type ListedJob = LedgerEntry & { attention?: Attention[] };

export type Inbox = Answer & TaskList & { since?: string; disk_bytes: number; disk_is_partial?: true; next: string[] };

export type Stats = Answer & { since?: string } & ReturnType<typeof ledgerStats>;
/** Of a steer. `ok` is false only if the job ended before its worker got the text. */
export interface Steered {
  ok: boolean;
  job_id: string;
  job_path: string;
  /** False while the text waits. */
  delivered: boolean;
  summary: string;
  next: string[];
  warnings?: string[];
}

/** The task's latest round, or why the edits in its workspace are not one yet. */
export type Opened = (EndedJob | NotTaken) & {
  opened: { path: string; new_round: boolean; exit_code?: number | null; output_tail?: string };
};

export type Cleared = Answer & { dry_run: boolean } & Pick<Clearing, "kept" | "freed_bytes" | "unreviewed">;

export interface Diagnosis {
  ok: boolean;
  checks: {
    name: string;
    ok: boolean;
    status: "ok" | "fixed" | "note" | "warning" | "problem";
    message: string;
    remedy?: string;
  }[];
}

/** A reply whose further fields the docs describe. */
export type Report = Answer & Record<string, unknown>;

/**
 * A line of a job's events.jsonl. The last event of a job is `ended`.
 * @event phase The job is in a new `phase`, such as `preparing`, `working` or `verifying`.
 * @event waiting Nothing runs, and `detail` says what the job waits for.
 * @event setup The set-up starts, and `detail` has its command.
 * @event check A check starts, and `detail` has its command and the version of the files.
 * @event output The set-up or the check printed `text`.
 * @event exit It ended, and `detail` says how.
 * @event guard_loaded The guard has shown that it runs.
 * @event session The worker's conversation has this `id`.
 * @event tool_started The worker calls `tool`, with `detail`. Its `id` pairs it with its end.
 * @event tool_ended That call ended, and `failed` says how.
 * @event denied The worker's `call` was denied.
 * @event message The worker said `text`.
 * @event steered The worker got the `text` of a `steer`.
 * @event retry The runtime repeats a request to the model, and `message` says why.
 * @event warning A `message` for the outcome's `warnings`.
 * @event reminder The worker is asked again for its typed result.
 * @event fault The run is stopped for `fault`, which has a `type` and a `message`.
 * @event final The runtime's last event, with the worker's `text` and any `fault`.
 * @event ended Always the last event, with `ok`, `state` and `error_type`.
 */
export interface JobEvent {
  job_id: string;
  at: string;
  kind: string;
  phase?: JobRecord["phase"];
  tool?: string;
  detail?: string;
  text?: string | null;
  ok?: boolean;
  state?: JobState;
  [field: string]: unknown;
}

/** A row of `list --team`. */
export interface TeamJob
  extends Pick<
    ListedJob,
    | "job_id"
    | "ok"
    | "state"
    | "error_type"
    | "title"
    | "verdict"
    | "total_cost_usd"
    | "created_at"
    | "started_at"
    | "finished_at"
  > {
  submitter: string;
  runner: string | null;
  repository: string;
  labels: string[];
}

export interface TeamFigures {
  jobs: number;
  ok_jobs: number;
  duration_ms: number;
  total_cost_usd: number | null;
  jobs_of_unknown_cost: number;
}

export interface TeamStats extends Omit<TeamFigures, "jobs"> {
  total: number;
  by_state: Record<string, number>;
  by_submitter: Record<string, TeamFigures>;
  by_runner: Record<string, TeamFigures>;
}

export interface TeamRunner {
  name: string;
  up: boolean;
  state: "up" | "draining" | "stopped" | "silent";
  labels: string[];
  slots: number;
  running: number;
  isolation: string | null;
  version: string;
  seen_at: string;
}
