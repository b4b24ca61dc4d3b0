import type { Profiles } from "../runtime/profile/profiles.ts";
import { refuse } from "../schema/errors.ts";

/** For a batch and the daemon, which always need a limit. Jobs that are submitted one by one have no limit by default. */
export const DEFAULT_MAX_PARALLEL = 4;

/**
 * The machine's `max_parallel`: its variable, else the user's profile file. Null where neither sets it.
 * @variable CLAUDE_DELEGATE_MAX_PARALLEL How many jobs run at once. It beats `max_parallel` of your profile file.
 */
export function maxParallel(profiles: Profiles, env: NodeJS.ProcessEnv): number | null {
  const given = env.CLAUDE_DELEGATE_MAX_PARALLEL?.trim();
  if (!given) return profiles.maxParallel;
  if (!/^[1-9]\d{0,5}$/.test(given))
    refuse(`CLAUDE_DELEGATE_MAX_PARALLEL is "${given}".`, "Set it to a whole number from 1, or unset it.");
  return Number(given);
}
