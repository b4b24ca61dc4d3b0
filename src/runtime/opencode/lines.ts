import * as z from "zod/mini";

const text = z.optional(z.string());
const amount = z.catch(z.number(), 0);

export const ToolInput = z.catch(z.object({ command: text, filePath: text, pattern: text, url: text }), {});

export const Step = z.object({
  id: z.string(),
  sessionID: z.string(),
  reason: z.string(),
  cost: amount,
  tokens: z.object({
    input: amount,
    output: amount,
    reasoning: amount,
    cache: z.object({ read: amount, write: amount }),
  }),
});
export type Step = z.infer<typeof Step>;

export const ToolPart = z.object({
  tool: z.string(),
  callID: z.string(),
  state: z.object({ status: z.string(), input: ToolInput, error: text }),
});

const ours = z.literal("delegate");
export const PluginNote = z.discriminatedUnion("note", [
  z.object({ type: ours, note: z.literal("guard"), said: z.string() }),
  z.object({ type: ours, note: z.literal("request"), session: z.string(), model: z.string(), priced: z.boolean() }),
  z.object({ type: ours, note: z.literal("tool"), id: z.string(), tool: z.string(), input: ToolInput }),
  z.object({ type: ours, note: z.literal("tool_ended"), id: z.string(), failed: z.boolean() }),
  z.object({ type: ours, note: z.literal("step"), part: Step }),
  z.object({ type: ours, note: z.literal("retry"), message: z.string(), waitSeconds: z.number() }),
  z.object({ type: ours, note: z.literal("progress") }),
  z.object({ type: ours, note: z.literal("idle"), session: z.string(), lastStep: z.string() }),
]);

export const Failure = z.object({
  name: text,
  data: z.optional(
    z.object({ message: text, statusCode: z.optional(z.number()), isRetryable: z.optional(z.boolean()) }),
  ),
});

/** A line of `opencode run --format json`, or of our plugin. */
export const Line = z.discriminatedUnion("type", [
  PluginNote,
  z.object({ type: z.literal("step_start") }),
  z.object({ type: z.literal("step_finish"), part: Step }),
  z.object({ type: z.literal("text"), part: z.object({ text: z.string() }) }),
  z.object({ type: z.literal("tool_use"), part: ToolPart }),
  z.object({ type: z.literal("error"), error: Failure }),
]);
