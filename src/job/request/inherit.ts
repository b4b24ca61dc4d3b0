import { resolve } from "node:path";
import type { Packet } from "../../schema/packet.ts";
import type { Ask, Request } from "../../schema/request.ts";

/** `over` laid on `under`, where a key that is undefined is not there. */
function overlay<T extends object>(under: T | undefined, over: T): T {
  const merged = { ...under, ...over };
  for (const key in merged) {
    if (merged[key] !== undefined) continue;
    if (under && key in under) merged[key] = Reflect.get(under, key);
    else delete merged[key];
  }
  return merged;
}

export function mergePackets(under: Packet, over: Packet): Packet {
  return {
    ...overlay(under, over),
    execution_policy: overlay(under.execution_policy, over.execution_policy ?? {}),
    verification_contract: overlay(under.verification_contract, over.verification_contract ?? {}),
  };
}

/** The variables that stand in for flags. A flag beats its variable. */
export function withVariables(ask: Ask, env: NodeJS.ProcessEnv): Ask {
  const bin = env.CLAUDE_DELEGATE_RUNTIME_BIN || undefined;
  const config = env.CLAUDE_DELEGATE_RUNTIME_CONFIG;
  const fromEnv: Ask["flags"] = {
    runtime: env.CLAUDE_DELEGATE_RUNTIME || undefined,
    runtime_bin: bin?.includes("/") ? resolve(bin) : bin,
    runtime_config: config ? resolve(config) : undefined,
  };
  return { ...ask, flags: overlay(fromEnv, ask.flags) };
}

/** The parent's request with the caller's new words on top. */
export function inheritAsk(parent: Request, own: Ask): Ask {
  const { packet, flags, contract, settings } = structuredClone(parent.asked);
  const movesOn = (key: "runtime" | "provider"): boolean => (own.flags[key] ?? parent.route[key]) !== parent.route[key];
  const newRuntime = movesOn("runtime");
  const newRoute = newRuntime || movesOn("provider");
  const newRole = (own.flags.assistant_role ?? own.contract?.role ?? parent.role.name) !== parent.role.name;

  // A model, a program and a provider mean nothing on another route.
  if (newRoute) for (const key of ["runtime", "runtime_bin", "provider", "model"] as const) delete flags[key];
  else flags.runtime = parent.route.runtime;
  if (newRole) {
    delete flags.assistant_role;
    for (const key of ["workspace_mode", "allow_edits"] as const) delete packet.execution_policy?.[key];
  }
  if (own.packet.verification_contract?.commands) delete flags.no_verify;
  return {
    packet: mergePackets(packet, own.packet),
    flags: overlay({ ...flags, cwd: parent.source.cwd }, own.flags),
    contract: own.contract ?? (newRole && contract?.role ? null : contract),
    settings: own.settings ?? (newRuntime ? null : settings),
  };
}
