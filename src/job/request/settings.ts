import { resolve } from "node:path";
import { secretsIn } from "../../process/redact.ts";
import { checkShape } from "../../schema/check-shape.ts";
import { ClaudeSettings } from "../../schema/claude-settings.ts";
import { refuse } from "../../schema/errors.ts";
import { LIMITS } from "../../schema/limits.ts";
import type { Secrets, StoredSettings } from "../../schema/request.ts";
import { checkSize, parseUserJson, readUserJson } from "../../schema/user-input.ts";

/** By name alone too: a credential that is too short to be redacted from a log is still kept out of files. */
function isSecret(name: string, value: string): boolean {
  return (
    value !== "" && (/(_KEY|_TOKEN|_SECRET|_PASSWORD|_HEADERS)$/.test(name) || secretsIn({ [name]: value }).length > 0)
  );
}

/** Named so that it goes, with the helper, where a provider is chosen. */
const HELPER_VARIABLE = "ANTHROPIC_HELPER_KEY";
const ECHOED_KEY = /^\s*(?:echo(?: -n)?|printf(?: ['"]?%s['"]?)?) +(['"]?)(\w[\w.+/=:-]*)\1\s*$/;

/** `--settings`, split into what may be stored and the secrets of its `env` and its key helper. */
export async function readSettings(given: string): Promise<{ settings: StoredSettings; secrets: Secrets }> {
  const file = given.trimStart().startsWith("{") ? null : resolve(given);
  checkSize(Buffer.byteLength(given), "--settings", LIMITS.settings);
  const json = file ? await readUserJson(file, "--settings", LIMITS.settings) : parseUserJson(given, "--settings");
  const values = checkShape(ClaudeSettings, json, file ? `--settings ${file}` : "--settings");
  const secrets: Secrets = {};
  // A worker gets no MCP servers, and their entries hold tokens.
  delete values.mcpServers;
  const echoed = ECHOED_KEY.exec(values.apiKeyHelper ?? "")?.[2];
  if (echoed) {
    secrets[HELPER_VARIABLE] = echoed;
    values.apiKeyHelper = `echo "$${HELPER_VARIABLE}"`;
  }
  for (const [name, value] of Object.entries(values.env ?? {})) {
    if (!isSecret(name, String(value))) continue;
    secrets[name] = String(value);
    delete values.env?.[name];
  }
  return { settings: { file, values, secret_env: Object.keys(secrets) }, secrets };
}

/** The secrets of stored settings: those still in memory, else their file's, else the variables of the same name. */
export async function recoverSecrets(
  settings: StoredSettings | null,
  inMemory: Secrets,
  env: NodeJS.ProcessEnv,
): Promise<Secrets> {
  const names = settings?.secret_env ?? [];
  const isWhole = names.every((name) => name in inMemory);
  const known = !isWhole && settings?.file ? (await readSettings(settings.file)).secrets : inMemory;
  const lookUp = (name: string): string =>
    known[name] ??
    env[name] ??
    refuse(
      `The job's --settings set ${name}, and secrets are never stored.`,
      "Pass --settings again, or export that variable.",
    );
  return Object.fromEntries(names.map((name) => [name, lookUp(name)]));
}
