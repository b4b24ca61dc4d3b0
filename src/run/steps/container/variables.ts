// Which of the caller's variables get into a container. All others stay outside.
import { omitVariables, withoutHostSession } from "../../../runtime/profile/worker-env.ts";

/**
 * @variable CLAUDE_DELEGATE_CONTAINER_ENV The names of more variables to pass into a container, with commas between
 * them, for the set-up, the worker and the checks.
 */
export const PASSED_VARIABLE = "CLAUDE_DELEGATE_CONTAINER_ENV";

/** Where the user's own settings are. An adapter reads them; they go in only where they name something mounted. */
const LOCATION = /^(HOME|XDG_\w+_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|OPENCODE_CONFIG(_DIR)?)$/;

/** What says where an agent's requests go, and with which credential. */
const OF_ADAPTER: Record<string, RegExp> = {
  claude: /^((ANTHROPIC|CLAUDE_CODE|CCC)_\w+|API_TIMEOUT_MS)$/,
  codex: /^(OPENAI|CODEX)_/,
  gemini: /^(GEMINI_|GOOGLE_(API_KEY|GENAI_|GEMINI_|VERTEX_|CLOUD_))/,
};
const OF_ANY_AGENT = /^(ANTHROPIC|OPENAI|OPENROUTER|OPENCODE|GEMINI|GOOGLE_(GEMINI|GENERATIVE_AI))_/;
const PROXY = /^(https?|all|no)_proxy$/i;

export function isLocation(name: string): boolean {
  return LOCATION.test(name);
}

export function namedVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const names = env[PASSED_VARIABLE]?.split(/[\s,]+/) ?? [];
  return omitVariables(env, (name) => !names.includes(name));
}

/** What the worker gets beside what every command does. */
export function agentVariables(adapter: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const patterns = [OF_ADAPTER[adapter] ?? OF_ANY_AGENT, LOCATION, PROXY];
  if (adapter === "claude" && env.CLAUDE_CODE_USE_BEDROCK) patterns.push(/^AWS_/);
  return omitVariables(withoutHostSession(env), (name) => !patterns.some((pattern) => pattern.test(name)));
}
