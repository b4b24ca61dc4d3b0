import * as z from "zod/mini";
import { closedObject } from "./check-shape.ts";
import { Verdict } from "./verification.ts";

const texts = z.optional(z.array(z.string()));
/** Null is the default, and an empty list is none. */
const allowed = z.nullish(z.array(z.string()));
const yesNo = z.optional(z.boolean());
const positive = z.number().check(z.positive());

export const RequestedMode = z.enum(["auto", "worktree", "copy", "shared"]);

/** The task packet, as a caller writes it. */
export const Packet = closedObject({
  goal: z.optional(z.string()),
  objective: z.optional(z.string()),
  task_type: z.optional(z.string()),
  context: texts,
  constraints: texts,
  expected_artifacts: texts,
  operator_notes: texts,
  review_focus: texts,
  read: texts,
  read_optional: texts,
  forbidden: texts,
  required_evidence: texts,
  escalation_reason: z.nullish(z.string()),
  user_directed: yesNo,
  allowed_tools: allowed,
  allowed_writes: allowed,
  host_only: yesNo,
  execution_policy: z.optional(
    closedObject({
      workspace_mode: z.optional(RequestedMode),
      allow_edits: yesNo,
      allowed_write_paths: allowed,
      observe_roots: texts,
      exclude_globs: texts,
      command_allowlist: allowed,
      max_changed_files: z.nullish(z.int().check(z.minimum(0))),
      max_turns: z.nullish(z.int().check(z.minimum(1))),
      max_budget_usd: z.nullish(positive),
    }),
  ),
  verification_contract: z.optional(
    closedObject({
      commands: z.optional(z.array(z.string().check(z.trim(), z.minLength(1)))),
      auto: yesNo,
      fail_on_error: yesNo,
      proof: yesNo,
      accept_verdicts: z.nullish(z.array(Verdict)),
      test_globs: allowed,
      timeout_seconds: z.optional(positive),
    }),
  ),
});
export type Packet = z.infer<typeof Packet>;
