// Whether a request can run in its image. What a trial shows is remembered, so a later job asks the engine only once.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import builtIn from "../../profiles/runtimes.json" with { type: "json" };
import { locationOf } from "../process/container/engine.ts";
import { type Image, ImageFacts, inspectImage, programsIn, tryImage } from "../process/container/image.ts";
import { packageRoot } from "../process/self.ts";
import type { RuntimeProfile } from "../runtime/profile/profiles.ts";
import type { Container } from "../schema/container.ts";
import { refuse } from "../schema/errors.ts";
import { hasWorker } from "../schema/given-change.ts";
import type { Request } from "../schema/request.ts";
import { readCache, writeCache } from "../store/cache.ts";
import { openStore } from "../store/create.ts";
import { digest } from "../store/digest.ts";
import { cacheDir } from "../store/paths.ts";
import { removeTree } from "../workspace/disk.ts";

export type TriedImage = Image & ImageFacts;

const CACHE = "images";

export const EXAMPLE_FILE = join(packageRoot, "profiles", "Containerfile");

export function refuseShared({ execution_policy: policy }: Request): void {
  if (policy.workspace_mode !== "shared") return;
  refuse(
    "A container never gets your own folder, so it cannot serve --workspace-mode shared.",
    "Give the job a workspace, with --workspace-mode auto.",
  );
}

/** `programs` are looked for in it, beside git. */
async function triedImage(
  { image: name, network }: Container,
  programs: string[],
  { store, env, isFresh = false }: { store: string; env: NodeJS.ProcessEnv; isFresh?: boolean },
): Promise<TriedImage> {
  const image = await inspectImage(name, env);
  const { engine, id, storage } = image;
  const asked = [...new Set(["git", ...programs])];
  const key = [engine.program, locationOf(engine), id, storage, network, asked, process.execPath, process.version];
  const known = isFresh ? null : readCache(store, CACHE, JSON.stringify(key), id, ImageFacts);
  if (known) return { ...image, ...known };
  const cache = cacheDir(store, CACHE);
  openStore(store);
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  // A name of hex digits, by which housekeeping knows what a killed call left.
  const folder = join(cache, digest(crypto.randomUUID()));
  mkdirSync(folder, { mode: 0o700 });
  const facts = await tryImage(image, { network, folder, programs: asked }).finally(() => removeTree(folder));
  writeCache(store, CACHE, JSON.stringify(key), id, facts);
  return { ...image, ...facts };
}

/** What `--runtime auto` stands for in an image. */
export async function firstRuntimeIn(container: Container, env: NodeJS.ProcessEnv): Promise<string> {
  const programs = await programsIn(await inspectImage(container.image, env), builtIn.auto);
  return (
    builtIn.auto.find((name) => programs.includes(name)) ??
    refuse(
      `--runtime auto found none of ${builtIn.auto.join(", ")} in the image ${container.image}.`,
      `Install one of them there; ${EXAMPLE_FILE} shows how.`,
    )
  );
}

/** Refuses a request that could not run in its image. Without `works`, only its set-up and checks are to run. */
export async function requireImage(
  request: Request,
  container: Container,
  where: { store: string; env: NodeJS.ProcessEnv; isFresh?: boolean; works: boolean },
): Promise<TriedImage> {
  const { route, execution_policy: policy } = request;
  refuseShared(request);
  const works = where.works && hasWorker(route);
  const image = await triedImage(container, works ? [route.bin] : [], where);
  if (!works) return image;
  if (!image.programs.includes(route.bin)) {
    const profiles: Record<string, RuntimeProfile> = builtIn.runtimes;
    const install = profiles[route.runtime]?.install;
    refuse(
      `The runtime "${route.runtime}" is not in the image ${container.image}: user ${image.user} finds no ${route.bin} there.`,
      `Install it in the image${install ? ` (${install})` : ""}, as ${EXAMPLE_FILE} does, or give its path there with --runtime-bin.`,
    );
  }
  if (image.node === null && policy.command_allowlist !== null) {
    refuse(
      `The guard needs Node 20 or later, which the image ${container.image} lacks, so command_allowlist cannot be kept.`,
      "Install Node in the image, or leave command_allowlist out.",
    );
  }
  return image;
}
