// Decides whether a file that no snapshot holds is someone's work, is worth a copy, or can be regenerated.
import { constants, readFileSync, readlinkSync, type Stats } from "node:fs";
import type { Workspace } from "../../schema/workspace.ts";
import { canAccess, entriesOf, isReachable, statOf } from "../disk.ts";
import { isNodeModules } from "../git/untracked.ts";
import { ancestorsOf, childOf, coveredBy, onDisk, parentOf, type RawPath, toText } from "../raw-path.ts";
import { readStart, type Scan } from "./scan.ts";

/** From and to, by the file system's clock. */
export type Period = [number, number];

/** What is known about who wrote in a workspace. */
export interface History {
  /** A file written during a job, but not by its worker, is a copy from the source or comes from the set-up. */
  jobs: Period[];
  workers: Period[];
  /** When `reverify` last ran the set-up. */
  setUpAt: number;
  /** When `open` ran it. */
  setUps: Period[];
  /** What the jobs reported as not in their patch. A moved or unpacked file has no time that would tell. */
  reported: { path: RawPath; isNew: boolean }[];
  /** The files that a worker's editing tool wrote. */
  edited: RawPath[];
  /** Where its commands wrote, each from a folder that is not known. */
  targets: RawPath[];
  patchMentions(text: string): boolean;
}

export interface Unsaved {
  path: RawPath;
  reason: string;
  byHand: boolean;
  /** Somebody wrote it on purpose. Otherwise a program may be able to make it again. */
  isWork: boolean;
}

export const UNREADABLE = "cannot be read";
const IGNORED = "git-ignored";
const NEW_REPOSITORY = "in a new nested repository";
const NAMED_GIT = "named .git";
const MOST_COMPARED_BYTES = 64 * 1024 * 1024;

export function isIn(periods: Period[], time: number): boolean {
  return periods.some(([from, to]) => from <= time && time <= to);
}

function endsIn(path: RawPath, tail: RawPath): boolean {
  return path.endsWith(tail) && (path.length === tail.length || path.at(-tail.length - 1) === "/");
}

export function canRead(root: string, path: RawPath, stat: Stats): boolean {
  return stat.isSymbolicLink() || canAccess(onDisk(root, path), constants.R_OK | (stat.isFile() ? 0 : constants.X_OK));
}

/** Whether the source has the same bytes, under this name or in a template such as `.env.example`. */
function isSameInSource({ root, source }: Workspace, path: RawPath, stat: Stats): boolean {
  const templates = ["example", "sample", "template", "dist"].map((suffix) => `${path}.${suffix}`);
  return [path, ...templates].some((name) => {
    const other = statOf(source.root, name);
    if (other?.size !== stat.size || stat.size > MOST_COMPARED_BYTES || !canRead(source.root, name, other))
      return false;
    const [here, there] = [onDisk(root, path), onDisk(source.root, name)];
    if (stat.isSymbolicLink()) return other.isSymbolicLink() && readlinkSync(here) === readlinkSync(there);
    return stat.isFile() && other.isFile() && readFileSync(here).equals(readFileSync(there));
  });
}

/** Judges the files of one workspace that are outside its snapshot. `held` are the files that the snapshot has. */
export function judgeOfUnsaved(workspace: Workspace, now: Scan, held: RawPath[], history: History) {
  const { root, source } = workspace;
  const heldStems = new Set(held.map(stemOf));
  // Targets of commands that match no file of the snapshot. They may lie in any folder.
  const looseTargets = history.targets.filter((target) => !held.some((path) => endsIn(path, target)));
  const isIncluded = coveredBy(readStart(workspace).included);
  const isReportedNew = coveredBy(history.reported.filter(({ isNew }) => isNew).map(({ path }) => path));
  const isInSubmodule = coveredBy(now.latest.submodules);
  const isIgnored = coveredBy(now.untracked.ignored);
  const isDependency = coveredBy(now.untracked.dependencies);

  /** Whether a program fills this folder: an installer or a build. */
  function isGenerated(folder: RawPath): boolean {
    const isInstalled = now.untracked.dependencies.includes(folder) && !folder.endsWith("node_modules");
    return isInstalled || isPackageFolder(root, folder) || isOutputFolder(root, folder);
  }

  /** Null for what is in the source too, or can be made again. `inGenerated` says that it lies in such a folder. */
  function judge(path: RawPath, inGenerated: boolean): Unsaved | null {
    const stat = isReachable(root, path) ? statOf(root, path) : undefined;
    if (!stat || !(stat.isFile() || stat.isSymbolicLink() || stat.isDirectory())) return null;
    const isEdited = history.edited.includes(path);
    const isNamed = isEdited || history.targets.includes(path) || looseTargets.some((target) => endsIn(path, target));
    const byHand = isByHand(stat, inGenerated);
    const byWorker =
      isEdited ||
      isReportedNew(path) ||
      history.reported.some((entry) => entry.path === path) ||
      isIn(history.workers, stat.mtimeMs) ||
      isIn(history.workers, stat.ctimeMs);
    if (!byHand && !(byWorker && (isNamed || !inGenerated || isUsedCode(path)))) return null;
    if (isByProduct(path) && !isEdited && !(isNamed && FIXTURE.test(path))) return null;
    if (!canRead(root, path, stat)) return { path, reason: UNREADABLE, byHand: !byWorker, isWork: byWorker };
    if (isSameInSource(workspace, path, stat)) return null;
    const reason = reasonOf(path);
    const isUsed = (): boolean => isNamed && !isDependency(path) && isMentioned(path);
    let isWork: boolean;
    if (reason === IGNORED && isLocalState(path)) isWork = false;
    else if (isScratch(root, path) && isIgnored(path)) isWork = isUsed() || isUsedCode(path);
    else if (!inGenerated) isWork = isNamed || isUnnamedWork(path, reason);
    // A bundle also lacks a source file of the same name, so a project with a build is exempt.
    else isWork = isEdited || isUsed() || (isUsedCode(path) && !hasBuild(root, path));
    return { path, reason, byHand: !byWorker, isWork: byWorker && isWork };
  }

  /** Whether the patch refers to the file, as a path or as a module. */
  function isMentioned(path: RawPath): boolean {
    return referencesTo(path).some((text) => history.patchMentions(text));
  }

  /** Code that the patch refers to, and that was not compiled from a file of its name. */
  function isUsedCode(path: RawPath): boolean {
    if (isDependency(path) || heldStems.has(stemOf(path))) return false;
    return looksLikeSource(root, path) && isMentioned(path);
  }

  function isByHand({ mtimeMs, ctimeMs }: Stats, inGenerated: boolean): boolean {
    const { jobs, setUpAt, setUps } = history;
    const isBetweenJobs = (time: number): boolean => jobs.some(([from]) => from < time) && !isIn(jobs, time);
    // Files are moved aside and back for a set-up, and that gives them a new change time.
    if (!inGenerated) return isBetweenJobs(mtimeMs) || (isBetweenJobs(ctimeMs) && !isIn(setUps, ctimeMs));
    return isBetweenJobs(mtimeMs) && mtimeMs > setUpAt && !isIn(setUps, mtimeMs);
  }

  /** For a file that the worker did not name, as one that a script or a scaffolder wrote. */
  function isUnnamedWork(path: RawPath, reason: string): boolean {
    if (reason === NEW_REPOSITORY) return true;
    // A build or a test clones into an ignored folder.
    if (reason === NAMED_GIT && isIgnored(parentOf(path))) return false;
    // Once the user has copied a new repository's files over, its history is no reason to wait.
    if (reason === NAMED_GIT)
      return !now.untracked.repositories.includes(parentOf(path)) || !statOf(source.root, parentOf(path));
    if (reason !== IGNORED && statOf(source.root, path)) return true;
    if (!looksLikeSource(root, path)) return false;
    return !mayBeCompiled(root, path) || isUsedCode(path);
  }

  function reasonOf(path: RawPath): string {
    if (/(^|\/)\.git(\/|$)/i.test(path)) return NAMED_GIT;
    if (isInSubmodule(path)) return "in a submodule";
    const repository = now.untracked.repositories.find((folder) => path.startsWith(`${folder}/`));
    if (repository) return statOf(source.root, `${repository}/.git`) ? "in a nested repository" : NEW_REPOSITORY;
    if (isIncluded(path)) return "listed in .worktreeinclude";
    if (now.isExcluded(path)) return "matches exclude_globs";
    return isDependency(path) ? "in a dependency folder" : IGNORED;
  }

  return { isDependency, isGenerated, judge };
}

// What a path's name says about whether a program can make it again.

const CACHE =
  /(^|\/)(__pycache__|htmlcov|DerivedData|[^/]+\.egg-info|\.([\w-]+[_-])?cache|\.(hypothesis|nyc_output|gradle|next|nuxt|turbo|svelte-kit|angular|vite|vite-temp|vitest|tox|nox|eggs|dart_tool|pnpm-store|terraform))$/;
const OUTPUT =
  /(^|\/)((dist|out)([_.-]\w+)?|_?build|\.build|\.output|target|obj|coverage|test-results|playwright-report|storybook-static|_site|cmake-build-[\w-]+)$/;
const SCRATCH = /(^|\/)(logs?|\.?(te?mp|scratch)([_.-][^/]*)?)$/;
const SCRATCH_FILE =
  /(^|[/_.-])(te?mp|scratch(pad)?|debug|repro|try|playground|notes?|out(put)?|err|results?)\d*([_.-][^/]*)?$/i;
const THROWAWAY = /(\.(te?mp|bak|backup|orig|rej|old)|~|(^|[/_.-])scratch\d*\.[^/]+)$/;
const LOCAL_STATE = /(^|\/)(\.env(rc|\.(?!example$|sample$|template$|dist$)[^/]+)?|\.dev\.vars)$|\.(env|db|sqlite3?)$/;
const BUILD_FILE = /^(Makefile|CMakeLists\.txt|build\.\w+|(webpack|rollup|vite|tsup|esbuild)\.config\.\w+)$/;
const BUILD_SCRIPT = /"(pre)?(build|compile|bundle|prepare|prepack)[^"]*"\s*:/;
const MANIFEST =
  /^(package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|Makefile|CMakeLists\.txt|Gemfile|composer\.json|mix\.exs|Package\.swift|.*\.csproj)$/;
const BY_PRODUCT =
  /(^|\/)(\.coverage(\.[^/]+)?|coverage\.(out|xml)|lcov\.info|\.eslintcache|\.DS_Store|nohup\.out)$|\.(log(\.\d+)?|py[co]|o|class|tsbuildinfo|(js|css|ts)\.map|gc(da|no)|profraw|sw[op]|pid)$/;
const FIXTURE = /(^|\/)(_*fixtures?_*|test_?data|samples?|examples?)\//;
const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|py|rb|go|rs|java|kt|scala|swift|c|cc|cpp|h|hpp|cs|php|exs?|lua|sh|sql|s?css|proto)$/;
const GENERATED =
  /(^|\/)(\.(pnp|yarn\/|husky\/_\/)|(public|static(files)?|docs|site|vendor|gen|_*generated_*|builds|lcov-report|deps|Pods|bower_components|site-packages|__pypackages__|bootstrap\/cache)\/)|(\.d\.[cm]?ts|\.min\.\w+|[._](pb|pb2|pb2_grpc|gen|generated)\.\w+|(^|\/)_version\.py)$/;
const COMPILED_OR_SOURCE = /(^|\/)(lib|bin|es|esm|cjs|types)$/;

export function isCache(root: string, folder: RawPath): boolean {
  return CACHE.test(folder) || statOf(root, `${folder}/CACHEDIR.TAG`) !== undefined;
}

/** Tools put their folders at the top of a project. `src/build` is somebody's code. */
function isAtProjectTop(root: string, folder: RawPath): boolean {
  const parent = parentOf(folder);
  return parent === "" || entriesOf(root, parent).some(({ name }) => MANIFEST.test(name));
}

export function isOutputFolder(root: string, folder: RawPath): boolean {
  return OUTPUT.test(folder) && isAtProjectTop(root, folder);
}

/** Installed packages. A `node_modules` among fixtures is somebody's test data. */
function isPackageFolder(root: string, folder: RawPath): boolean {
  if (isNodeModules(folder)) return !FIXTURE.test(folder) || isAtProjectTop(root, folder);
  return statOf(root, `${folder}/pyvenv.cfg`) !== undefined;
}

/** Whether the path is one that tests and people give to what they do not mean to keep. `tests/1.out` is not. */
function isScratch(root: string, path: RawPath): boolean {
  if (THROWAWAY.test(path) || ancestorsOf(path).some((folder) => SCRATCH.test(folder))) return true;
  return SCRATCH_FILE.test(path) && isAtProjectTop(root, path);
}

/** What each checkout has for itself, such as `.env`. Code names it, but no project ships it. */
function isLocalState(path: RawPath): boolean {
  return LOCAL_STATE.test(path) && !FIXTURE.test(path);
}

/** Whether a project around this path has a command that builds it. */
function hasBuild(root: string, path: RawPath): boolean {
  return [...ancestorsOf(path), ""].some((folder) => {
    const manifest = childOf(folder, "package.json");
    if (entriesOf(root, folder).some(({ name }) => BUILD_FILE.test(name))) return true;
    return statOf(root, manifest)?.isFile() && BUILD_SCRIPT.test(readFileSync(onDisk(root, manifest), "utf8"));
  });
}

/** How another file would refer to this one: by name, or as a module from some folder nearby. */
function referencesTo(path: RawPath): string[] {
  const parts = toText(path).split("/").slice(-2);
  if (!CODE.test(path)) return parts.slice(-1);
  const stem = toText(stemOf(path));
  const [folder] = parts.slice(0, -1);
  if (folder === undefined) return [...parts, `./${stem}`, `import ${stem}`, `from ${stem} `];
  return [`${folder}/${stem}`, `${folder}.${stem}`, `${folder} import ${stem}`];
}

/** A file that running a program leaves behind, such as a log. */
export function isByProduct(path: RawPath): boolean {
  return BY_PRODUCT.test(path);
}

/** Code that no compiler or generator is known to have written. */
function looksLikeSource(root: string, path: RawPath): boolean {
  const sources = /\.([cm]?js|css)$/.test(path) ? ["ts", "tsx", "mts", "cts", "scss", "less"] : [];
  const isCompiled = sources.some((kind) => statOf(root, path.replace(/\w+$/, kind)));
  return CODE.test(path) && !GENERATED.test(path) && !isCompiled;
}

/** At a project's top, a folder such as `lib` may hold a compiler's output. `src/lib` is somebody's code. */
function mayBeCompiled(root: string, path: RawPath): boolean {
  return ancestorsOf(path).some((folder) => COMPILED_OR_SOURCE.test(folder) && isAtProjectTop(root, folder));
}

/** The name less its folder and extension, which a compiled file shares with its source. */
function stemOf(path: RawPath): string {
  return path.slice(path.lastIndexOf("/") + 1).replace(/\.\w+$/, "");
}
