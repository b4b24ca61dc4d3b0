// What two agents need beyond the protocol. Any other runs with its own defaults.
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClientContext } from "@agentclientprotocol/sdk";
import { attempt } from "../../process/attempt.ts";
import { homeFolder } from "../../process/environment.ts";
import type { Launch, LaunchPlan } from "../adapter.ts";
import { readUserSetup as readGeminiSetup } from "../gemini/config.ts";
import { projectNote } from "../opencode/adapter.ts";
import { readUserSetup as readOpencodeSetup, xdgFolder } from "../opencode/config.ts";
import { commandLineOf } from "../profile/profile-use.ts";
import { mayUse, mayUseBareShell } from "../tools.ts";
import { watchSchemaLines } from "./schema-line.ts";

interface AgentSetup extends Pick<LaunchPlan, "links" | "discard" | "secrets" | "warnings"> {
  env?: NodeJS.ProcessEnv;
  /** Where it keeps its sessions, which it must write under `--sandbox` too. */
  writable?: string[];
  /** A cancel during a model request wipes the whole turn, its prompt included, from the saved session. */
  forgetsCancelledTurn?: boolean;
  /** Called before the first prompt, or when the session has failed to open. */
  afterStart?(): void;
  /** The answer to a permission request waits for this. It never rejects. */
  beforeAnswer?(agent: ClientContext): Promise<unknown>;
}

export type Quirks = Pick<AgentSetup, "forgetsCancelledTurn" | "afterStart" | "beforeAnswer">;

/** Both agents write beside their settings, which a sandbox keeps read-only. There they get a folder of links. */
function linksTo(users: string, own: string, isWanted: (name: string) => boolean): Record<string, string> {
  const names = attempt(() => readdirSync(users))?.filter(isWanted) ?? [];
  return Object.fromEntries(names.map((name) => [join(own, name), join(users, name)]));
}

const LONGEST_REFRESH_MS = 5000;

/**
 * opencode hands our answer to an HTTP server of its own, which closes a connection after some idle seconds. An answer
 * sent at that moment is lost, and its tool call waits for ever. A request for an empty list uses the connection first.
 */
function refreshConnection(agent: ClientContext, cwd: string): Promise<unknown> {
  const listed = agent.request("session/list", { cwd, cursor: "0" }).catch(() => {});
  return Promise.race([listed, sleep(LONGEST_REFRESH_MS, undefined, { ref: false })]);
}

async function opencode(launch: Launch, env: NodeJS.ProcessEnv): Promise<AgentSetup> {
  const { request, homePath } = launch;
  const askIf = (isOn: boolean): string => (isOn ? "ask" : "deny");
  const [users, own] = [xdgFolder(env, "CONFIG"), join(homePath, "config")];
  return {
    env: {
      // By default it asks for nothing. A sub-agent's requests never reach the client, so one would wait for ever.
      OPENCODE_PERMISSION: JSON.stringify({
        bash: askIf(mayUseBareShell(request)),
        edit: askIf(mayUse(request, "edit")),
        webfetch: askIf(mayUse(request, "webfetch")),
        websearch: askIf(mayUse(request, "websearch")),
        external_directory: "ask",
        task: "deny",
      }),
      // To name a session, it would send the task to a second model, which `training_models` has not seen.
      OPENCODE_CONFIG_CONTENT: env.OPENCODE_CONFIG_CONTENT || JSON.stringify({ agent: { title: { disable: true } } }),
      // The user's cache holds code that they would later run outside the sandbox.
      ...(request.sandbox && { XDG_CONFIG_HOME: own, XDG_CACHE_HOME: join(homePath, "cache") }),
    },
    ...(request.sandbox && {
      links: {
        ...linksTo(dirname(users), own, (name) => name !== "opencode"),
        ...linksTo(users, join(own, "opencode"), (name) => name !== ".gitignore"),
      },
    }),
    discard: projectNote(request),
    afterStart: watchSchemaLines(launch),
    beforeAnswer: (agent) => refreshConnection(agent, launch.cwd),
    // It reads its settings by itself, so a fault in them is its to report.
    secrets: (await readOpencodeSetup(request, launch).catch(() => null))?.secrets,
    writable: [xdgFolder(env, "DATA"), xdgFolder(env, "STATE")],
  };
}

/** What gemini must be able to write. */
const GEMINI_STATE = /^(tmp|history|projects\.json.*|state\.json|installation_id)$/;

async function gemini(launch: Launch, env: NodeJS.ProcessEnv): Promise<AgentSetup> {
  const { request, homePath } = launch;
  // In a folder that it does not trust, as a new workspace is, it would skip the key in the user's own `.env`.
  const user = await readGeminiSetup(request, launch).catch(() => null);
  const isTrusted = request.route.args.includes("--skip-trust") || env.GEMINI_CLI_TRUST_WORKSPACE === "true";
  const untrusted = `gemini starts no MCP server in a folder that it does not trust. If it lacked those of --mcp-config, add "--skip-trust" to its profile's "args".`;
  const warnings = launch.mcpServers.length > 0 && !isTrusted ? [untrusted] : [];
  const setup = { env: user?.env, secrets: user?.secrets, warnings, forgetsCancelledTurn: true };
  if (!request.sandbox) return setup;
  const users = join(env.GEMINI_CLI_HOME || homeFolder(), ".gemini");
  // One for each folder, which is what a session keeps, so that no other job loses its links when this one ends.
  const home = join(homePath, `folder-${createHash("sha256").update(launch.cwd).digest("hex").slice(0, 16)}`);
  const links = linksTo(users, join(home, ".gemini"), (name) => !GEMINI_STATE.test(name));
  // When gemini refreshes a token, it replaces the link with a file that holds it.
  return { ...setup, env: { ...user?.env, GEMINI_CLI_HOME: home }, links, discard: Object.keys(links) };
}

/** The agent is told by its program, or by the package that `npx` starts. */
export async function setupOf(launch: Launch, env: NodeJS.ProcessEnv): Promise<AgentSetup> {
  const { route } = launch.request;
  const names = [route.bin, ...commandLineOf(route).launcher].map((word) => basename(word)).join(" ");
  if (names.includes("opencode")) return opencode(launch, env);
  return names.includes("gemini") ? gemini(launch, env) : {};
}
