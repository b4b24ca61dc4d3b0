import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { ClaudeSettings } from "../../schema/claude-settings.ts";
import { refuse } from "../../schema/errors.ts";
import { choicesOf, PERMISSIONS, type Request } from "../../schema/request.ts";
import type { Adapter, Launch, LaunchPlan } from "../adapter.ts";
import { foldersDown } from "../config/folders.ts";
import { UUID } from "../events/parse-line.ts";
import { byVariables, withReferences } from "../mcp/variables.ts";
import { mayUse, TOOLS_OF } from "../tools.ts";
import { eventReader } from "./events.ts";
import { guardProof } from "./guard-proof.ts";
import { ownModels } from "./own-models.ts";
import { checkProfileArgs } from "./profile-args.ts";
import { recordedCost } from "./recorded-cost.ts";
import { resultSchemaFor } from "./result-schema.ts";
import { inheritedDenyRules, otherInstructions, rulePath, userConfigDir } from "./settings-files.ts";
import { Messages, userLine } from "./steering.ts";
import { checkDestination, chooseTransport, login } from "./transport.ts";
import { isSwitchedOn } from "./user-route.ts";

/** Newer models keep their list of things to do with these. */
const TASK_LIST_TOOLS = ["TaskCreate", "TaskGet", "TaskList", "TaskUpdate"];
const SCRUB = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";
const GUARDED_TOOLS = "Bash|Write|Edit|MultiEdit|NotebookEdit";

const FIXED_ARGS = [
  ["-p", "--verbose", "--include-hook-events", "--strict-mcp-config"],
  // With JSON input the SessionStart hook answers before any prompt is sent.
  ["--input-format", "stream-json", "--output-format", "stream-json", "--replay-user-messages"],
  ["--setting-sources", "", "--permission-mode", "acceptEdits", "--permission-prompts", "none"],
].flat();

const FIXED_ENV = {
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
  // Else `@path` in a prompt sends that file to the model.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: "1",
};

/** Without its watchdog claude gives up on an overloaded Opus after three requests, in two seconds. */
const PATIENT_ENV = {
  CLAUDE_CODE_RETRY_WATCHDOG: "1",
  CLAUDE_CODE_RETRY_WATCHDOG_MAX_WAIT_MS: "180000",
  // These two keep what claude does without it. 0 would mean no limit.
  CLAUDE_CODE_RETRY_WATCHDOG_MAX_USAGE_LIMIT_WAIT_MS: "1",
  CLAUDE_CODE_MAX_RETRIES: "10",
};
const USERS_RETRIES = ["CLAUDE_CODE_RETRY_WATCHDOG", "CLAUDE_CODE_MAX_RETRIES"];

function option(name: string, value: string | number | null): string[] {
  if (value === null) return [];
  // Joined to its flag, a value that starts with a dash is still a value.
  return String(value).startsWith("-") ? [`${name}=${value}`] : [name, String(value)];
}

function toolArgs({ request, mcpServers }: Launch): string[] {
  // Read and Write stay off this list: naming them would lift their limit to the workspace.
  const approved = (["bash", "webfetch", "websearch", "skill"] as const)
    .filter((kind) => mayUse(request, kind))
    .flatMap((kind) => TOOLS_OF[kind].slice(0, 1));
  // A positive list: claude's own set grows with its version, its login and its server's switches.
  const usual = PERMISSIONS.filter((kind) => request.permissions[kind]).flatMap((kind) => TOOLS_OF[kind]);
  // Monitor leaves a task running in the background.
  const tools = request.tools ?? usual.filter((tool) => tool !== "Monitor");
  return [
    ...option("--allowedTools", [...approved, ...mcpServers.map(({ name }) => `mcp__${name}`)].join(",") || null),
    ...["--tools", [...tools, ...(tools.includes("TodoWrite") ? TASK_LIST_TOOLS : [])].join(",")],
    ...(mayUse(request, "skill") ? [] : ["--disable-slash-commands"]),
  ];
}

function sessionArgs({ session }: Request): string[] {
  if (session.resume_id !== null) return [...option("--resume", session.resume_id), "--system-prompt-snapshot", "off"];
  return ["--session-id", session.name && UUID.test(session.name) ? session.name : crypto.randomUUID()];
}

async function jobSettings(launch: Launch, settings: ClaudeSettings, proof: string[]): Promise<ClaudeSettings> {
  const { request, guard } = launch;
  const [command, ...args] = guard.command;
  const hello = { type: "command", command: proof[0], args: proof.slice(1) };
  const judge = { type: "command", command, args: [...args, guard.policyPath], timeout: 60, onFailure: "block" };
  const permit = { type: "command", command, args: [...args, "--permit", guard.policyPath], timeout: 60 };
  const namesPaths = choicesOf(request).writePaths !== undefined;
  const reads = [...request.read, ...request.read_optional]
    .filter((path) => isAbsolute(path))
    // What names no file may be a glob.
    .map((path) => (existsSync(path) ? rulePath(path) : `/${path}`));
  const writes = request.execution_policy.extra_write_roots.map(rulePath);
  return {
    ...settings,
    permissions: {
      ...settings.permissions,
      allow: [
        ...(settings.permissions?.allow ?? []),
        ...reads.flatMap((path) => [`Read(${path})`, `Read(${path}/**)`]),
        ...writes.flatMap((path) => [`Read(${path}/**)`, `Edit(${path}/**)`]),
      ],
      deny: [
        ...(settings.permissions?.deny ?? []),
        // Nobody can be asked, and the guard must not answer for them.
        ...(settings.permissions?.ask ?? []),
        ...(await inheritedDenyRules(request.source, launch.root, launch.env)),
      ],
    },
    hooks: {
      ...settings.hooks,
      SessionStart: [{ hooks: [hello] }, ...(settings.hooks?.SessionStart ?? [])],
      PreToolUse: [{ matcher: GUARDED_TOOLS, hooks: [judge] }, ...(settings.hooks?.PreToolUse ?? [])],
      // Neither an allow rule nor a PreToolUse hook opens a path that claude protects.
      PermissionRequest: [
        ...(namesPaths ? [{ matcher: GUARDED_TOOLS, hooks: [permit] }] : []),
        ...(settings.hooks?.PermissionRequest ?? []),
      ],
    },
  };
}

async function plan(launch: Launch): Promise<LaunchPlan> {
  const { request } = launch;
  const { route, execution_policy: policy } = request;
  const transport = await chooseTransport(request, launch);
  const schema = resultSchemaFor(request.completion_contract.schema);
  const settingsPath = join(launch.jobPath, "claude_settings.json");
  const systemPromptPath = join(launch.jobPath, "system_prompt.txt");
  const systemPrompt = [...otherInstructions(launch), request.system_prompt].filter(Boolean).join("\n\n");
  const mcp = byVariables(launch);
  const mcpPath = join(launch.jobPath, "claude_mcp.json");
  const hasServers = mcp.servers.length > 0;
  const messages = new Messages();
  const { hook, ...proof } = guardProof(launch, transport.settings);
  const home = transport.needsOwnHome ? launch.homePath : userConfigDir(transport.env);
  return {
    args: [
      ...option("--provider", route.native_provider),
      ...(route.takes_providers ? ["--safe"] : []),
      ...FIXED_ARGS,
      ...["--settings", settingsPath, "--json-schema", JSON.stringify(schema.sent)],
      ...sessionArgs(request),
      ...option("--mcp-config", hasServers ? mcpPath : null),
      ...toolArgs(launch),
      // Without the project's settings claude reads no CLAUDE.md, except in folders that are added by name.
      ...foldersDown(launch.root, launch.cwd).flatMap((folder) => ["--add-dir", folder]),
      ...option("--model", route.model),
      ...option("--effort", route.effort),
      ...option("--max-turns", policy.max_turns),
      ...option("--max-budget-usd", policy.max_budget_usd),
      ...option("--append-system-prompt-file", systemPrompt ? systemPromptPath : null),
    ],
    env: {
      ...(!USERS_RETRIES.some((name) => transport.env[name] ?? transport.settings.env?.[name]) && PATIENT_ENV),
      ...transport.env,
      ...FIXED_ENV,
      ...mcp.env,
      // Else claude tells the model the status and latest commits of any repository that the workspace lies in.
      ...(policy.only_paths !== null && { CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: "1" }),
      ...(transport.needsOwnHome && { CLAUDE_CONFIG_DIR: home }),
    },
    ...proof,
    files: {
      ...proof.files,
      ...mcp.files,
      ...(hasServers && { [mcpPath]: JSON.stringify({ mcpServers: withReferences(mcp) }, null, 2) }),
      [settingsPath]: `${JSON.stringify(await jobSettings(launch, transport.settings, hook), null, 2)}\n`,
      ...(systemPrompt && { [systemPromptPath]: systemPrompt }),
    },
    secrets: transport.user.secrets,
    warnings: await checkDestination(request, transport),
    // Not the whole of the user's folder: its settings hold hooks, which would run outside the sandbox later.
    writable: transport.needsOwnHome
      ? { folders: [home], files: [] }
      : {
          folders: ["projects", "session-env", "shell-snapshots"].map((name) => join(home, name)),
          files: [join(home, ".credentials.json")],
        },
    withRecordedCost: recordedCost(home, request.session.resume_id),
    stdin: userLine(launch.prompt),
    converse: messages.converse,
    // claude answers this only after its SessionStart hooks have.
    probe: `${JSON.stringify({ type: "control_request", request_id: "guard", request: { subtype: "initialize" } })}\n`,
    ...eventReader(launch, schema.unwrap, messages),
  };
}

export const claude: Adapter = {
  async check(request, given): Promise<void> {
    if (choicesOf(request).settings?.values.disableAllHooks) {
      refuse("--settings has disableAllHooks, which would switch the guard off.", "Remove that key.");
    }
    checkProfileArgs(request.route);
    const transport = await chooseTransport(request, given);
    await checkDestination(request, transport);
    if (request.execution_policy.allow_edits && isSwitchedOn(transport.settings.env?.[SCRUB] ?? transport.env[SCRUB])) {
      refuse(
        `${SCRUB} is set, under which claude denies every edit of a job and leaves empty files in its workspace.`,
        `Unset it for this call, or pass --settings '{"env":{"${SCRUB}":"0"}}'. The worker's shell can then read its key.`,
      );
    }
    await inheritedDenyRules(request.source, request.source.root, given.env);
  },
  ownModels,
  plan,
  login,
};
