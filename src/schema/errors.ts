/** Why a job is not ok, in the order in which the conditions are checked. */
export const JOB_ERROR_TYPES = [
  /**
   * A job that this one comes after is not `ok` or was rejected: fix that job, then `retry`. Or the patches of those
   * jobs, or of a plan's steps, do not merge, and the message names the files.
   */
  "dependency_failed",
  /**
   * The workspace could not be made, `--setup` failed, or the disk filled. Fix the cause; `resume` if the worker had
   * begun, else `retry`.
   */
  "workspace_error",
  /**
   * The runtime did not start, lacks something that the job needs, or did not load the guard within 3 minutes. Run it
   * by hand, then `retry`; `fork` if the session is gone.
   */
  "launch_error",
  /** A 401 or 403, or a missing login. Fix the credential; `resume` if there is work to keep, else `retry`. */
  "auth_error",
  /** A 429 outlasted the runtime's retries. `resume` later, or use another model. */
  "rate_limited",
  /** An API error, a cut stream, a crash, a refusal, or no final event. `resume`. */
  "runtime_error",
  /** A time limit ran out, and `timeout_kind` says how. Time in which the machine sleeps does not count. */
  "timeout",
  /**
   * `max_turns`, `--max-budget-usd` or an ACP agent's own limit ran out; the cost may overshoot by one request.
   * `resume` gets the budget anew.
   */
  "budget_exceeded",
  /** `cancel`, or Ctrl-C on `run`. `resume` or `reject`. */
  "cancelled",
  /** `pause`. `resume` or `reject`. */
  "paused",
  /** The job's own process was killed, or the machine restarted. The patch so far is kept. `resume`. */
  "supervisor_lost",
  /**
   * A process may be left, so no patch was taken and the work is in the workspace. End the process that `cleanup.error`
   * names, then `resume`.
   */
  "cleanup_unconfirmed",
  /**
   * The worker gave no valid typed result, or an ACP agent printed something other than messages. Read `result`, and
   * send `feedback`.
   */
  "protocol_error",
  /** The worker said `blocked` or `failed`. Read `summary`, and send `feedback` with what it lacked. */
  "worker_reported",
  /** See `boundary.violations`. Undo any write outside the workspace yourself, then `retry`. */
  "boundary_violation",
  /**
   * The worker names changed files and changed none. Look at `denied_commands` and `not_in_patch`, and send `feedback`.
   */
  "claim_mismatch",
  /** A finding is as severe as `--fail-on`, or worse. Read `findings`. */
  "findings_reported",
  /** A check failed, or the verdict is not accepted. Read `verification.tests` and `runs`, and send `feedback`. */
  "verification_failed",
  /** A bug in claude-delegate. Report it, with `error_message`. */
  "internal_error",
] as const;

export type JobErrorType = (typeof JOB_ERROR_TYPES)[number];
/**
 * @refusal input_error Exit 2. The input was refused, and nothing was created.
 * @refusal wait_timeout Exit 3. `--wait-timeout-seconds` ran out. The job goes on, so `wait` again.
 * @refusal landing_refused Exit 1. `accept`, `reject` or `undo` was refused. Read `conflicts`, `unsaved`,
 * `failed_step` and `next`.
 */
export type ErrorType = JobErrorType | "input_error" | "wait_timeout" | "landing_refused";

/** A failure that we foresaw. Anything else that is thrown is our own bug. */
export class DelegateError extends Error {
  readonly type: ErrorType;
  readonly facts: string;
  /** What to do about it; the message ends with this. */
  readonly hint: string | undefined;
  /** For the library: what the command line would print, such as a refused landing's `conflicts`. */
  readonly reply: object | undefined;
  override readonly name: string = "DelegateError";

  constructor(type: ErrorType, facts: string, options: { hint?: string; cause?: unknown; reply?: object } = {}) {
    super(options.hint ? `${facts} ${options.hint}` : facts, { cause: options.cause });
    this.type = type;
    this.facts = facts;
    this.hint = options.hint;
    this.reply = options.reply;
  }
}

/** The runtime does not have the session that a job was to continue. */
export class SessionGoneError extends DelegateError {}

/** Refuses a caller's input: `facts` names the flag, key or file, and `hint` says what to do. */
export function refuse(facts: string, hint: string): never {
  throw new DelegateError("input_error", facts, { hint });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system call failed with one of these codes. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** What a listing says of a job that it cannot read. */
export function asWarning(error: unknown): string {
  if (error instanceof DelegateError) return error.message;
  throw error;
}
