import { checkLaunch } from "../../request/daemon-environment.ts";
import { withVariables } from "../../request/inherit.ts";
import { maxParallel } from "../../request/max-parallel.ts";
import { readAsk } from "../../request/read-ask.ts";
import { resolveRequest } from "../../request/resolve.ts";
import { TEAM_FILE } from "../../request/settings/files.ts";
import { loadSettings, type Settings } from "../../request/settings/load.ts";
import { loadProfiles, type Profiles } from "../../runtime/profile/profiles.ts";
import type { JobOptions } from "../../schema/job-options.ts";
import type { Request } from "../../schema/request.ts";
import { type Check, type DoctorInput, type Finding, findingOf, fine, problem, warning } from "./finding.ts";

/** The request of a job with these flags, or the refusal that it would meet. Creates and starts nothing. */
export async function trialRequest(
  flags: JobOptions,
  env: NodeJS.ProcessEnv,
  { launches = true } = {},
): Promise<Request> {
  const { ask, secrets } = await readAsk({ ...flags, prompt: "A trial." });
  const request = await resolveRequest(withVariables(ask, env), env);
  if (launches) await checkLaunch(request, secrets, env);
  return request;
}

/**
 * A name in the team's file is looked up only by the job that needs it, so a typo can go unnoticed for months.
 * `default_worker` is checked by the trial job, like any other job.
 */
function unknownNames({ team, workers, roles }: Settings, profiles: Profiles | null): Finding[] {
  const known = {
    runtime: [...(profiles?.runtimes.keys() ?? [])],
    worker: [...workers.keys()],
    role: [...roles.keys()],
    level: [...new Set([...workers.values()].flatMap((worker) => [...worker.levels.keys()]))],
  };
  const findings: Finding[] = [];
  const check = (key: string, name: string | undefined, kind: keyof typeof known): void => {
    if (name === undefined || known[kind].includes(name)) return;
    const message = `${TEAM_FILE}: ${key} names "${name}", which is no ${kind}, so a job that needs it is refused.`;
    findings.push(warning("settings", message, `Choose from ${known[kind].join(", ")}.`));
  };
  for (const [name, { enabled, adapter }] of team.workers)
    if (enabled && profiles) check(`workers.${name}.adapter`, adapter, "runtime");
  for (const [name, role] of team.roles) {
    check(`roles.${name}.level`, role.level, "level");
    check(`roles.${name}.preferred_worker`, role.preferred_worker, "worker");
    for (const one of role.compare_workers ?? []) check(`roles.${name}.compare_workers`, one, "worker");
  }
  for (const [name, tier] of team.tiers)
    for (const kind of ["role", "worker", "level"] as const) check(`tiers.${name}.${kind}`, tier[kind], kind);
  return findings;
}

export function profilesOf(options: JobOptions, env: NodeJS.ProcessEnv): Promise<Profiles> {
  return loadProfiles(options.runtime_config ?? (env.CLAUDE_DELEGATE_RUNTIME_CONFIG || undefined));
}

async function checkProvider(provider: string, values: string[], input: DoctorInput): Promise<Finding> {
  const { options, env, source } = input;
  const name = `provider:${provider}`;
  const used = new Set(values.flatMap((value) => value.match(/(?<=\$\{)\w+(?=\})/g) ?? []));
  const unset = [...used].filter((variable) => !env[variable]).join(", ");
  if (unset) {
    const message = `The provider "${provider}" needs what is not set: ${unset}.`;
    return problem(name, message, `Export ${unset}, or take the provider out of the profile file.`);
  }
  try {
    if (source) await trialRequest({ cwd: options.cwd, runtime_config: options.runtime_config, provider }, env);
    return fine(name, `The provider "${provider}" has all that it needs.`);
  } catch (error) {
    return findingOf(name, error);
  }
}

/**
 * @finding profiles Your profile file.
 * @finding provider:NAME That provider's variables, credential and runtime.
 */
export const checkProfiles: Check = async (input) => {
  const profiles = input.profiles ?? (await profilesOf(input.options, input.env));
  const limit = maxParallel(profiles, input.env) ?? "not set";
  const findings = [fine("profiles", `${profiles.file ?? "Only the built-in ones"}; max_parallel is ${limit}.`)];
  for (const [name, profile] of profiles.providers)
    findings.push(await checkProvider(name, Object.values(profile.process_env ?? {}), input));
  return findings;
};

/**
 * @finding settings The project's two files, and any worker, level, role or runtime that they name and that does not
 * exist.
 */
export const checkSettings: Check = async ({ source, env, profiles }) => {
  if (!source) return [];
  const settings = await loadSettings(source, env);
  const remedy = "Edit that file; --config shows what counts.";
  const findings = [
    ...settings.warnings.map((message) => warning("settings", message, remedy)),
    ...unknownNames(settings, profiles),
  ];
  return findings.length > 0 ? findings : [fine("settings", "The project's settings, if any, are valid.")];
};
