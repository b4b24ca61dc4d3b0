// Finds an image, and tries it out.
import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod/mini";
import { DelegateError, refuse } from "../../schema/errors.ts";
import { optionalString, string, stringOrNull, strings } from "../../schema/fields.ts";
import { attempt } from "../attempt.ts";
import { awakeTimer } from "../timer.ts";
import { type ContainerSpec, type Mount, OWN_FOLDER } from "./command-line.ts";
import { askEngine, ENGINE_VARIABLE, type Engine, findEngines } from "./engine.ts";
import { startContainer } from "./run.ts";

const SCRIPT_SECONDS = 60;
const TRIAL_FOLDER = `${OWN_FOLDER}/trial`;
/** This machine's Node, for an image that has none that can run the guard. */
export const LENT_NODE = { source: process.execPath, target: `${OWN_FOLDER}/node` } satisfies Mount;

const Inspected = z.array(
  z.object({
    Id: string,
    Config: z.nullish(z.object({ Env: z.nullish(strings) })),
    GraphDriver: z.optional(z.unknown()),
  }),
);

export interface Image {
  engine: Engine;
  id: string;
  env: Record<string, string>;
  /** Where the engine keeps it, which tells a rootless engine from a rootful one with the same image. */
  storage: unknown;
}

/** From the first engine that has it. Nothing is pulled. */
export async function inspectImage(name: string, env: NodeJS.ProcessEnv): Promise<Image> {
  const engines = findEngines(env);
  const said: string[] = [];
  for (const engine of engines) {
    const { stdout, failure } = await askEngine(engine, ["image", "inspect", "--", name]);
    const [found] = attempt(() => Inspected.parse(JSON.parse(stdout))) ?? [];
    if (found && !failure) {
      const variables = (found.Config?.Env ?? []).map((entry) => entry.split(/=(.*)/s, 2));
      return { engine, id: found.Id, env: Object.fromEntries(variables), storage: found.GraphDriver };
    }
    said.push(`${basename(engine.program)} says: ${failure ?? "nothing that describes an image"}.`);
  }
  const program = basename(engines[0]?.program ?? "");
  refuse(
    `The image ${name} was not found. ${said.join(" ")}`,
    `Start the engine if it is down, and build or pull the image (${program} pull ${name}). ${ENGINE_VARIABLE} chooses the engine.`,
  );
}

export const ImageFacts = z.object({
  /** The `UID:GID` inside whose files belong to the user outside. */
  user: string,
  /** The home folder of the image's own user, if ours can write there. */
  home: optionalString,
  /** A Node that can run the guard. */
  node: stringOrNull,
  /** Those of the programs asked about that it has. */
  programs: strings,
});
export type ImageFacts = z.infer<typeof ImageFacts>;

/** What a shell script prints in a container. */
export async function runScript(engine: Engine, spec: ContainerSpec, script: string, args: string[] = []) {
  const command = { command: "/bin/sh", args: ["-c", script, "sh", ...args], cwd: "/", env: {} };
  const tree = await startContainer(engine, spec, command);
  const timer = awakeTimer(SCRIPT_SECONDS, () => void tree.end());
  tree.stdin.end();
  tree.stderr.resume();
  const printed = text(tree.stdout);
  const { code } = await tree.exited;
  timer.clear();
  await tree.end();
  return { code, printed: await printed };
}

function valuesOf(printed: string, key: string): string[] {
  return printed.split("\n").flatMap((line) => (line.startsWith(`${key}=`) && line.slice(key.length + 1)) || []);
}

// Who owns the user's folder as the container sees it: root under a rootless engine, else the user's own ids.
const OWNER = `echo "home=$HOME"; set -- $(ls -nd ${TRIAL_FOLDER}); echo "user=$3:$4"`;
const nodeAt = (program: string): string =>
  `echo "node=$(${program} -p 'parseInt(process.versions.node) >= 20 ? process.execPath : ""')"`;
const PROGRAMS = 'for name; do command -v -- "$name" >/dev/null && echo "program=$name"; done';
const CONTENTS = `touch ${TRIAL_FOLDER}/written
[ "$1" != / ] && [ -w "$1" ] && echo "home=$1"
shift
${PROGRAMS}
${nodeAt("node")}`;

/** Those of `names` that the image has. */
export async function programsIn({ engine, id }: Image, names: string[]): Promise<string[]> {
  const { printed } = await runScript(
    engine,
    { image: id, network: "none", marker: "trial", mounts: [] },
    PROGRAMS,
    names,
  );
  return valuesOf(printed, "program");
}

/** Starts two or three containers. `folder` is an empty one of the user's, which they get to write in. */
export async function tryImage(
  { engine, id }: Image,
  { network, folder, programs }: { network?: string; folder: string; programs: string[] },
): Promise<ImageFacts> {
  const mounts = [{ source: folder, target: TRIAL_FOLDER, writable: true }];
  const spec = { image: id, network, marker: "trial", mounts };
  const asItself = await runScript(engine, spec, OWNER).catch((error: unknown) => {
    if (!(error instanceof DelegateError)) throw error;
    refuse(
      error.facts,
      "The image needs /bin/sh, --container-network must name a network that exists, and the engine must be able to mount this machine's folders.",
    );
  });
  const [user = ""] = valuesOf(asItself.printed, "user");
  if (!/^\d+:\d+$/.test(user))
    refuse("The image lacks basic programs such as ls.", "Build it on a distribution such as Debian or Alpine.");
  const [home = "/"] = valuesOf(asItself.printed, "home");
  const { printed } = await runScript(engine, { ...spec, user }, CONTENTS, [home, ...programs]);
  if (statSync(join(folder, "written"), { throwIfNoEntry: false })?.uid !== statSync(folder).uid) {
    refuse(
      `${engine.program} cannot write files that are yours in ${folder}.`,
      "Use an engine on this machine that is rootless, or that does not remap user ids.",
    );
  }
  let [node = null] = valuesOf(printed, "node");
  if (node === null && process.platform === "linux") {
    // It runs where the image has the libraries that it was linked with.
    const lent = runScript(engine, { ...spec, user, mounts: [LENT_NODE] }, nodeAt(LENT_NODE.target));
    [node = null] = valuesOf((await lent.catch(() => null))?.printed ?? "", "node");
  }
  return { user, home: valuesOf(printed, "home")[0], node, programs: valuesOf(printed, "program") };
}
