/** @variable CLAUDE_DELEGATE_WORKER Is set for a worker that may not start jobs of its own. */
export const WORKER_VARIABLE = "CLAUDE_DELEGATE_WORKER";

/** What a Claude Code or Codex host leaves in its children's environment about its own session. */
const HOST_SESSION =
  /^(CLAUDECODE|AI_AGENT|CODEX_THREAD_ID|CLAUDE_(PID|EFFORT|PROJECT_DIR|PLUGIN_\w+)|CLAUDE_CODE_(SESSION_\w+|CHILD_\w+|ENTRYPOINT|EXECPATH|MESSAGING_\w+|SSE_PORT|STARTER_\w+|PERSONS_\w+|SKIP_PROMPT_HISTORY))$/;

/** What says where model requests go, with which credential, and for which model. */
const TRANSPORT =
  /^(ANTHROPIC_\w+|OPENAI_\w+|GOOGLE_(GEMINI|VERTEX)_BASE_URL|GOOGLE_GENAI_USE_\w+|GOOGLE_APPLICATION_CREDENTIALS|GEMINI_(MODEL|CLI_CUSTOM_HEADERS)|OPENCODE_(AUTH|CONFIG)_CONTENT|CLAUDE_CODE_(OAUTH_\w+|API_KEY_FILE_DESCRIPTOR|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+|GATEWAY\w*)|SKIP_\w+_AUTH|SUBAGENT_MODEL\w*))$/;

export function isTransportVariable(name: string): boolean {
  return TRANSPORT.test(name);
}

export function omitVariables<Value>(
  env: Record<string, Value>,
  omit: (name: string) => boolean,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !omit(name)));
}

export function withoutHostSession(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return omitVariables(env, (name) => HOST_SESSION.test(name));
}

/** For a job that goes to another vendor: a worker's `env` would show it every key and token that it inherits. */
export function withoutCallerCredentials(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return omitVariables(
    env,
    (name) => isTransportVariable(name) || /(APIKEY|_KEY|_TOKEN|_SECRET|_PASSWORD|_PAT)$/.test(name),
  );
}
