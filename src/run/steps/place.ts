// Where a job's worker, set-up and checks run. All three get their environment and their limits here.

import { mkdirSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { callerEnv, homeFolder } from "../../process/environment.ts";
import { type Execute, executeWith } from "../../process/execute.ts";
import { NON_INTERACTIVE_ENV, withoutGitVariables } from "../../process/quiet-env.ts";
import type { Sandbox } from "../../process/sandbox.ts";
import type { TriedImage } from "../../request/container-image.ts";
import { hiddenPaths, namesAny } from "../../request/hidden-tests.ts";
import { withRealSource } from "../../request/source-names.ts";
import { omitVariables, withoutHostSession } from "../../runtime/profile/worker-env.ts";
import type { Request } from "../../schema/request.ts";
import { QUEUE_URL } from "../../schema/team.ts";
import { someOf } from "../../schema/text.ts";
import { isIsolated, isWorktree, type Workspace } from "../../schema/workspace.ts";
import { hiddenRoot } from "../../store/hidden-tests.ts";
import type { JobDir } from "../../store/paths.ts";
import { registrationsOf } from "../../workspace/git/worktree.ts";
import { dependencyWarnings } from "../../workspace/make/dropped.ts";
import { foldersInFront } from "../../workspace/make/links-back.ts";
import { lastingGitDir, outerDir } from "../../workspace/make/location.ts";
import { linkNeighbours, unlinkNeighbours } from "../../workspace/make/neighbours.ts";
import type { PythonSetting } from "../../workspace/make/python.ts";
import { sharesCargoTarget, usesPython } from "../../workspace/make/toolchains.ts";
import { cargoTargetDir, mapEnv, movePaths } from "../../workspace/paths.ts";
import { isInside } from "../../workspace/raw-path.ts";
import type { ContainerPlace, Side } from "./container/place.ts";
import { type Ports, reservePorts } from "./ports.ts";
import type { Progress } from "./progress.ts";

/** Set by the program that ran the caller. Under NODE_TEST_CONTEXT, `node --test` runs nothing and exits 0. */
const CALLERS_RUN = /^(NODE_TEST_CONTEXT|INIT_CWD|OLDPWD|npm_(package_\w+|lifecycle_\w+|config_local_prefix))$/;
const NO_PYTHON: PythonSetting = { copies: new Map(), env: {}, sharedSites: [] };

export interface Place {
  dir: JobDir;
  request: Request;
  workspace: Workspace;
  /** Redacted from the logs. */
  secrets: string[];
  signal: AbortSignal;
  python: PythonSetting;
  /** Maps an entry of PATH or NODE_PATH to the folder that must be searched before it. */
  inFront: Map<string, string>;
  ports: Ports | null;
  /** Where the request names an image. */
  container?: ContainerPlace;
  /** Absent once the job has ended. */
  progress?: Progress;
}

export function isolatedRoot(workspace: Workspace | null): string | null {
  return isIsolated(workspace) ? workspace.root : null;
}

type Where = Omit<Place, "python" | "inFront" | "ports">;

/** The image that the request names, if any. It needs no workspace, so it can be found while that is made. */
export async function findImage(job: Pick<Place, "dir" | "request" | "progress">): Promise<TriedImage | undefined> {
  const { container } = job.request;
  return container && (await import("./container/place.ts")).imageOf(job, container, job.progress !== undefined);
}

async function containerOf(where: Where, found?: TriedImage): Promise<ContainerPlace | undefined> {
  const image = found ?? where.container?.image ?? (await findImage(where));
  return image && (await import("./container/place.ts")).ContainerPlace.open(where, image, !where.container);
}

/** Gives the workspace access to what lies around the source. Call `leave` after the last command. */
export async function enter(where: Where, image?: TriedImage): Promise<Place> {
  const { request, workspace, signal } = where;
  const policy = request.execution_policy;
  const container = await containerOf(where, image);
  // A model that may see only some files gets no way to others, and a container none to this machine's.
  if (!isIsolated(workspace) || policy.only_paths || container)
    return { ...where, container, python: NO_PYTHON, inFront: new Map(), ports: await reservePorts() };
  const commands = [request.setup ?? [], request.verification_contract.commands].flat();
  const runsCode = policy.allow_edits || commands.length > 0;
  const needsPython = runsCode && usesPython(workspace.source, commands);
  const python = needsPython
    ? await (await import("../../workspace/make/python.ts")).preparePython(workspace, commands, callerEnv(), signal)
    : NO_PYTHON;
  linkNeighbours(workspace, python.copies, hiddenPaths(where.dir.store, request));
  const inFront = runsCode ? foldersInFront(workspace, callerEnv()) : new Map();
  return { ...where, python, inFront, ports: await reservePorts() };
}

/** Returns warnings. */
export async function leave({ workspace, container, python, ports }: Place): Promise<string[]> {
  ports?.release();
  const warnings = dependencyWarnings(workspace);
  if (container) return [...warnings, ...(await container.close())];
  unlinkNeighbours(workspace);
  if (python.sharedSites.length === 0) return warnings;
  const files = (await import("../../workspace/make/python.ts")).repointInstalls(workspace, python);
  if (files.length === 0) return warnings;
  return [
    ...warnings,
    `The job installed the workspace into a Python that is no virtualenv. That install now points at the source: ${someOf(files, 3)}.`,
  ];
}

function withoutEntries(searchPath: string, folders: string[]): string {
  return searchPath
    .split(delimiter)
    .filter((entry) => !namesAny(entry, folders))
    .join(delimiter);
}

/** The caller's environment, as it should look from inside the workspace. */
function hostEnv({ dir, request, workspace, python, inFront }: Place): NodeJS.ProcessEnv {
  const inherited = omitVariables(
    withoutHostSession(withoutGitVariables(callerEnv())),
    (name) => CALLERS_RUN.test(name) || name === QUEUE_URL,
  );
  const hidden = hiddenPaths(dir.store, request);
  for (const [name, value = ""] of Object.entries(inherited))
    if (namesAny(value, hidden)) inherited[name] = name.endsWith("PATH") ? withoutEntries(value, hidden) : undefined;
  for (const [name, value] of Object.entries(inherited))
    if (value?.includes("/")) inherited[name] = movePaths(withRealSource(value, request, workspace), python.copies);
  for (const name of ["PATH", "NODE_PATH"])
    inherited[name] &&= inherited[name]
      .split(delimiter)
      .flatMap((entry) => [inFront.get(entry) ?? [], entry].flat())
      .join(delimiter);
  return {
    ...mapEnv(inherited, workspace),
    ...(isIsolated(workspace) &&
      sharesCargoTarget(workspace, inherited) && { CARGO_TARGET_DIR: cargoTargetDir(workspace) }),
    ...python.env,
  };
}

/** What every command in this place starts with. */
export function workspaceEnv(place: Place): NodeJS.ProcessEnv {
  return {
    ...(place.container?.env() ?? hostEnv(place)),
    ...NON_INTERACTIVE_ENV,
    PWD: place.workspace.cwd,
    CLAUDE_DELEGATE_PORT: place.ports?.first.toString(),
  };
}

/** The workspace, what was made for it elsewhere, and a worktree's own index, which `git restore` must write. */
function ownFolders({ workspace, python }: Place): string[] {
  if (!isIsolated(workspace)) return [];
  const { root, source } = workspace;
  mkdirSync(cargoTargetDir(workspace), { recursive: true });
  const registered = isWorktree(workspace) && source.git_common_dir ? registrationsOf(source.git_common_dir, root) : [];
  return [root, cargoTargetDir(workspace), lastingGitDir(workspace), ...python.copies.values(), ...registered];
}

/** The hidden tests, the store's files that name them, and the workspaces outside the store, where they may be running. */
function hiddenFolders({ dir, request, workspace }: Place): string[] {
  if (!request.verification_contract.hidden_tests) return [];
  const outside = isIsolated(workspace) && !isInside(workspace.state_dir, outerDir(workspace));
  return [
    ...hiddenPaths(dir.store, request),
    hiddenRoot(dir.store),
    ...(outside ? [dirname(outerDir(workspace))] : []),
  ];
}

function sandboxOf(place: Place, alsoWritable: string[]): Sandbox | null {
  const { dir, request, workspace } = place;
  if (!request.sandbox) return null;
  const { source } = workspace;
  return {
    readOnly: [
      homeFolder(),
      dir.store,
      ...(isIsolated(workspace) ? [dirname(outerDir(workspace)), outerDir(workspace), workspace.state_dir] : []),
      source.root,
      source.git_common_dir ?? source.root,
      ...request.execution_policy.observe_roots,
    ],
    writable: [...ownFolders(place), ...request.execution_policy.extra_write_roots, ...alsoWritable],
    hidden: hiddenFolders(place),
  };
}

export function executeIn(place: Place, side: Side, alsoWritable: string[] = []): Execute {
  if (place.container) return place.container.execute(side, alsoWritable, place.signal);
  const sandbox = sandboxOf(place, alsoWritable);
  return executeWith({ marker: place.dir.id, sandbox, workspaceRoot: isolatedRoot(place.workspace) });
}
