// Tries the image that a job here would run in.
import { basename } from "node:path";
import { runScript } from "../../process/container/image.ts";
import { requireImage, type TriedImage } from "../../request/container-image.ts";
import { agentVariables, namedVariables, PASSED_VARIABLE } from "../../run/steps/container/variables.ts";
import { abilitiesOf, loadAdapter } from "../../runtime/adapters.ts";
import type { Container } from "../../schema/container.ts";
import { choicesOf, type Request } from "../../schema/request.ts";
import { clip } from "../../schema/text.ts";
import { type DoctorInput, type Finding, fine, note, problem, warning } from "./finding.ts";

async function checkAgent(
  { route }: Request,
  { image: name, network }: Container,
  image: TriedImage,
): Promise<Finding> {
  const spec = { image: image.id, network, user: image.user, marker: "trial", mounts: [] };
  const { code, printed } = await runScript(image.engine, spec, 'HOME=/tmp "$1" --version 2>&1', [route.bin]);
  const said = clip(printed.trim().split("\n")[0] ?? "", 200);
  if (code === 0) return fine("container:agent", `${route.bin} runs in ${name}: ${said}`);
  return problem(
    "container:agent",
    `${route.bin} --version fails in ${name}, as user ${image.user}: ${said}`,
    "Install it in the image for every user, with all that it needs.",
  );
}

/** A stored login stays outside. */
async function checkLogin(request: Request, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const { route } = request;
  const { variables, ofOwnProvider } = (await loadAdapter(route.adapter)).login;
  if (variables.length === 0 || route.provider !== null || choicesOf(request).settings) return [];
  const inside = { ...agentVariables(route.adapter, env), ...namedVariables(env) };
  const found = variables.find((name) => inside[name]?.trim()) ?? (await ofOwnProvider?.(request, inside))?.found;
  if (found) return [fine("container:login", `${route.runtime} gets its login from ${found}.`)];
  const remedy = `Export ${variables.join(" or ")}, or name your provider's variable in ${PASSED_VARIABLE}.`;
  return [
    warning("container:login", `No key of ${route.runtime} is set, and a container gets no stored login.`, remedy),
  ];
}

/**
 * @finding container With an image: whether the engine runs it, and its files come out as yours.
 * @finding container:agent Whether the agent runs in the image.
 * @finding container:login Whether a key would reach it.
 * @finding container:git Whether the image has git.
 * @finding container:guard Whether a Node runs there, which the guard needs.
 */
export async function checkImage(request: Request, container: Container, input: DoctorInput): Promise<Finding[]> {
  const { store, env } = input;
  const image = await requireImage(request, container, { store, env, works: true, isFresh: true });
  const name = container.image;
  const findings = [
    fine("container", `${basename(image.engine.program)} runs ${name} as user ${image.user}, and its files are yours.`),
    await checkAgent(request, container, image),
    ...(await checkLogin(request, env)),
  ];
  if (!image.programs.includes("git"))
    findings.push(note("container:git", `${name} has no git.`, "Install it there, if workers or checks use it."));
  if (abilitiesOf(request.route.adapter).withoutGuard) return findings;
  const guard = image.node
    ? fine("container:guard", `The guard runs on ${image.node}.`)
    : warning("container:guard", `No Node runs in ${name}, so jobs have no guard.`, "Install Node 20 or later there.");
  return [...findings, guard];
}
