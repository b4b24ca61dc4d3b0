import { homedir } from "node:os";
import { basename } from "node:path";
import { findProgram } from "../process/find-program.ts";
import { refuse } from "../schema/errors.ts";
import type { Ask, Route } from "../schema/request.ts";
import { ADAPTER_NAMES } from "./adapters.ts";
import type { Profiles, RuntimeProfile } from "./profiles.ts";

function findBin(runtime: string, profile: RuntimeProfile, named: string | undefined, env: NodeJS.ProcessEnv): string {
  const given = named ?? ((runtime === "ccc" && env.CCC_BIN) || profile.bin) ?? runtime;
  const bin = given.replace(/^~(?=\/)/, () => homedir());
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

/** Which program does the work, and for which provider. */
export function chooseRoute(ask: Ask, profiles: Profiles, env: NodeJS.ProcessEnv): Route {
  const { flags } = ask;
  const provider = flags.provider === undefined ? undefined : profiles.providers.get(flags.provider);
  // A program named ccc must be treated as ccc, or it would send the caller's keys to its default provider.
  const impliedByBin = flags.runtime_bin && basename(flags.runtime_bin) === "ccc" ? "ccc" : undefined;
  const runtime = (flags.runtime ?? provider?.runtime ?? impliedByBin ?? profiles.defaultRuntime).toLowerCase();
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
  if (ask.settings && !(profile.supports_settings ?? !ADAPTER_NAMES.includes(runtime))) {
    refuse(`The runtime "${runtime}" takes no --settings.`, "Leave the flag out, or use --runtime claude.");
  }
  return {
    runtime,
    adapter: profile.adapter ?? (ADAPTER_NAMES.includes(runtime) ? runtime : "claude"),
    bin: findBin(runtime, profile, flags.runtime_bin, env),
    args: [...(profile.args ?? []), ...(provider?.extra_args ?? [])],
    provider: flags.provider ?? null,
    native_provider: nativeProvider,
    takes_providers: profile.supports_native_provider ?? false,
    profile_file: profiles.file,
    model: flags.model ?? null,
    effort: null,
  };
}
