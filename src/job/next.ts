import type { JobRecord } from "../schema/job.ts";
import type { Outcome } from "../schema/outcome.ts";
import { shellQuote } from "../schema/text.ts";
import { isReader } from "../store/parts.ts";
import { type JobDir, storeRoot } from "../store/paths.ts";

/** How to name a job in a command: by its id where that alone would find it. */
export function jobName(dir: JobDir): string {
  return storeRoot(undefined, process.env) === dir.store ? dir.id : shellQuote(dir.path);
}

function afterEnd(dir: JobDir, record: JobRecord, outcome: Outcome): string[] {
  const job = jobName(dir);
  const hasPatch = Boolean(outcome.changed_files?.length);
  const diff = hasPatch ? [`--diff --job ${job}`] : [];
  const feedback = `--feedback 'what to change' --job ${job}`;
  if (outcome.jobs) return outcome.jobs.some(({ ok }) => ok) ? [`--diff --job ${job}`, `--accept --job ${job}`] : [];
  switch (outcome.error_type) {
    case null:
      return hasPatch && record.workspace?.mode !== "shared" && !isReader({ dir, record })
        ? [...diff, `--accept --job ${job}`]
        : diff;
    case "workspace_error":
    case "launch_error":
    case "auth_error":
    case "internal_error":
      return [`--retry-job ${job}`];
    case "rate_limited":
    case "runtime_error":
    case "timeout":
    case "budget_exceeded":
    case "cancelled":
    case "paused":
    case "supervisor_lost":
    case "cleanup_unconfirmed":
      return [`--resume-job ${job}`, ...diff];
    case "protocol_error":
    case "worker_reported":
    case "claim_mismatch":
      return [...diff, feedback];
    case "verification_failed":
      // The check failed without the patch too, so the worker may not be at fault.
      return outcome.verification.verdict === "broken_before"
        ? [`--reverify --verify 'a narrower check' --job ${job}`, feedback]
        : [...diff, feedback];
    case "boundary_violation":
      return [...diff, `--retry-job ${job}`];
  }
}

/** The one or two commands that make sense now. */
export function nextCommands(dir: JobDir, record: JobRecord, outcome: Outcome | null): string[] {
  const job = jobName(dir);
  if (record.review !== "pending") return [];
  return (outcome ? afterEnd(dir, record, outcome) : [`--wait --job ${job}`]).map(
    (flags) => `claude-delegate ${flags}`,
  );
}
