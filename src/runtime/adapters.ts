// The runtimes, and what each can do. That is plain data, so a request is resolved without loading an adapter.
import { refuse } from "../schema/errors.ts";
import { hasWorker } from "../schema/given-change.ts";
import type { Request, Route } from "../schema/request.ts";
import type { Adapter } from "./adapter.ts";

/** Where runtimes differ. Every one gives a typed result. */
interface Abilities {
  /** It loads no guard, and chooses which of its calls to ask about. */
  withoutGuard?: true;
  /** It reports what a run costs, so it can keep `max_budget_usd`. */
  reportsCost?: true;
  /** The names of `--tools` that it has no tool for. */
  missingTools?: string[];
  /** The types of MCP server that it cannot take. */
  missingMcpTypes?: string[];
  /** It takes an MCP server's address only on its command line, where no secret may be. */
  mcpUrlIsArgument?: true;
  /** It takes `--settings`. */
  takesSettings?: true;
  /** It can send the user's own login to the gateway of a provider with `uses_login`. */
  forwardsLogin?: true;
  /** It has a sandbox of its own, which a profile's `sandbox_mode` and `network_access` widen. */
  hasSandbox?: true;
  /** Its models are named `provider/model`, where the provider is none of our profiles. */
  modelNamesProvider?: true;
  /** It continues a session in the folder where that began, whichever folder it is given. */
  sessionKeepsFolder?: true;
}

/** The adapter of a profile with `"protocol": "acp"`. */
export const ACP = "acp";

const ADAPTERS: Record<string, Abilities & { load(): Promise<Adapter> }> = {
  /**
   * Its deny rules and `env`; `model`, `fallbackModel`, `modelOverrides`, `effortLevel` and `alwaysThinkingEnabled`;
   * `apiKeyHelper`, `awsAuthRefresh`, `awsCredentialExport`, `gcpAuthRefresh`, `proxyAuthHelper`, `forceLoginMethod`
   * and `forceLoginOrgUUID`. A helper runs in the folder that you called from.
   */
  claude: {
    load: async () => (await import("./claude/adapter.ts")).claude,
    reportsCost: true,
    takesSettings: true,
    forwardsLogin: true,
  },
  /**
   * The login, the chosen provider and profile, `model` with its effort and limits, `service_tier` and
   * `project_doc_*`.
   */
  codex: {
    load: async () => (await import("./codex/adapter.ts")).codex,
    missingTools: ["WebFetch", "LSP", "NotebookEdit", "TodoWrite", "Monitor"],
    missingMcpTypes: ["sse"],
    mcpUrlIsArgument: true,
    hasSandbox: true,
  },
  /** The login, `model.name`, `modelConfigs`, `general.maxAttempts`, `context.fileName`, `privacy` and `billing`. */
  gemini: {
    load: async () => (await import("./gemini/adapter.ts")).gemini,
    missingTools: ["LSP", "NotebookEdit", "Monitor"],
  },
  /** The login, `provider`, `model`, your default agent's model, and `compaction`. */
  opencode: {
    load: async () => (await import("./opencode/adapter.ts")).opencode,
    reportsCost: true,
    missingTools: ["LSP", "NotebookEdit", "Monitor"],
    modelNamesProvider: true,
    sessionKeepsFolder: true,
  },
  // What an agent lacks shows only once it runs: see acp/session.ts.
  [ACP]: {
    load: async () => (await import("./acp/adapter.ts")).acp,
    withoutGuard: true,
    reportsCost: true,
    sessionKeepsFolder: true,
  },
};

/** The adapters that each stand for one CLI. */
export const ADAPTER_NAMES: string[] = Object.keys(ADAPTERS).filter((name) => name !== ACP);

/** An unknown adapter has none; `loadAdapter` refuses it. */
export function abilitiesOf(adapter: string): Abilities {
  return ADAPTERS[adapter] ?? {};
}

/** The outcome's `boundary.guard`. */
export function guardOf(route: Route): "hook" | "none" {
  return hasWorker(route) && !abilitiesOf(route.adapter).withoutGuard ? "hook" : "none";
}

/** For a message: the adapters that have this ability. */
export function adaptersWith(ability: keyof Abilities): string {
  return ADAPTER_NAMES.filter((name) => abilitiesOf(name)[ability]).join(" or ");
}

/** Whether a new job may continue this session. */
export function canContinue(request: Request, { resume_id: id, previous_cwd: before }: Request["session"]): boolean {
  const { sessionKeepsFolder } = abilitiesOf(request.route.adapter);
  if (!sessionKeepsFolder || id === null || request.lineage?.action === "resume") return true;
  return request.execution_policy.workspace_mode === "shared" && before === request.source.cwd;
}

function refuseMissingAbilities({ route, tools, execution_policy: policy }: Request): void {
  const { reportsCost, missingTools } = abilitiesOf(route.adapter);
  if (policy.max_budget_usd !== null && !reportsCost)
    refuse(
      `${route.runtime} reports no cost, so --max-budget-usd (max_budget_usd) cannot be kept.`,
      `Bound the job with max_turns or --timeout-seconds, or use ${adaptersWith("reportsCost")}.`,
    );
  const tool = tools?.find((name) => missingTools?.includes(name));
  if (tool)
    refuse(
      `--tools (allowed_tools) names ${tool}, which ${route.runtime} does not have.`,
      "Leave it out, or use another runtime.",
    );
}

/** Its `check` first refuses a request that needs an ability which the runtime lacks. */
export async function loadAdapter(name: string): Promise<Adapter> {
  const adapter =
    (Object.hasOwn(ADAPTERS, name) && (await ADAPTERS[name]?.load())) ||
    refuse(
      `There is no adapter "${name}".`,
      `Set the runtime profile's "adapter" to one of ${ADAPTER_NAMES.join(", ")}, or its "protocol" to "${ACP}".`,
    );
  return {
    ...adapter,
    async check(request, given): Promise<void> {
      refuseMissingAbilities(request);
      await adapter.check(request, given);
    },
  };
}
