// An editable install leads from a Python environment to the source's code. One that lies outside the source is not
// among the copied dependencies, so the checks would import the source and never run the patch.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../process/find-program.ts";
import { realPath } from "../../process/real-path.ts";
import type { IsolatedWorkspace, Workspace } from "../../schema/workspace.ts";
import { entriesOf, removeTree, statOf } from "../disk.ts";
import { mapText, unmapText } from "../paths.ts";
import { isInside, toRaw, toText } from "../raw-path.ts";
import { tryReadRecord, writeRecord } from "../snapshots/records.ts";
import { copyTrees } from "./copy.ts";
import { besideFiles } from "./location.ts";
import { relocate, sitePackagesOf } from "./relocate.ts";

/** How a workspace's commands reach Python. */
export interface PythonSetting {
  /** From each name of a virtualenv outside the source to the workspace's copy of it. */
  copies: Map<string, string>;
  env: Record<string, string>;
  /** The package folders of interpreters that are no virtualenv, and so cannot be copied. */
  sharedSites: string[];
}

const ASK_SECONDS = 20;
const PRINT_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))";
/** These keep a project's virtualenv under a name made from its path, and would give the workspace an empty one. */
const MANAGERS = [
  { mark: "poetry.lock", ask: ["poetry", "env", "info", "--path"] },
  { mark: "Pipfile", ask: ["pipenv", "--venv"] },
];

async function linesOf([program = "", ...args]: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const ran = await promisify(execFile)(program, args, { cwd, env, timeout: ASK_SECONDS * 1000 }).catch(() => null);
  return ran?.stdout.split("\n").filter(isAbsolute) ?? [];
}

/** The files of a package folder that can make an install editable. */
function pointersIn(site: string): string[] {
  return entriesOf(site, "")
    .filter((entry) => entry.isFile() && /\.(pth|egg-link)$|editable.*\.py$/.test(entry.name))
    .map(({ name }) => join(site, toText(name)));
}

/** The folders of the source from which a package folder imports. */
function importRoots(site: string, sourceRoot: string): string[] {
  return pointersIn(site).flatMap((file) => {
    const text = readFileSync(file, "utf8");
    // An import hook names each package itself, which is found from the folder above it.
    const hooked = [...text.matchAll(/['"](\/[^'"\n]+)['"]/g)].map(([, path = ""]) =>
      dirname(path.replace(/\/__init__\.py$/, "")),
    );
    const listed = text
      .split(/\r?\n/)
      .filter((line) => /^\.{0,2}\//.test(line))
      .map((line) => resolve(site, line));
    return (file.endsWith(".py") ? hooked : listed).map(realPath).filter((path) => isInside(sourceRoot, path));
  });
}

export async function copyVirtualenv(
  workspace: IsolatedWorkspace,
  from: string,
  names: string[],
  signal?: AbortSignal,
): Promise<string> {
  const folder = from.replace(/\/\.?/g, "-").slice(1).slice(-40);
  const to = join(besideFiles(workspace, "virtualenvs"), folder, basename(from));
  if (existsSync(to)) return to;
  const draft = `${to}.tmp`;
  await removeTree(draft);
  mkdirSync(dirname(to), { recursive: true });
  const repoint = { from: workspace.source.root, to: workspace.root };
  await copyTrees({ from, to: draft, hidden: [], signal, repoint }, [""]);
  const renames = [from, ...names].map((name): [string, string] => [name, to]);
  relocate(draft, new Map([[repoint.from, repoint.to], ...renames]));
  const path = toRaw(relative(workspace.root, to));
  const others = tryReadRecord(workspace, "virtualenvs")?.copies.filter((copy) => copy.path !== path) ?? [];
  await writeRecord(workspace, "virtualenvs", { copies: [...others, { path, from, names }] });
  renameSync(draft, to);
  return to;
}

/** `commands` are the set-up and the checks; `env` is the caller's. Harmless to repeat. */
export async function preparePython(
  workspace: IsolatedWorkspace,
  commands: string[],
  env: NodeJS.ProcessEnv,
  signal?: AbortSignal,
): Promise<PythonSetting> {
  const { root, cwd } = workspace.source;
  const isOutside = (folder: string): boolean => !isInside(root, folder) && !isInside(folder, root);
  const realOf = (name: string): string =>
    realPath(resolve(cwd, name.replace(/^(~|\$HOME|\$\{HOME\})/, env.HOME ?? "~")));
  const isVirtualenv = (name: string): boolean =>
    existsSync(join(realOf(name), "pyvenv.cfg")) && isOutside(realOf(name));
  const importsSource = (venv: string): boolean =>
    sitePackagesOf(venv).some((site) => importRoots(join(venv, site), root).length > 0);

  const named = [...commands.join("\n").matchAll(/([^\s"'=:;&|(]+)\/bin\//g)].map(([, folder = ""]) => folder);
  const onPath = (env.PATH ?? "").split(delimiter).filter(isAbsolute).map(dirname);
  const beside = entriesOf(dirname(root), "").map(({ name }) => join(dirname(root), toText(name)));
  const managers = MANAGERS.filter(
    ({ mark }) => !env.VIRTUAL_ENV && [root, cwd].some((folder) => statOf(folder, mark)),
  );
  const managed = (await Promise.all(managers.map(({ ask }) => linesOf(ask, cwd, env)))).flat();
  const names = [
    ...[env.VIRTUAL_ENV ?? [], env.UV_PROJECT_ENVIRONMENT ?? [], onPath, named, managed].flat().filter(isVirtualenv),
    ...beside.filter((folder) => isVirtualenv(folder) && importsSource(folder)),
  ];
  const copies = new Map<string, string>();
  for (const venv of new Set(names.map(realOf))) {
    const own = names.filter((name) => realOf(name) === venv);
    const copy = await copyVirtualenv(workspace, venv, own.filter(isAbsolute), signal);
    for (const name of [venv, ...own]) copies.set(name, copy);
  }

  const programs = ["python3", "python"].flatMap((name) => [
    findProgram(name, env) ?? [],
    named.map((folder) => join(realOf(folder), "bin", name)).filter(existsSync),
  ]);
  // One for each folder, and none of the source's own: those were copied with it.
  const interpreters = new Map(programs.flat().map((program) => [dirname(program), program]));
  const asked = [...interpreters.values()].filter((program) => !isInside(root, program));
  const answers = await Promise.all(asked.map((program) => linesOf([program, "-B", "-c", PRINT_SITES], cwd, env)));
  const sharedSites = [...new Set(answers.flat().map(realPath))].filter(
    (site) => isOutside(site) && ![...copies.keys()].some((venv) => isInside(venv, site)),
  );
  const imported = sharedSites.flatMap((site) => importRoots(site, root));
  const path = [env.PYTHONPATH || [], [...new Set(imported)]].flat().map((entry) => mapText(entry, workspace));
  const active = copies.get(managed[0] ?? "");
  return {
    copies,
    sharedSites,
    env: { ...(imported.length > 0 && { PYTHONPATH: path.join(delimiter) }), ...(active && { VIRTUAL_ENV: active }) },
  };
}

/** An editable install into a shared interpreter would outlive the workspace. Points it at the source, and names it. */
export function repointInstalls(workspace: Workspace, { sharedSites }: PythonSetting): string[] {
  return sharedSites.flatMap(pointersIn).filter((file) => {
    const text = readFileSync(file, "utf8");
    if (unmapText(text, workspace) === text) return false;
    writeFileSync(file, unmapText(text, workspace));
    return true;
  });
}
