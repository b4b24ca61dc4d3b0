import { resolve } from "node:path";
import { hasWorker } from "../schema/given-change.ts";
import type { Lineage } from "../schema/job.ts";
import type { Packet } from "../schema/packet.ts";
import type { Ask, Request } from "../schema/request.ts";
import { asSingleJob } from "./strategy.ts";

/** Merges `over` into `under`. A key whose value is undefined counts as absent. */
export function overlay<T extends object>(under: T | undefined, over: T): T {
  return { ...under, ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== undefined)) } as T;
}

export function mergePackets(under: Packet, over: Packet): Packet {
  return {
    ...overlay(under, over),
    execution_policy: overlay(under.execution_policy, over.execution_policy ?? {}),
    verification_contract: overlay(under.verification_contract, over.verification_contract ?? {}),
  };
}

/**
 * The variables that stand in for flags. A flag beats its variable.
 * @variable CLAUDE_DELEGATE_RUNTIME As `--runtime`.
 * @variable CLAUDE_DELEGATE_RUNTIME_BIN As `--runtime-bin`.
 * @variable CLAUDE_DELEGATE_RUNTIME_CONFIG As `--runtime-config`.
 */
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

/** Where a resume, fork or retry comes from, and what its caller said this time. */
export interface FollowUp {
  action: Lineage["action"];
  parent: Request;
  own: Ask;
}

/** The parent's request with the caller's new input on top. */
export function inheritAsk({ action, parent, own }: FollowUp): Ask {
  const { packet, flags, contract, settings } = asSingleJob(structuredClone(parent.asked));
  const { route } = parent;
  const drop = (...keys: (keyof Ask["flags"])[]): void => {
    for (const key of keys) delete flags[key];
  };
  const differs = (given: string | null | undefined, before: string | null | undefined): boolean =>
    Boolean(given) && given?.toLowerCase() !== before?.toLowerCase();
  const newRuntime = differs(own.flags.runtime, route.runtime);
  const newTier = differs(own.flags.tier, flags.tier);
  const newRole = differs(own.flags.assistant_role ?? own.contract?.role, parent.role.name);

  if (flags.worker?.includes(",")) drop("worker");
  // A model, a program and a provider mean nothing on another route. A level means something on all of them.
  if (newRuntime || newTier || differs(own.flags.provider, route.provider) || differs(own.flags.worker, route.worker)) {
    // A runtime that picks providers by itself, as ccc does, was not chosen by the old provider, and stays.
    const picksProviders = route.takes_providers && route.native_provider === route.provider;
    if (!picksProviders || newRuntime || newTier || own.flags.worker) drop("runtime", "runtime_bin", "worker");
    drop("provider", "model", "fallback");
  } else if (hasWorker(route) && (action === "resume" || !newRole)) {
    // The defaults may have changed since. Only a new role in a new session is free to bring its own worker.
    flags.runtime = route.runtime;
    flags.worker = route.worker;
  }
  if (own.flags.level || own.flags.tier || own.flags.model || own.flags.fallback) drop("model", "fallback");
  if (newTier) drop("level");
  if (newRole && flags.tier) drop("tier", "fallback");
  if (newRole || newTier) {
    drop("assistant_role", "fail_on");
    // The user's approval and the reason were given for the earlier role.
    for (const key of ["user_directed", "escalation_reason", "fail_on"] as const) delete packet[key];
    for (const key of ["workspace_mode", "allow_edits"] as const) delete packet.execution_policy?.[key];
  }
  if (own.packet.verification_contract?.commands) drop("no_verify");
  // Each call says for itself whether its job is the daemon's.
  drop("queue");
  // A fork is a task of its own.
  if (action === "fork") drop("name");
  return {
    packet: mergePackets(packet, own.packet),
    flags: overlay({ ...flags, cwd: parent.source.cwd }, own.flags),
    contract: own.contract ?? ((newRole || newTier) && contract?.role ? null : contract),
    settings: own.settings ?? (newRuntime ? null : settings),
  };
}
