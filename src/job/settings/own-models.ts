// The models that a runtime would pick by itself, from the user's own set-up. Nothing here is passed on to it.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseJson } from "jsonc-parser";
import * as z from "zod/mini";
import { loadAdapter } from "../../runtime/adapters.ts";
import { providerEnvOf } from "../../runtime/profiles.ts";
import type { Request } from "../../schema/request.ts";

type Env = Record<string, string | number | boolean | undefined>;
/** `own` counts where the job names no model; `always`, whatever it names. */
type Found = { own: unknown[]; always?: unknown[] };

/** claude resolves its aliases through these, and sends side requests to some of them. */
const CLAUDE_SIDE_MODEL = /^(ANTHROPIC_\w+_MODEL|CLAUDE_CODE_SUBAGENT_MODEL)$/;
const Table = z.record(z.string(), z.unknown());

/** The value at a path of another program's settings, whose faults are that program's to report. */
function at(value: unknown, ...path: unknown[]): unknown {
  return path.reduce(
    (inner, key) => (Array.isArray(inner) ? inner[Number(key)] : Table.safeParse(inner).data?.[String(key)]),
    value,
  );
}

function readOr(path: string): unknown {
  try {
    return parseJson(new TextDecoder().decode(readFileSync(path)));
  } catch {
    return undefined;
  }
}

function folder(env: Env, variable: string, inHome: string): string {
  return String(env[variable] || join(homedir(), inHome));
}

function modelsInArguments(args: unknown): string[] {
  const words = z.array(z.string()).safeParse(args).data ?? [];
  return words.flatMap((word, index) =>
    /^(-m|--(fallback-)?model)$/.test(words[index - 1] ?? "")
      ? [word]
      : (/^(?:--(?:fallback-)?)?model=["']?([^"']+)/.exec(word)?.slice(1) ?? []),
  );
}

function ofClaude({ route, asked }: Request, env: Env, providerEnv: Env): Found {
  // With a provider, the caller's own variables and settings name no model.
  const settings = route.provider === null ? asked.settings?.values : undefined;
  const viaCcc =
    route.native_provider !== null || (route.takes_providers && !route.provider && !env.ANTHROPIC_BASE_URL);
  const ccc = viaCcc ? readOr(join(folder(env, "XDG_CONFIG_HOME", ".config"), "ccc/config.json")) : undefined;
  const cccProvider = at(ccc, "providers", route.native_provider ?? at(ccc, "default_provider"));
  const variables = {
    ...(route.provider === null && !viaCcc ? { ...env, ...settings?.env } : providerEnv),
    ...Table.safeParse(at(cccProvider, "env")).data,
  };
  return {
    own: [variables.ANTHROPIC_MODEL, settings?.model, settings?.fallbackModel].flat(),
    always: [
      ...Object.entries(variables).flatMap(([name, model]) => (CLAUDE_SIDE_MODEL.test(name) ? [model] : [])),
      ...modelsInArguments(at(cccProvider, "args")),
    ],
  };
}

async function find(request: Request, env: NodeJS.ProcessEnv, providerEnv: Record<string, string>): Promise<Found> {
  const { adapter, model } = request.route;
  if (adapter === "claude") return ofClaude(request, env, providerEnv);
  return { own: model === null ? [await (await loadAdapter(adapter)).ownModel?.(request, { env, providerEnv })] : [] };
}

/** Every model to which this job's runtime may send, as far as that can be known before it starts. */
export async function modelsOf(request: Request, env: NodeJS.ProcessEnv): Promise<string[]> {
  const { route } = request;
  const { own, always = [] } = await find(
    request,
    env,
    await providerEnvOf(route, env, { keepUnset: request.asked.flags.queue }),
  );
  const models = [...(route.model === null ? own : [route.model]), ...modelsInArguments(route.args), ...always];
  return models.filter((model) => typeof model === "string");
}
