import { DelegateError } from "../schema/errors.ts";
import type { Request } from "../schema/request.ts";
import type { Adapter } from "./adapter.ts";

const ADAPTERS = new Map<string, () => Promise<Adapter>>([
  ["claude", async () => (await import("./claude/adapter.ts")).claude],
  ["codex", async () => (await import("./codex/adapter.ts")).codex],
  ["gemini", async () => (await import("./gemini/adapter.ts")).gemini],
  ["opencode", async () => (await import("./opencode/adapter.ts")).opencode],
]);

export const ADAPTER_NAMES: string[] = [...ADAPTERS.keys()];

/** Whether a new job may take up a session. opencode would run it in the folder where it began, whatever it is told. */
export function canContinue(request: Request, { resume_id: id, previous_cwd: before }: Request["session"]): boolean {
  if (request.route.adapter !== "opencode" || id === null || request.lineage?.action === "resume") return true;
  return request.execution_policy.workspace_mode === "shared" && before === request.source.cwd;
}

export function loadAdapter(name: string): Promise<Adapter> {
  const load = ADAPTERS.get(name);
  if (load) return load();
  throw new DelegateError("input_error", `There is no adapter "${name}".`, {
    hint: `Set the runtime profile's "adapter" to one of ${ADAPTER_NAMES.join(", ")}.`,
  });
}
