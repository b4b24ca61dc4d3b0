import { providerEnvOf } from "../../runtime/profiles.ts";
import type { Request } from "../../schema/request.ts";

/** claude resolves its aliases through these, and sends side requests to some of them. */
const CLAUDE_SIDE_MODEL = /^(ANTHROPIC_\w+_MODEL|CLAUDE_CODE_SUBAGENT_MODEL)$/;

function modelsInArguments(args: string[]): string[] {
  return args.flatMap((arg, at) =>
    /^(-m|--(fallback-)?model)$/.test(args[at - 1] ?? "")
      ? [arg]
      : (/^(?:--(?:fallback-)?)?model=["']?([^"']+)/.exec(arg)?.slice(1) ?? []),
  );
}

async function claudeModels({ route, asked }: Request, env: NodeJS.ProcessEnv): Promise<unknown[]> {
  const settings = asked.settings?.values;
  // With a provider, the caller's own variables and settings name no model.
  const variables = route.provider === null ? { ...env, ...settings?.env } : await providerEnvOf(route, env);
  const side = Object.entries(variables).flatMap(([name, model]) => (CLAUDE_SIDE_MODEL.test(name) ? [model] : []));
  if (route.model !== null) return side;
  return [
    variables.ANTHROPIC_MODEL,
    ...(route.provider === null ? [settings?.model, settings?.fallbackModel].flat() : []),
    ...side,
  ];
}

/** Every model to which this job's runtime may send, as far as that can be known before it starts. */
export async function modelsOf(request: Request, env: NodeJS.ProcessEnv): Promise<string[]> {
  const { route } = request;
  const own = route.adapter === "claude" ? await claudeModels(request, env) : [];
  return [route.model, ...modelsInArguments(route.args), ...own].filter((model) => typeof model === "string");
}
