// What the page and its server say to each other. The page imports this file, so it imports nothing of Node's.
import * as z from "zod/mini";
import { type Finding, Outcome } from "../../schema/outcome.ts";
import type { LandingFailure } from "../../store/landing-failure.ts";
import type { Row } from "../watch/row.ts";
import type { OFFER_LABELS } from "./labels.ts";

export const JobId = z.string().check(z.regex(/^[0-9a-z]{12}$/, "must be a job's whole id"));

export const JOBS_PER_PAGE = 50;
export const Filter = z.enum(["all", "live", "review", "failed"]);
export type Filter = z.infer<typeof Filter>;

export interface JobList {
  rows: Row[];
  /** The page that was given, from 0: the last one, where a later one was asked for. */
  page: number;
  counts: Record<Filter, number>;
  sources: string[];
}

/** A job as the page shows it. */
export interface PageRow extends Row {
  attention?: string[];
  /** The round that landed in its place. The store has this one as accepted or, after a retry or a fork, as pending. */
  superseded_by?: string;
}

/** The inbox's groups, one for the unreviewed tasks that are too old to be sorted into them, and one for all that are done. */
export const GROUP_NAMES = {
  needs_you: "Needs you",
  look: "Look",
  ready: "Ready",
  running: "Running",
  older: "Older",
  done: "Done",
};
export type Group = keyof typeof GROUP_NAMES;

export interface TaskEntry {
  task_id: string;
  group: Group;
  title: string;
  /** The round to open, with the attention and the cost of the whole task. */
  row: PageRow;
  job_ids: string[];
  rounds: number;
  /** Only for a plan. */
  steps?: number;
  question?: string;
  source: string;
  updated_at: string;
}

export interface TaskPage {
  tasks: TaskEntry[];
  page: number;
  /** Of the tasks that the search finds. `total` is of the chosen group. */
  counts: Record<Group, number>;
  total: number;
  /** Whether there are more unreviewed tasks than the inbox sorts into its groups. */
  has_older: boolean;
  sources: string[];
  /** Starts this server again. */
  command: string;
}

export interface ModelFigures {
  model: string;
  jobs: number;
  ok: number;
  accepted: number;
  /** How many of the jobs have a known cost, and the sum of those. */
  priced: number;
  cost_usd: number;
  duration_ms: number;
}

/** A round of a thread, or a child of a parent. */
export type Brief = { row: PageRow } & Record<"instruction" | "words" | "reason" | "diff_summary", string | null>;

export const Result = z.pick(Outcome, {
  error_message: true,
  findings: true,
  open_risks: true,
  warnings: true,
  not_in_patch: true,
  boundary: true,
  verification: true,
  winner: true,
});
export type Result = z.infer<typeof Result>;

/** The job's buttons. One that is false keeps its place, so that a second click never meets another. */
export type Offers = Partial<Record<keyof typeof OFFER_LABELS, boolean>>;

export interface Conflict {
  paths: string[];
  hunks: { path: string; kind: string; text?: string; line?: number }[];
  branch?: string;
  commands: string[];
  /** Where the files with the markers are, once the user has begun to resolve it. */
  workspace?: string;
}

/** `commands` do what its message advises. */
export type FailedLanding = LandingFailure & { commands: string[] };

/** Where a job stands in its task, and what the user can do about it. */
export interface Situation {
  task: { title: string; rounds: PageRow[]; plan_id?: string };
  offers: Offers;
  has_patch: boolean;
  /** Why it can be neither accepted nor rejected now. */
  obstacle?: string;
  question?: string;
  /** Its own, and those of later rounds that reviewed it. */
  findings: Finding[];
  conflict?: Conflict;
  landing_failure?: FailedLanding;
  /** The branch that it last landed on, or was meant for. */
  branch?: string;
  landings: { at: string; branch?: string; pull_request_url?: string }[];
  next: string[];
}

/** `after` has the positions of the steps that it comes after. */
export type Step = { row: PageRow; title: string; after: number[] };

export interface Detail extends Brief, Situation {
  plan?: Step[];
  source: string;
  result: Result | null;
  /** The commands for what the verdict advises. */
  advice: string[];
  reverified_at: string | null;
  can_undo: boolean;
  rounds: Brief[];
  parts: Brief[];
}

export interface Log {
  entries: { at: string | null; label: string; words: string }[];
  has_earlier: boolean;
  /** Prints them all. */
  command: string;
}

export interface DiffFile {
  path: string;
  /** What the lines do not show: a rename, a mode, that the file is binary or too large. */
  notes: string[];
  added: number;
  removed: number;
  /** Where its heading is among the lines of the whole diff. */
  at: number;
}

export interface DiffLine {
  kind: "hunk" | "added" | "removed" | "same";
  before: number | null;
  after: number | null;
  text: string;
}

export const DIFF_LINES_PER_PAGE = 1000;
export interface DiffPage {
  from: number;
  total_lines: number;
  total_files: number;
  /** The first files, to jump to. */
  index: DiffFile[];
  sections: { file: DiffFile; lines: DiffLine[] }[];
}

/** What `GET /api/NAME` answers. Page and server come from one build, so the page does not check it. */
export type Reads = { jobs: JobList; tasks: TaskPage; models: ModelFigures[]; job: Detail; log: Log; diff: DiffPage };

const text = z.string().check(z.regex(/\S/, "must not be empty"));
const flag = z.optional(z.boolean());

export const Action = z.discriminatedUnion("action", [
  z.object({
    action: z.literal("accept"),
    job: JobId,
    force: flag,
    unchecked: flag,
    branch: z.optional(text),
    pr: flag,
  }),
  z.object({ action: z.enum(["reject", "undo", "cancel", "reverify", "resume", "redo"]), job: JobId }),
  z.object({ action: z.enum(["feedback", "steer"]), job: JobId, message: text }),
  z.object({ action: z.literal("retry"), job: JobId, message: z.optional(text) }),
  z.object({ action: z.literal("open"), job: JobId, rebase: flag, onto: z.optional(text), abort: flag }),
]);
export type Action = z.infer<typeof Action>;

/** What the page reads of a call's reply, which is the command line's in the page's words. `advice` has commands for those. */
export interface Answer extends Partial<Record<"conflicts" | "truncated" | "warnings" | "next" | "advice", string[]>> {
  error_message?: string | null;
  job_id?: string;
  state?: string;
  changed_files?: string[] | null;
  branch?: string;
  pull_request_url?: string;
  summary?: string | null;
  verification?: { runs?: { command: string; output_tail?: string }[] };
}
