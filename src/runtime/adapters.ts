import { DelegateError } from "../schema/errors.ts";
import type { Adapter } from "./adapter.ts";

const ADAPTERS = new Map<string, () => Promise<Adapter>>([
  ["claude", async () => (await import("./claude/adapter.ts")).claude],
]);

export const ADAPTER_NAMES: string[] = [...ADAPTERS.keys()];

export function loadAdapter(name: string): Promise<Adapter> {
  const load = ADAPTERS.get(name);
  if (load) return load();
  throw new DelegateError("input_error", `There is no adapter "${name}".`, {
    hint: `Set the runtime profile's "adapter" to one of ${ADAPTER_NAMES.join(", ")}.`,
  });
}
