import { basename, isAbsolute } from "node:path";
import builtIn from "../../../profiles/runtimes.json" with { type: "json" };
import { withHome } from "../../process/environment.ts";
import { findProgram } from "../../process/find-program.ts";
import { refuse } from "../../schema/errors.ts";
import type { Ask, Request, Route } from "../../schema/request.ts";
import { ACP, ADAPTER_NAMES, abilitiesOf, adaptersWith } from "../adapters.ts";
import type { Profiles, RuntimeProfile } from "./profiles.ts";

/** What `--runtime auto` stands for: the runtime of the program that was named, else the first that is installed. */
function firstInstalled(profiles: Profiles, named: string | undefined, env: NodeJS.ProcessEnv): string {
  if (named) {
    return (
      [...profiles.runtimes.keys()].find((name) => name === basename(named)) ??
      refuse(`--runtime auto cannot tell which runtime --runtime-bin ${named} is.`, "Name it with --runtime.")
    );
  }
  return (
    builtIn.auto.find((name) => findProgram(withHome(profiles.runtimes.get(name)?.bin ?? name), env)) ??
    refuse(`--runtime auto found none of ${builtIn.auto.join(", ")} on PATH.`, "Install one of them.")
  );
}

/**
 * The program that a runtime's profile names, before it is looked up.
 * @variable CCC_BIN The program of the runtime `ccc`.
 */
export function programOf(runtime: string, profile: RuntimeProfile, env: NodeJS.ProcessEnv): string {
  return ((runtime === "ccc" && env.CCC_BIN) || profile.bin) ?? runtime;
}

function findBin(runtime: string, profile: RuntimeProfile, named: string | undefined, env: NodeJS.ProcessEnv): string {
  const bin = withHome(named ?? programOf(runtime, profile, env));
  const install = profile.install ? `Install it (${profile.install})` : "Install it";
  return (
    findProgram(bin, env) ??
    refuse(
      named
        ? `--runtime-bin ${named} is not a program that can be run.`
        : `The runtime "${runtime}" is not installed: ${bin} was not found${bin.includes("/") ? "" : " on PATH"}.`,
      `${install}, or give its path with --runtime-bin.`,
    )
  );
}

function adapterOf(runtime: string, profile: RuntimeProfile): string {
  const adapter = profile.adapter ?? profile.protocol ?? (ADAPTER_NAMES.includes(runtime) ? runtime : "claude");
  if (profile.protocol && adapter !== profile.protocol)
    refuse(`The runtime "${runtime}" has both a protocol and the adapter "${adapter}".`, "Keep one of the two.");
  if (adapter !== ACP && (profile.auth_method !== undefined || profile.writable !== undefined))
    refuse(
      `The runtime "${runtime}" has auth_method or writable, which only an ACP agent takes.`,
      `Remove that key, or add "protocol": "${ACP}".`,
    );
  const relative = profile.writable?.find((folder) => !isAbsolute(withHome(folder)));
  if (relative !== undefined)
    refuse(`The runtime "${runtime}" has "${relative}" in writable.`, "Name each folder from / or ~/.");
  return adapter;
}

/** Which program does the work, and for which provider. */
export function chooseRoute(ask: Ask, profiles: Profiles, env: NodeJS.ProcessEnv): Route {
  const { flags } = ask;
  const provider = flags.provider === undefined ? undefined : profiles.providers.get(flags.provider);
  // A program named ccc must be treated as ccc, or it would send the caller's keys to its default provider.
  const impliedByBin = flags.runtime_bin && basename(flags.runtime_bin) === "ccc" ? "ccc" : undefined;
  const asked = (flags.runtime ?? provider?.runtime ?? impliedByBin ?? profiles.defaultRuntime).toLowerCase();
  const runtime =
    asked === "auto" ? (provider?.runtime?.toLowerCase() ?? firstInstalled(profiles, flags.runtime_bin, env)) : asked;
  const profile =
    [...profiles.runtimes].find(([name]) => name.toLowerCase() === runtime)?.[1] ??
    refuse(`There is no runtime "${runtime}".`, `Set --runtime to one of ${[...profiles.runtimes.keys()].join(", ")}.`);

  const nativeProvider = (provider ? provider.native_provider : flags.provider) ?? null;
  if (nativeProvider !== null && !profile.supports_native_provider) {
    const known = [...profiles.providers.keys()].join(", ") || "none";
    refuse(
      provider
        ? `The provider "${flags.provider}" has a native_provider, which the runtime "${runtime}" does not take.`
        : `--provider ${flags.provider} has no profile (known: ${known}), and the runtime "${runtime}" takes no provider of its own.`,
      "Give it a profile with process_env, or use --runtime ccc.",
    );
  }
  const adapter = adapterOf(runtime, profile);
  const { hasSandbox, forwardsLogin, takesSettings } = abilitiesOf(adapter);
  if (!hasSandbox && (profile.sandbox_mode !== undefined || profile.network_access !== undefined))
    refuse(
      `The runtime "${runtime}" has sandbox_mode or network_access, which only ${adaptersWith("hasSandbox")} takes.`,
      "Remove that key.",
    );
  if (provider?.uses_login && (!forwardsLogin || nativeProvider !== null))
    refuse(
      `The provider "${flags.provider}" has uses_login, which only ${adaptersWith("forwardsLogin")} itself takes.`,
      "Remove that key.",
    );
  if (ask.settings && !(takesSettings && profile.supports_settings !== false)) {
    refuse(
      `The runtime "${runtime}" takes no --settings.`,
      `Leave the flag out, or use --runtime ${adaptersWith("takesSettings")}.`,
    );
  }
  return {
    runtime,
    adapter,
    // In a container, it is the image that must have the program.
    bin: flags.container
      ? (flags.runtime_bin ?? profile.bin ?? runtime)
      : findBin(runtime, profile, flags.runtime_bin, env),
    args: [...(profile.args ?? []), ...(provider?.extra_args ?? [])],
    provider: flags.provider ?? null,
    native_provider: nativeProvider,
    takes_providers: profile.supports_native_provider ?? false,
    uses_login: provider?.uses_login,
    profile_file: profiles.file,
    model: flags.model ?? null,
    effort: null,
    sandbox_mode: profile.sandbox_mode,
    network_access: profile.network_access,
    auth_method: profile.auth_method,
    writable: profile.writable?.map((folder) => withHome(folder)),
  };
}

/** Says so where the user's profile gives the worker more than its runtime's usual sandbox. */
export function sandboxWarnings(route: Route, shell: Request["role"]["shell"]): string[] {
  if (shell === "read_only") return [];
  if (route.sandbox_mode === "danger-full-access")
    return [`${route.runtime} runs without its sandbox: your runtime profile sets sandbox_mode to danger-full-access.`];
  return route.network_access
    ? [`${route.runtime}'s commands may use the network: your runtime profile sets network_access.`]
    : [];
}
