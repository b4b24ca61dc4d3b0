import type { JobRecord } from "../../schema/job.ts";
import type { Outcome, Part } from "../../schema/outcome.ts";
import { clip, clipStart } from "../../schema/text.ts";
import { type Attention, attentionOf } from "./attention.ts";
import { mutationInView, testsInView } from "./tests.ts";

/** A compact summary of a job, for a model to read. The names are those of normalized.json and job.json. */
export interface View {
  ok: boolean | null;
  state: JobRecord["state"];
  job_id: string;
  job_path: string;
  [field: string]: unknown;
}

/**
 * @limit Bytes in a view, apart from `structured_output` and a batch's jobs. A list is cut to five entries of 300
 * characters and other text to 1,500, and further if that is not enough.
 */
const MAX_BYTES = 4000;
/** Of a plan that is too large to list whole. */
const MOST_STEPS = 20;

/** How much of each field a view may hold. */
interface Limits {
  entries: number;
  entryLength: number;
  /** For the worker's answer, an error and a failing check's output. */
  proseLength: number;
  /** Fields that are left out, since their paths cannot be cut. */
  without?: RegExp;
}

const PLACES = /^(execution_workspace|lineage|artifacts)$/;
const PLACES_AND_LOGS = /^(execution_workspace|lineage|artifacts)$|\.log_path$|\.tests\.messages$/;

/** Tried in turn, until the view fits. */
const LIMITS: Limits[] = [
  { entries: 5, entryLength: 300, proseLength: 1500 },
  { entries: 5, entryLength: 300, proseLength: 600 },
  { entries: 5, entryLength: 150, proseLength: 300 },
  { entries: 3, entryLength: 120, proseLength: 200 },
  { entries: 3, entryLength: 120, proseLength: 200, without: PLACES },
  { entries: 1, entryLength: 80, proseLength: 120, without: PLACES },
  { entries: 1, entryLength: 80, proseLength: 120, without: PLACES_AND_LOGS },
  { entries: 1, entryLength: 20, proseLength: 40, without: PLACES_AND_LOGS },
];

const PROSE = ["summary", "question", "result", "error_message"];
/** Paths and ids, which are useless if truncated. */
const NEVER_CUT = /(^|\.)(job_path|parent_job_path|patch_path|log_path|session_id|execution_workspace\.\w+)$/;

function isEmpty(value: unknown): boolean {
  if (value === null || value === undefined) return true;
  return value === "" || (typeof value === "object" && Object.keys(value).length === 0);
}

/** Fields that say something by being empty. */
function isAnAnswer(key: string, field: unknown): boolean {
  return (key === "ok" && field === null) || (key === "survived" && Array.isArray(field));
}

/** The field that holds an entry of a list, or a test's message. */
function fieldOf(name: string): string {
  return name.replace(/(\[|(?<=\.messages)\.).*/, "");
}

/** `value` cut to `limits`, without its empty fields. Adds the names of truncated fields to `cut`. */
function shrink(value: unknown, name: string, limits: Limits, cut: Set<string>): unknown {
  if (limits.without?.test(name) && !isEmpty(value)) {
    cut.add(fieldOf(name));
    return null;
  }
  if (typeof value === "string") {
    if (NEVER_CUT.test(name)) return value;
    const short = name.endsWith("output_tail")
      ? clipStart(value, limits.proseLength)
      : clip(value, PROSE.includes(name) ? limits.proseLength : limits.entryLength);
    if (short !== value) cut.add(fieldOf(name));
    return short;
  }
  if (Array.isArray(value)) {
    if (value.length > limits.entries) cut.add(name);
    return value.slice(0, limits.entries).map((entry) => shrink(entry, `${name}[]`, limits, cut));
  }
  return typeof value === "object" && value !== null ? shrinkFields(value, name, limits, cut) : value;
}

function shrinkFields(value: object, name: string, limits: Limits, cut: Set<string>): Partial<View> {
  const fields = Object.entries(value).map(
    ([key, field]) => [key, shrink(field, name ? `${name}.${key}` : key, limits, cut)] as const,
  );
  return Object.fromEntries(fields.filter(([key, field]) => isAnAnswer(key, field) || !isEmpty(field)));
}

/** The runs that explain a failure, with their output; the output of any other run is noise. */
function relevantRuns({ status, runs }: Outcome["verification"]): object[] {
  const failed = status === "failed" ? runs.filter((run) => run.exit_code !== 0) : [];
  const rest = runs.filter((run) => !failed.includes(run));
  return [...failed, ...rest.map(({ on, command, exit_code }) => ({ on, command, exit_code }))];
}

/** These fields, in this order. */
function pick<T, K extends keyof T>(from: T, ...keys: K[]): Pick<T, K> {
  return Object.fromEntries(keys.map((key) => [key, from[key]])) as Pick<T, K>;
}

/** The outcome without fields that repeat others. */
function essentials(outcome: Outcome): object {
  const { completion, boundary, cleanup, verification, execution_workspace: workspace, total_cost_usd: cost } = outcome;
  return {
    ...pick(outcome, "error_type", "error_message", "timeout_kind", "termination_reason"),
    exit_code: outcome.exit_code || null,
    summary: outcome.summary,
    question: outcome.question,
    result:
      outcome.structured_output === null && !outcome.error_message?.includes(outcome.result ?? "")
        ? outcome.result
        : null,
    completion: completion && pick(completion, "status", "evidence", "suggested_actions"),
    ...pick(outcome, "findings", "open_risks", "warnings", "change", "changed_files"),
    diff_summary: outcome.changed_files?.length ? outcome.diff_summary : null,
    not_in_patch: outcome.not_in_patch,
    verification: {
      ...verification,
      reason: verification.reason === outcome.error_message ? null : verification.reason,
      tests: verification.tests && testsInView(verification.tests),
      mutation: verification.mutation && mutationInView(verification.mutation),
      runs: relevantRuns(verification),
      extra_runs: null,
    },
    boundary,
    cleanup,
    ...pick(outcome, "winner", "attempts", "steps", "runner", "runtime", "provider", "model", "session_id"),
    total_cost_usd: cost && Number(cost.toPrecision(6)),
    ...pick(outcome, "num_turns", "tool_calls", "duration_ms", "iteration", "lineage"),
    execution_workspace: workspace && {
      mode: workspace.mode,
      path: workspace.path,
      source_was_dirty: workspace.source_was_dirty || null,
    },
    artifacts: { patch_path: outcome.artifacts.patch_path },
  };
}

function fit(head: View, fields: object, next: string[]): View {
  let view = head;
  for (const limits of LIMITS) {
    const cut = new Set<string>();
    const body = shrinkFields(fields, "", limits, cut);
    view = { ...head, ...body, changed_files: body.changed_files ?? head.changed_files };
    if (cut.size > 0) view.truncated = [...cut];
    if (next.length > 0) view.next = next;
    if (Buffer.byteLength(JSON.stringify(view)) <= MAX_BYTES) return view;
  }
  // In a store of its own, each command repeats the job's path.
  const truncated = [view.truncated ?? [], "next"].flat();
  for (let count = next.length - 1; count > 0; count--) {
    const shorter = { ...view, next: next.slice(0, count), truncated };
    if (Buffer.byteLength(JSON.stringify(shorter)) <= MAX_BYTES) return shorter;
  }
  return { ...view, next: undefined, truncated };
}

/** `beside` holds what was recorded after the job ended, such as its review. */
export function endedView(outcome: Outcome, beside: object, next: string[]): View {
  const { ok, state, job_id, job_path } = outcome;
  const head = {
    ok,
    attention: attentionOf(outcome),
    state,
    job_id,
    job_path,
    changed_files: outcome.changed_files && [],
  };
  const view = fit(head, { ...essentials(outcome), ...beside }, next);
  // The caller's own schema is the answer that they asked for, so it is never cut.
  const isOwnSchema = outcome.completion_contract !== "default" && outcome.structured_output !== null;
  return isOwnSchema ? { ...view, structured_output: outcome.structured_output } : view;
}

export function liveView(record: JobRecord, jobPath: string, beside: object, next: string[]): View {
  const head = { ok: null, state: record.state, job_id: record.job_id, job_path: jobPath, changed_files: null };
  const identity = pick(record, "phase", "title", "name", "runtime", "provider", "model", "session_id", "created_at");
  const progress = pick(record, "last_event", "waiting_for", "iteration", "lineage", "execution_workspace");
  return fit(head, { ...identity, ...progress, ...beside }, next);
}

type Entry = Part & { attention?: Attention[] };

/** A batch has no summary or patch of its own, so its view lists each job briefly. */
export function batchView(view: View, jobs: Entry[]): View {
  const entries = jobs.map((job) => ({
    id: job.id,
    job_id: job.job_id,
    ok: job.ok,
    attention: job.attention,
    verdict: job.verdict ?? undefined,
    error_type: job.error_type ?? undefined,
  }));
  const head = pick(view, "ok", "attention", "state", "job_id", "job_path", "error_type", "error_message");
  return { ...head, ...pick(view, "total_cost_usd", "duration_ms", "review"), jobs: entries, next: view.next };
}

/** What failed by itself or needs a look comes first, and what is plainly ok last. */
function urgencyOf({ ok, attention, error_type: type }: Entry): number {
  const failedWithOthers = type === "dependency_failed" || type === "cancelled";
  if (attention || (ok === false && !failedWithOthers)) return 0;
  return ok === null ? 1 : ok ? 3 : 2;
}

/** A batch's view. Where that is too large, it counts all steps and lists the most urgent, in the plan's order. */
export function planView(view: View, steps: Entry[]): View {
  const listing = (listed: Entry[]): View => ({ ...batchView(view, listed), ...pick(view, "runner", "warnings") });
  const fits = (shown: View): boolean => Buffer.byteLength(JSON.stringify(shown)) <= MAX_BYTES;
  let shown = listing(steps);
  const count = (ok: boolean | null): number => steps.filter((step) => step.ok === ok).length;
  const counts = { total: steps.length, ok: count(true), not_ok: count(false), not_ended: count(null) };
  const urgent = steps.toSorted((a, b) => urgencyOf(a) - urgencyOf(b));
  for (let most = MOST_STEPS; most >= 0 && !fits(shown); most--) {
    const kept = new Set(urgent.slice(0, most));
    shown = { ...listing(steps.filter((step) => kept.has(step))), step_counts: counts, truncated: ["jobs"] };
  }
  return shown;
}
