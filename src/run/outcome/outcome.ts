import { REDACTED } from "../../process/redact.ts";
import { guardOf } from "../../runtime/adapters.ts";
import { ContainerNote } from "../../schema/container.ts";
import { ChangeSummary } from "../../schema/given-change.ts";
import { FORMAT, type JobRecord } from "../../schema/job.ts";
import { type Boundary, type Handoff, type Outcome, SEVERITIES } from "../../schema/outcome.ts";
import type { Request } from "../../schema/request.ts";
import { clip, someOf } from "../../schema/text.ts";
import type { Fault, Usage } from "../../schema/worker-run.ts";
import { tryReadJson } from "../../store/files.ts";
import { artifactsOf, type JobDir } from "../../store/paths.ts";
import { workFiles } from "../../store/work-files.ts";
import { summarizeChanges } from "../../workspace/snapshots/patch.ts";
import { type Capture, type Evidence, NOT_VERIFIED, uncheckedBoundary } from "./evidence.ts";
import { listsFindings } from "./findings.ts";
import { judge, overallCleanup } from "./judge.ts";

/** @limit Characters of a job's goal, and of its summary, that a worker in a new session is given. */
const HANDOFF_TEXT_LENGTH = 4000;
const NO_FINDINGS_LIST = "The result is in your schema, with no findings list, so --fail-on had nothing to judge.";

export function stateOf(fault: Fault | null): Outcome["state"] {
  if (!fault) return "finished";
  return fault.type === "cancelled" || fault.type === "paused" ? fault.type : "failed";
}

/** How the run ended. What was found afterwards, such as a failed check, leaves that `normal`. */
function terminationOf({ run, failure }: Evidence): Outcome["termination_reason"] {
  const cause = run?.fault ?? failure;
  if (!cause) return "normal";
  if (cause.type === "timeout") return "timeout";
  return cause.type === "cancelled" || cause.type === "paused" ? "cancelled" : "error";
}

/** Sentences on later failures. The error keeps its type, but must not promise a patch that was never taken. */
function laterFailures(first: Fault, { failure, cleanups, capture }: Evidence): string[] {
  const cleanup = overallCleanup(cleanups);
  if (first.type === "cleanup_unconfirmed") return [];
  if (!cleanup.confirmed) return [`No patch was taken, and the workspace stays. ${cleanup.error}`];
  return !capture && failure && failure !== first ? [`No patch was taken: ${failure.message}`] : [];
}

/** A runtime may fall back to another model, and use a small one on the side: the one that wrote most did the work. */
function mainModel(usage: Usage | undefined): string | undefined {
  return Object.entries(usage?.models ?? {}).sort(([, a], [, b]) => b.output_tokens - a.output_tokens)[0]?.[0];
}

/** Files that the worker names and that are not in a patch which does hold others. */
function unfoundedClaims(claimed: string[], capture: Capture | null): string[] {
  if (!capture || capture.ownChanges.length === 0) return [];
  const tails = new Set(
    capture.changes.flatMap(({ path, from }) => [path, from ?? path]).flatMap((path) => path.split("/")),
  );
  // A name that held a secret cannot be compared.
  const unfounded = claimed.filter(
    (path) => !path.includes(REDACTED) && !tails.has(path.split("/").findLast(Boolean) ?? path),
  );
  return unfounded.length > 0 ? [`The worker names files that the patch does not change: ${someOf(unfounded)}.`] : [];
}

function withSideEffects(boundary: Boundary, { sideEffects }: Evidence): Boundary {
  const changed = sideEffects.flatMap((effects) => effects.changed);
  if (changed.length === 0) return boundary;
  const all = [...new Set([...boundary.unattributed_workspace_changes, ...changed])];
  return { ...boundary, write_scope_checked: false, unattributed_workspace_changes: all };
}

/** The evidence as normalized.json. Pure. */
/** False for an image in which no Node runs. */
function runsGuard(dir: JobDir): boolean {
  return tryReadJson(workFiles(dir).container, ContainerNote)?.runs_guard !== false;
}

export function outcomeOf(dir: JobDir, request: Request, record: JobRecord, evidence: Evidence, now: Date): Outcome {
  const fault = judge(evidence, request.verification_contract, request.fail_on);
  const { run, typed, checked } = evidence;
  const cleanup = overallCleanup(evidence.cleanups);
  // What a process may still be changing is unknown, which is not the same as empty.
  const capture = cleanup.confirmed ? evidence.capture : null;
  const valid = typed?.valid ? typed : null;
  const completion = valid?.completion ?? null;
  return {
    format: FORMAT,
    ok: fault === null,
    state: stateOf(fault),
    job_id: dir.id,
    job_path: dir.path,
    error_type: fault?.type ?? null,
    error_message: fault && [fault.message, ...laterFailures(fault, evidence)].join(" "),
    exit_code: run?.exit_code ?? null,
    timeout_kind: fault?.timeout_kind ?? null,
    ...(fault?.session_gone && { session_gone: true }),
    termination_reason: terminationOf(evidence),

    runtime: request.route.runtime,
    provider: request.route.provider,
    model: mainModel(run?.usage) ?? request.route.model,
    session_id: run?.session_id ?? record.session_id,
    model_usage: run?.usage.models ?? null,
    total_cost_usd: run?.usage.cost_usd ?? null,
    num_turns: run?.usage.turns ?? null,
    tool_calls: cleanup.confirmed ? (run?.tool_calls ?? null) : null,
    duration_ms: Math.max(0, now.getTime() - Date.parse(record.started_at ?? record.created_at)),

    result: run?.result ?? null,
    completion_contract: request.completion_contract.name,
    structured_output: valid ? valid.value : null,
    completion,
    summary: completion?.summary ?? null,
    question: completion?.question,
    findings: (completion?.findings ?? []).toSorted(
      (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
    ),
    // What we measured comes before what the worker says, as the view keeps only the first few.
    open_risks: [
      ...(checked?.openRisks ?? []),
      ...unfoundedClaims(completion?.changed_files ?? [], capture),
      ...(completion?.open_risks ?? []),
    ],
    warnings: [
      ...request.warnings,
      ...(run?.warnings ?? []),
      ...(request.fail_on && valid && !completion && !listsFindings(valid.value) ? [NO_FINDINGS_LIST] : []),
      ...evidence.sideEffects.flatMap(({ warnings }) => warnings),
    ],

    change: request.change && ChangeSummary.parse(request.change),
    changed_files: capture?.changes.map((change) => change.path) ?? null,
    diff_summary: capture && summarizeChanges(capture.changes),
    workspace_changes: capture?.changes ?? null,
    git_head: cleanup.confirmed ? (record.workspace?.git_head ?? null) : null,
    execution_workspace: record.execution_workspace,
    iteration: record.iteration,
    lineage: record.lineage,
    not_in_patch: capture?.notInPatch ?? [],
    boundary: {
      ...withSideEffects(capture?.boundary ?? uncheckedBoundary(run?.denied ?? []), evidence),
      guard: request.container && !runsGuard(dir) ? "none" : guardOf(request.route),
    },
    verification: checked?.verification ?? NOT_VERIFIED,
    cleanup,
    artifacts: artifactsOf(dir, capture !== null),
  };
}

export function handoffOf(request: Request, outcome: Outcome): Handoff {
  const failedRun =
    outcome.verification.status === "failed" ? outcome.verification.runs.find((run) => run.exit_code !== 0) : undefined;
  const words = outcome.summary ?? outcome.result;
  return {
    format: FORMAT,
    job_id: outcome.job_id,
    role: request.role.name,
    goal: clip(request.goal, HANDOFF_TEXT_LENGTH),
    ok: outcome.ok,
    summary: words && clip(words, HANDOFF_TEXT_LENGTH),
    findings: outcome.findings,
    open_risks: outcome.open_risks,
    changed_files: outcome.changed_files,
    verdict: outcome.verification.verdict,
    failure: outcome.error_type && {
      error_type: outcome.error_type,
      message: outcome.error_message ?? "",
      output_tail: failedRun?.output_tail ?? null,
    },
  };
}
