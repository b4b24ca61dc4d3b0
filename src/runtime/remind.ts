import type { ModelUsage } from "../schema/outcome.ts";
import type { Usage, WorkerRun } from "../schema/worker-run.ts";
import type { Launch } from "./adapter.ts";
import { readTypedResult } from "./contract.ts";
import { reminderPrompt } from "./reply.ts";

function sum(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : a + b;
}

/** `models` with one model's further use. A price that is unknown in either is unknown in the sum. */
export function withUse(models: Usage["models"], model: string, more: ModelUsage): Record<string, ModelUsage> {
  const before = models && Object.hasOwn(models, model) ? models[model] : undefined;
  if (!before) return { ...models, [model]: more };
  return {
    ...models,
    [model]: {
      input_tokens: before.input_tokens + more.input_tokens,
      output_tokens: before.output_tokens + more.output_tokens,
      cache_read_tokens: before.cache_read_tokens + more.cache_read_tokens,
      cache_write_tokens: before.cache_write_tokens + more.cache_write_tokens,
      cost_usd: sum(before.cost_usd, more.cost_usd),
    },
  };
}

function addUsage(first: Usage, second: Usage): Usage {
  if (!first.models || !second.models) return first.models ? first : second;
  let { models } = first;
  for (const [model, used] of Object.entries(second.models)) models = withUse(models, model, used);
  return { models, cost_usd: sum(first.cost_usd, second.cost_usd), turns: sum(first.turns, second.turns) };
}

/** The launch that asks once more for the typed result, in the same session and within what is left of the bounds. */
export async function reminderAfter(launch: Launch, run: WorkerRun): Promise<Launch | null> {
  const { request } = launch;
  const policy = request.execution_policy;
  if (!run.cleanup.confirmed || run.session_id === null) return null;
  if (run.fault && run.fault.type !== "protocol_error") return null;
  const typed = await readTypedResult(request, run.structured);
  const turns = sum(policy.max_turns, -(run.usage.turns ?? 0));
  const budget = sum(policy.max_budget_usd, -(run.usage.cost_usd ?? 0));
  if (typed.valid || (turns ?? 1) <= 0 || (budget ?? 1) <= 0) return null;
  return {
    ...launch,
    prompt: reminderPrompt(typed.problem),
    request: {
      ...request,
      session: { ...request.session, resume_id: run.session_id, previous_cwd: launch.cwd },
      execution_policy: { ...policy, max_turns: turns, max_budget_usd: budget },
    },
  };
}

/** A run and its reminder as one: the ending is the reminder's, and what was done is both's. */
export function joinRuns(first: WorkerRun, second: WorkerRun): WorkerRun {
  const both = (key: "commands" | "written" | "denied"): string[] => [...new Set([...first[key], ...second[key]])];
  return {
    ...second,
    session_id: first.session_id,
    result: second.result ?? first.result,
    usage: addUsage(first.usage, second.usage),
    tool_calls: first.tool_calls + second.tool_calls,
    commands: both("commands"),
    written: both("written"),
    denied: both("denied"),
    cleanup: { ...second.cleanup, error: second.cleanup.error ?? first.cleanup.error },
  };
}
