import * as z from "zod/mini";
import { JOB_ERROR_TYPES } from "../schema/errors.ts";
import { FORMAT, hasEnded, JobRecord, JobState, Lineage } from "../schema/job.ts";
import type { Outcome } from "../schema/outcome.ts";
import { Verdict } from "../schema/verification.ts";
import { patchCost } from "./patch-cost.ts";
import { type JobDir, jobDir } from "./paths.ts";

const text = z.nullable(z.string());
const amount = z.nullable(z.number());

/** One line of ledger.jsonl: a job as it stood at one time. It has no path, so that a store can be moved. */
export const LedgerLine = z.object({
  job_id: z.string(),
  /** Whether no earlier line can be about this job's end. */
  first: z.boolean(),
  /** When the line was written: no line before it is of a job created later. */
  at: z.string(),
  format: z.literal(FORMAT),
  state: JobState,
  ok: z.nullable(z.boolean()),
  error_type: z.nullable(z.enum(JOB_ERROR_TYPES)),
  title: z.string(),
  runtime: z.string(),
  provider: text,
  model: text,
  role: z.string(),
  task_type: z.string(),
  field: text,
  session_id: text,
  session_name: text,
  cwd: z.string(),
  source_root: z.string(),
  verdict: z.nullable(Verdict),
  review: JobRecord.shape.review,
  created_at: z.string(),
  started_at: text,
  finished_at: text,
  duration_ms: amount,
  total_cost_usd: amount,
  lineage_action: z.nullable(Lineage.shape.action),
  part_of: text,
  composite: z.boolean(),
  /** Only on an accepted patch: what it cost with its thread's earlier rounds. Null if any of that is unknown. */
  patch_cost_usd: z.optional(amount),
});
export type LedgerLine = z.infer<typeof LedgerLine>;

export type LedgerEntry = { job_path: string } & Omit<LedgerLine, "first" | "at" | "format" | "patch_cost_usd">;

export function entryOf(store: string, line: LedgerLine): LedgerEntry {
  const { job_id, first: _first, at: _at, format: _format, patch_cost_usd: _cost, ...rest } = line;
  return { job_id, job_path: jobDir(store, job_id).path, ...rest };
}

/** Reads the start of a line without parsing the rest. */
export function headOf(line: string): { id: string; first: boolean } | null {
  const [, id, first] = /^\uFEFF?\{"job_id":"(\w+)","first":(true|false),/.exec(line) ?? [];
  return id === undefined ? null : { id, first: first === "true" };
}

/** Null for a torn or damaged line. */
export function parseLine(line: string): LedgerLine | null {
  try {
    return LedgerLine.parse(JSON.parse(line.trim()));
  } catch {
    return null;
  }
}

export function lineOf(dir: JobDir, record: JobRecord, outcome: Outcome | null): LedgerLine {
  return {
    job_id: record.job_id,
    first: !hasEnded(record.state),
    at: new Date(Math.max(Date.now(), Date.parse(record.created_at) || 0)).toISOString(),
    format: FORMAT,
    state: record.state,
    ok: outcome?.ok ?? null,
    error_type: outcome?.error_type ?? null,
    title: record.title,
    runtime: outcome?.runtime ?? record.runtime,
    provider: outcome?.provider ?? record.provider,
    model: outcome?.model ?? record.model,
    role: record.role,
    task_type: record.task_type,
    field: record.field,
    session_id: record.session_id,
    session_name: record.session_name,
    cwd: record.source.cwd,
    source_root: record.source.root,
    verdict: outcome?.verification.verdict ?? null,
    review: record.review,
    created_at: record.created_at,
    started_at: record.started_at,
    finished_at: record.finished_at,
    duration_ms: outcome?.duration_ms ?? null,
    total_cost_usd: outcome?.total_cost_usd ?? null,
    lineage_action: record.lineage?.action ?? null,
    part_of: record.part_of,
    composite: record.composite,
    patch_cost_usd: patchCost(dir, record, outcome),
  };
}
