import * as z from "zod/mini";

export const VERDICTS = [
  "no_change",
  "regressed",
  "broken_before",
  "tests_weakened",
  "fixed",
  "tests_changed",
  "no_regression",
  "proved",
  "unproved",
] as const;
export const Verdict = z.enum(VERDICTS);
export type Verdict = z.infer<typeof Verdict>;

/** Fixed from the source before the worker starts. */
export const VerificationContract = z.object({
  /** Shell commands, run in the workspace's `cwd`. Those found by `auto` are already among them. */
  commands: z.array(z.string()),
  auto: z.boolean(),
  fail_on_error: z.boolean(),
  proof: z.boolean(),
  accept_verdicts: z.nullable(z.array(Verdict)),
  test_globs: z.nullable(z.array(z.string())),
  /** For each run of each command. */
  timeout_seconds: z.number(),
});
export type VerificationContract = z.infer<typeof VerificationContract>;

export const VerificationRun = z.object({
  on: z.enum(["patch", "base", "patch_with_original_tests", "base_with_patch_tests"]),
  command: z.string(),
  /** Null where the command was ended by us. */
  exit_code: z.nullable(z.number()),
  output_tail: z.string(),
  /** Null for a passing base that was remembered rather than run. */
  log_path: z.nullable(z.string()),
  timed_out: z.optional(z.boolean()),
  remembered: z.optional(z.boolean()),
});
export type VerificationRun = z.infer<typeof VerificationRun>;

export const Verification = z.object({
  status: z.enum(["passed", "failed", "skipped"]),
  verdict: z.nullable(Verdict),
  /** One sentence: what the status is worth, naming the files or the command behind it. */
  reason: z.nullable(z.string()),
  runs: z.array(VerificationRun),
});
export type Verification = z.infer<typeof Verification>;
