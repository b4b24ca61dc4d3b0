import { once } from "node:events";
import type { Readable } from "node:stream";
import { tempFolder, withHome } from "../../process/environment.ts";
import { findProgram } from "../../process/find-program.ts";
import { startTree } from "../../process/tree.ts";
import { ADAPTER_NAMES, loadAdapter } from "../../runtime/adapters.ts";
import { type RuntimeProfile, speaksAcp } from "../../runtime/profile/profiles.ts";
import { programOf } from "../../runtime/profile/route.ts";
import { withoutHostSession } from "../../runtime/profile/worker-env.ts";
import { within } from "../../schedule/wait.ts";
import { messageOf } from "../../schema/errors.ts";
import { choicesOf, type Request, type Route } from "../../schema/request.ts";
import { trialRequest } from "./configuration.ts";
import { type Check, compareVersions, type Finding, findingOf, fine, note, problem, warning } from "./finding.ts";

const ANSWER_SECONDS = 30;
const KEPT_CHARACTERS = 16_384;

async function startOf(stream: Readable): Promise<string> {
  let text = "";
  for await (const chunk of stream) if (text.length < KEPT_CHARACTERS) text += chunk;
  return text;
}

/**
 * Null where it did not end in time. It runs outside the project, whose settings must not count, and leaves no process.
 * Never show `output`: a login check prints part of a key.
 */
async function askProgram(command: string, args: string[], env: NodeJS.ProcessEnv) {
  const tree = await startTree({ command, args, cwd: tempFolder(), env: withoutHostSession(env), marker: "doctor" });
  tree.stdin.end();
  const printed = Promise.all([startOf(tree.stdout), startOf(tree.stderr)]);
  const exit = await within({ seconds: ANSWER_SECONDS }, (signal) =>
    Promise.race([tree.exited, once(signal, "abort").then(() => null)]),
  );
  await tree.end();
  const output = (await printed).join("\n");
  return exit && { code: exit.code, output };
}

interface Runtime {
  name: string;
  profile: RuntimeProfile;
  bin: string;
  /** The request of a job given no more flags than the doctor was, if it would run on this runtime. */
  request: Request | null;
  env: NodeJS.ProcessEnv;
}

async function checkVersion({ name: runtime, profile, bin, request, env }: Runtime): Promise<Finding> {
  const name = `runtime:${runtime}`;
  const again = `Run ${bin} --version yourself${profile.install ? `, or install it again (${profile.install})` : ""}.`;
  const answer = await askProgram(bin, ["--version"], env).catch(messageOf);
  if (answer === null) return warning(name, `${bin} gave no version in ${ANSWER_SECONDS} seconds.`, again);
  if (typeof answer === "string" || answer.code !== 0) {
    const how = typeof answer === "string" ? answer : `exit code ${answer.code}`;
    return (request ? problem : warning)(name, `${bin} --version failed: ${how}.`, again);
  }
  const version = /(?<=^|[\sv])\d+\.\d+\.\d+/.exec(answer.output)?.[0];
  const found = `${runtime} ${version ?? "of an unknown version"} at ${bin}`;
  const { tried, oldest } = profile;
  if (!tried || version === tried) return fine(name, `${found}.`);
  if (version && oldest && compareVersions(version, oldest) < 0) {
    const message = `${found} is older than ${oldest}, the oldest that is known to take a job's options.`;
    return warning(name, message, `Update it to ${tried} or later.`);
  }
  const message = `${found}; the version tried is ${tried}.`;
  if (version && compareVersions(version, tried) > 0)
    return note(name, message, `If its jobs fail, go back to ${tried}.`);
  return warning(name, message, `Update it to ${tried} or later.`);
}

async function checkLogin({ name: runtime, bin, request, env }: Runtime): Promise<Finding[]> {
  // A profile under another name, such as ccc, may be a wrapper with a login of its own.
  if (!ADAPTER_NAMES.includes(runtime)) return [];
  const check = (await loadAdapter(runtime)).login;
  const name = `login:${runtime}`;
  const variable = check.variables.find((variable) => env[variable]?.trim());
  const own = request?.route.provider === null ? await check.ofOwnProvider?.(request, env) : null;
  const login =
    own ?? (variable ? { found: variable } : await check.findStored(env, (args) => askProgram(bin, args, env)));
  const { found, isMissing, remedy = check.remedy } = login;
  if (found) return [fine(name, `${runtime} has a login in ${found}.`)];
  if (!isMissing) {
    const message = `Whether ${runtime} has a login cannot be told without a request.`;
    return [note(name, message, `Nothing, if it runs by hand. Otherwise: ${remedy}`)];
  }
  // A provider or --settings may bring a login of its own.
  const isNeeded = request !== null && request.route.provider === null && choicesOf(request).settings === null;
  return [(isNeeded ? problem : note)(name, `${runtime} is not logged in.`, remedy)];
}

async function checkRuntime({ name, profile, request, env }: Omit<Runtime, "bin">): Promise<Finding[]> {
  const named = programOf(name, profile, env);
  const bin = request?.route.bin ?? findProgram(withHome(named), env);
  if (bin === null) {
    const remedy = `To use it, install it${profile.install ? ` (${profile.install})` : ""}.`;
    return [note(`runtime:${name}`, `${name} is not installed: ${named} was not found.`, remedy)];
  }
  if (speaksAcp(profile)) return (await import("./acp.ts")).checkAgent({ name, profile, bin, request, env });
  const runtime = { name, profile, bin, request, env };
  const version = await checkVersion(runtime);
  return [version, ...(await checkLogin(runtime).catch((error) => [findingOf(`login:${name}`, error, "note")]))];
}

function routeInWords({ runtime, worker, provider, model }: Route): string {
  const named = Object.entries({ worker, provider, model }).filter(([, name]) => name);
  return [runtime, ...named.map(([kind, name]) => `${kind} ${name}`)].join(", ");
}

/**
 * Only the runtime that a job would take is needed; trouble with any other is no problem.
 * @finding job Whether a job would be refused here, and which runtime and model it would take.
 * @finding runtime:NAME Its version against the one that was tried, or an ACP agent's answer to `initialize`. A
 * missing one is a problem only if a job would take it.
 * @finding login:NAME Whether that runtime has a login.
 */
export const checkRuntimes: Check = async (input) => {
  const { options, env, source, profiles } = input;
  if (!profiles) return [];
  const job: Finding[] = [];
  let request: Request | null = null;
  try {
    request = source && (await trialRequest(options, env));
    if (request) job.push(fine("job", `A job here would run on ${routeInWords(request.route)}.`));
  } catch (error) {
    job.push(findingOf("job", error));
  }
  if (request?.container) {
    // The agents on this machine play no part then.
    const { checkImage } = await import("./container.ts");
    return checkImage(request, request.container, input).then(
      (found) => [...job, ...found],
      (error) => [findingOf("container", error)],
    );
  }
  const each = [...profiles.runtimes].map(([name, profile]) =>
    checkRuntime({ name, profile, env, request: request?.route.runtime === name.toLowerCase() ? request : null }),
  );
  return [...job, ...(await Promise.all(each)).flat()];
};
