// The models that a runtime would pick by itself, from the user's own set-up. Nothing here is passed on to it.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseJson } from "jsonc-parser";
import * as z from "zod/mini";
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

function readOr(path: string, parse: (text: string) => unknown = parseJson): unknown {
  try {
    return parse(new TextDecoder().decode(readFileSync(path)));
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

async function ofCodex(env: Env): Promise<Found> {
  const config = readOr(join(folder(env, "CODEX_HOME", ".codex"), "config.toml"), (await import("smol-toml")).parse);
  return { own: [at(config, "profiles", at(config, "profile"), "model") ?? at(config, "model")] };
}

function ofGemini(env: Env): Found {
  const settings = readOr(join(folder(env, "GEMINI_CLI_HOME", ""), ".gemini/settings.json"));
  return { own: [env.GEMINI_MODEL || at(settings, "model", "name")] };
}

function ofOpencode(env: Env): Found {
  const home = join(folder(env, "XDG_CONFIG_HOME", ".config"), "opencode");
  const files = [
    ...["config.json", "opencode.json", "opencode.jsonc"].map((name) => join(home, name)),
    String(env.OPENCODE_CONFIG ?? ""),
  ];
  const layers = [...files.map((path) => readOr(path)), parseJson(String(env.OPENCODE_CONFIG_CONTENT ?? ""))];
  const configured = z.string().safeParse(layers.map((layer) => at(layer, "model")).findLast(Boolean)).data;
  if (configured) return { own: [configured.replace(/\{env:(\w+)\}/g, (_, name: string) => String(env[name] ?? ""))] };
  // With none configured, it takes the one that was last picked by hand.
  const last = at(readOr(join(folder(env, "XDG_STATE_HOME", ".local/state"), "opencode/model.json")), "recent", 0);
  return { own: last ? [`${at(last, "providerID")}/${at(last, "modelID")}`] : [] };
}

async function find(request: Request, env: Env, providerEnv: Env): Promise<Found> {
  const { adapter, model } = request.route;
  if (adapter === "claude") return ofClaude(request, env, providerEnv);
  if (model !== null) return { own: [] };
  const all = { ...env, ...providerEnv };
  if (adapter === "codex") return ofCodex(all);
  return adapter === "gemini" ? ofGemini(all) : ofOpencode(all);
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
