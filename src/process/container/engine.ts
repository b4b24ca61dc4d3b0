// The user's own podman or docker. Only commands and options that both have are used.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { refuse } from "../../schema/errors.ts";
import { clipStart } from "../../schema/text.ts";
import { withHome } from "../environment.ts";
import { findProgram } from "../find-program.ts";
import { MARKER_VARIABLE } from "../marker.ts";

/** @variable CLAUDE_DELEGATE_CONTAINER_ENGINE The program that runs containers, such as `podman` or `docker`. */
export const ENGINE_VARIABLE = "CLAUDE_DELEGATE_CONTAINER_ENGINE";
const ENGINES = ["podman", "docker"];
const ANSWER_SECONDS = 60;
const REMOVALS = 20;
/** These choose the daemon or the storage that the engine's program works on. */
const LOCATION = /^(DOCKER_(HOST|CONTEXT|CONFIG)|CONTAINER_(HOST|CONNECTION)|CONTAINERS_(STORAGE_)?CONF)$/;

export interface Engine {
  /** Absolute. */
  program: string;
  env: NodeJS.ProcessEnv;
}

export function engineAt(program: string, env: NodeJS.ProcessEnv): Engine {
  // Without the job's tag: podman starts helpers that the user's other containers share, and we must not end those.
  return { program, env: { ...env, [MARKER_VARIABLE]: undefined } };
}

/** The engines to try, in order. Refuses where there is none. */
export function findEngines(env: NodeJS.ProcessEnv): Engine[] {
  const named = env[ENGINE_VARIABLE]?.trim();
  const programs = (named ? [withHome(named)] : ENGINES).flatMap((name) => findProgram(name, env) ?? []);
  if (programs.length > 0) return programs.map((program) => engineAt(program, env));
  if (named) refuse(`${ENGINE_VARIABLE} names ${named}, which was not found.`, "Install it, or unset the variable.");
  refuse(
    "A container needs podman or docker, and neither is on PATH.",
    `Install one of them, or give its path in ${ENGINE_VARIABLE}.`,
  );
}

export function locationOf({ env }: Engine): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && LOCATION.test(name) ? [[name, value]] : [])),
  );
}

/** The end of what an engine printed, as one line with no full stop. */
export function complaintIn(stderr: string): string {
  const lines = stderr.split("\n").filter((line) => line.trim() && !/^(Run|See) '.* --help'/.test(line));
  return clipStart(lines.slice(-2).join(" ").trim(), 400).replace(/\.$/, "");
}

/** `failure` is null where the command passed. Never rejects. */
export function askEngine(
  { program, env }: Engine,
  args: string[],
  seconds = ANSWER_SECONDS,
): Promise<{ stdout: string; failure: string | null }> {
  const options = { env, cwd: "/", timeout: seconds * 1000, killSignal: "SIGKILL", maxBuffer: 16 << 20 } as const;
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      const silent = error?.killed ? `no answer in ${seconds} seconds` : `it ended with ${error?.code}`;
      resolve({ stdout, failure: error && (complaintIn(stderr) || silent) });
    }).stdin?.end();
  });
}

/** Removes the containers that have this label. Returns why one may be left, or null once the engine lists none. */
export async function removeContainers(engine: Engine, label: string): Promise<string | null> {
  const remedy = `Look for it with ${engine.program} ps --all --filter label=${label}.`;
  let said: string | null = null;
  for (let round = 0; round < REMOVALS; round++) {
    const { stdout, failure } = await askEngine(engine, ["ps", "--all", "--quiet", `--filter=label=${label}`]);
    if (failure) return `A container may be left, and the engine could not be asked (${failure}). ${remedy}`;
    const ids = stdout.split("\n").filter((id) => /^[0-9a-f]+$/.test(id));
    if (ids.length === 0) return null;
    // This fails while the engine is removing the container by itself.
    said = (await askEngine(engine, ["rm", "--force", "--volumes", ...ids])).failure;
    if (said) await sleep(50 * (round + 1));
  }
  return `A container could not be removed${said ? ` (${said})` : ""}. ${remedy}`;
}
