import * as z from "zod/mini";
import { openObject } from "./check-shape.ts";

const rules = z.optional(z.array(z.string()));

/**
 * The keys of Claude Code's settings that we read or merge; the others pass through. One value of the wrong type makes
 * claude drop the whole file, guard included. These are refused at once, and any other fails the guard's proof.
 */
export const ClaudeSettings = openObject({
  model: z.optional(z.string()),
  apiKeyHelper: z.optional(z.string()),
  disableAllHooks: z.optional(z.boolean()),
  env: z.optional(z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))),
  permissions: z.optional(openObject({ allow: rules, ask: rules, deny: rules })),
  hooks: z.optional(z.record(z.string(), z.array(z.unknown()))),
});
export type ClaudeSettings = z.infer<typeof ClaudeSettings>;
