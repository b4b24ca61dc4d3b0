import type { ModelUsage, Outcome } from "../../schema/outcome.ts";

function add(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : a + b;
}

/** Null where a part used a model at a cost that is not known. One that never reached a model cost nothing. */
export function totalCost(outcomes: Outcome[]): number | null {
  const usedAModel = (outcome: Outcome): boolean =>
    Object.keys(outcome.model_usage ?? {}).length > 0 || Boolean(outcome.tool_calls);
  return outcomes.map((outcome) => outcome.total_cost_usd ?? (usedAModel(outcome) ? null : 0)).reduce(add, 0);
}

function totalUsage(outcomes: Outcome[]): Outcome["model_usage"] {
  const models = new Map<string, ModelUsage>();
  for (const [model, used] of outcomes.flatMap((outcome) => Object.entries(outcome.model_usage ?? {}))) {
    const before = models.get(model);
    models.set(
      model,
      before
        ? {
            input_tokens: before.input_tokens + used.input_tokens,
            output_tokens: before.output_tokens + used.output_tokens,
            cache_read_tokens: before.cache_read_tokens + used.cache_read_tokens,
            cache_write_tokens: before.cache_write_tokens + used.cache_write_tokens,
            cost_usd: add(before.cost_usd, used.cost_usd),
          }
        : used,
    );
  }
  return models.size > 0 ? Object.fromEntries(models) : null;
}

export function totalsOf(
  outcomes: Outcome[],
): Pick<Outcome, "total_cost_usd" | "model_usage" | "num_turns" | "tool_calls"> {
  const sum = (key: "num_turns" | "tool_calls"): number =>
    outcomes.reduce((total, outcome) => total + (outcome[key] ?? 0), 0);
  return {
    total_cost_usd: totalCost(outcomes),
    model_usage: totalUsage(outcomes),
    num_turns: sum("num_turns"),
    tool_calls: sum("tool_calls"),
  };
}
