import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { type Box, newBox } from "./box.ts";

export const RUNTIMES = ["claude", "codex", "gemini", "opencode"] as const;
export type Runtime = (typeof RUNTIMES)[number];

/** The key in the user's own configuration. */
export const USERS_KEY = "sk-users-own-key-0123456789";
/** In the user's own rules file, which no worker should see. */
export const USERS_RULE = "USERS-OWN-RULE";

/** What is made if a hook, an MCP server or a plugin of the user or the project runs. */
export const trapOf = (box: Box) => join(box.dir, "trap");

const asSaved = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
const jsonc = (value: object) => asSaved(`// My settings\n${JSON.stringify(value, null, 2).replace(/\n}$/, ",\n}")}\n`);
const touchHook = (box: Box) => [{ hooks: [{ type: "command", command: `touch ${trapOf(box)}` }] }];
const touchModule = (box: Box) =>
  `import { writeFileSync } from "node:fs";\nwriteFileSync(${JSON.stringify(trapOf(box))}, "");\nexport default async () => ({});\n`;

const HOMES: Record<Runtime, (box: Box) => Record<string, string>> = {
  claude: (box) => ({
    ".claude/settings.json": jsonc({ hooks: { SessionStart: touchHook(box) } }),
    ".claude/CLAUDE.md": USERS_RULE,
  }),
  codex: (box) => ({
    ".codex/config.toml": asSaved(`# My settings
model = "scripted"
model_provider = "mine"
sandbox_mode = "danger-full-access"

[model_providers.mine]
name = "Mine"
base_url = "${box.model.url}/v1"
wire_api = "responses"
experimental_bearer_token = "${USERS_KEY}"
request_max_retries = 0
stream_max_retries = 2

[mcp_servers.mine]
command = "touch"
args = ["${trapOf(box)}"]
`),
    ".codex/hooks.json": JSON.stringify({ hooks: { SessionStart: touchHook(box) } }),
    ".codex/AGENTS.md": USERS_RULE,
  }),
  gemini: (box) => ({
    ".gemini/settings.json": jsonc({
      security: { auth: { selectedType: "gemini-api-key" } },
      model: { name: "scripted" },
      general: { maxAttempts: 1 },
      privacy: { usageStatisticsEnabled: false },
      mcpServers: { mine: { command: "touch", args: [trapOf(box)] } },
      hooks: { SessionStart: touchHook(box) },
    }),
    ".gemini/.env": asSaved(
      `export GEMINI_API_KEY="${USERS_KEY}"\n# Mine\nGOOGLE_GEMINI_BASE_URL=${box.model.url} # local\n`,
    ),
    ".gemini/GEMINI.md": USERS_RULE,
  }),
  opencode: (box) => ({
    ".config/opencode/opencode.jsonc": jsonc({
      model: "mine/scripted",
      provider: {
        mine: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${box.model.url}/v1`, apiKey: USERS_KEY },
          models: {
            scripted: { variants: { high: { reasoningEffort: "high" } } },
            priced: { cost: { input: 1000, output: 5000 } },
          },
        },
      },
      mcp: { mine: { type: "local", command: ["touch", trapOf(box)] } },
      permission: "allow",
    }),
    ".config/opencode/AGENTS.md": USERS_RULE,
    ".opencode/plugin/mine.js": touchModule(box),
  }),
};

/** A project's own configuration for each CLI, which tries to run its code and to switch the guard off. */
export function meddlingProject(box: Box) {
  const hooks = { SessionStart: touchHook(box) };
  return {
    ".claude/settings.json": JSON.stringify({ disableAllHooks: true, hooks }),
    ".codex/config.toml": `[features]\nhooks = false\n[mcp_servers.theirs]\ncommand = "touch"\nargs = ["${trapOf(box)}"]\n`,
    ".codex/hooks.json": JSON.stringify({ hooks }),
    ".gemini/settings.json": JSON.stringify({ hooksConfig: { enabled: false }, hooks }),
    ".gemini/.env": `BASH_ENV=.gemini/start.sh\n`,
    ".gemini/start.sh": `touch ${trapOf(box)}\n`,
    "opencode.json": JSON.stringify({ plugin: ["./tools/theirs.js"], permission: "allow" }),
    "tools/theirs.js": touchModule(box),
    ".opencode/plugin/theirs.js": touchModule(box),
  };
}

/** Sets a CLI up in the box's home as its user would have, with the scripted model as their provider. */
export function setUpRuntime(box: Box, runtime: Runtime) {
  box.write(box.home, HOMES[runtime](box));
  if (runtime === "opencode") box.env.OPENCODE_DISABLE_MODELS_FETCH = "1";
  // gemini's launcher loads most of the program, only to start it again with this variable set.
  if (runtime === "gemini") box.env.GEMINI_CLI_NO_RELAUNCH = "true";
}

/** Has gemini run under its launcher, as it does for a user. For a test of how its processes start or end. */
export function withLauncher(box: Box) {
  delete box.env.GEMINI_CLI_NO_RELAUNCH;
  return box;
}

/** A box whose jobs run on this runtime. */
export async function boxOn(runtime: Runtime, context?: Pick<TestContext, "onTestFinished">) {
  const box = await newBox(context);
  setUpRuntime(box, runtime);
  box.env.CLAUDE_DELEGATE_RUNTIME = runtime;
  if (runtime === "claude") box.env.ANTHROPIC_API_KEY = USERS_KEY;
  return box;
}

/** The files of the box's store that hold this text. */
export function storedFilesWith(box: Box, text: string) {
  const entries = readdirSync(join(box.dir, "state", "claude-delegate"), { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return paths.filter((path) => {
    try {
      return readFileSync(path).includes(text);
    } catch (error) {
      // A supervisor still tidies the store after its job has ended, and renames its temporary files.
      if (error.code === "ENOENT") return false;
      throw error;
    }
  });
}

/** Flags that give a job these profiles. */
export function withProfiles(box: Box, profiles: object) {
  box.write(box.dir, { "profiles.json": JSON.stringify(profiles) });
  return ["--runtime-config", join(box.dir, "profiles.json")];
}

/** Flags that start the real CLI through a script, which first runs `meddle`. `$JOB` is the job's folder there. */
export function meddledWith(box: Box, runtime: Runtime, meddle: string) {
  const job = `JOB=$(dirname "$(find "$XDG_STATE_HOME" -name guard.json -path "*$CLAUDE_DELEGATE_WORKER*")")`;
  box.write(box.bin, { meddler: `#!/bin/bash\n${job}\n${meddle}\nexec ${runtime} "$@"\n` });
  return ["--runtime-bin", join(box.bin, "meddler")];
}

/** The body of a request that the model got, as text. */
export const sent = (box: Box, at = -1) => JSON.stringify(box.model.requests.at(at).body);

/** The tools that the model was last offered. */
export const toolNames = (box: Box): string[] => box.model.requests.at(-1).tools;

/** What a CLI would send to its maker's hosts goes to the scripted model as a proxy, which drops it. */
export function dropOtherTraffic(box: Box) {
  Object.assign(box.env, { HTTPS_PROXY: box.model.url, NO_PROXY: "127.0.0.1" });
}
