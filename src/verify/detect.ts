import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import * as z from "zod/mini";
import type { Source } from "../schema/workspace.ts";
import { scriptsOf } from "./recipes.ts";

interface Folder {
  path: string;
  /** This folder and those above it, up to the source's root. */
  upwards: string[];
  names: string[];
  has(...names: string[]): boolean;
  /** Empty where there is no such file. */
  read(name: string): string;
}

function openFolder(path: string, upwards: string[]): Folder {
  const names = list(path);
  return {
    path,
    upwards,
    names,
    has: (...wanted) => wanted.some((name) => names.includes(name)),
    read: (name) => (names.includes(name) ? readText(join(path, name)) : ""),
  };
}

export function list(path: string): string[] {
  try {
    return readdirSync(path);
  } catch {
    return [];
  }
}

function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch {
    return "";
  }
}

type Detector = (folder: Folder) => string | false | undefined;

/** The test command of the nearest project at or above `cwd`, to be run in `cwd`. Starts no process. */
export function detectCommands(source: Source): string[] {
  return firstFound(source, foldersUp(source), commandsOf);
}

/** The build command of the outermost project, since a package of a workspace needs the others built. */
export function detectBuild(source: Source): string | undefined {
  return firstFound(source, foldersUp(source).reverse(), buildOf)[0];
}

function foldersUp(source: Source): Folder[] {
  const upwards = [source.cwd];
  for (let path = source.cwd; path !== source.root && path !== dirname(path); path = dirname(path)) {
    upwards.push(dirname(path));
  }
  return upwards.map((path, depth) => openFolder(path, upwards.slice(depth)));
}

function firstFound({ cwd }: Source, folders: Folder[], find: (folder: Folder) => string[]): string[] {
  for (const folder of folders) {
    const commands = find(folder);
    const prefix = folder.path === cwd ? "" : `cd ${relative(cwd, folder.path)} && `;
    if (commands.length > 0) return commands.map((command) => prefix + command);
  }
  return [];
}

function buildOf(folder: Folder): string[] {
  const manifest = folder.read("package.json");
  if (scriptsOf(manifest).has("build")) return [`${managerOf(folder)} run build`];
  if (folder.has("pnpm-workspace.yaml")) return ["pnpm --recursive run build"];
  if (/"workspaces"\s*:/.test(manifest) && managerOf(folder) === "npm")
    return ["npm run build --workspaces --if-present"];
  if (/\b(ext_modules|Extension|cythonize)\b/.test(folder.read("setup.py")))
    return ["python3 setup.py build_ext --inplace"];
  return /^build:/m.test(folder.read("Makefile")) ? ["make build"] : [];
}

/**
 * A task runner's target stands for the whole project; without one, each language in the folder gets its command.
 * @detects package.json With a `test` script: `npm test`, `pnpm test`, `yarn test` or `bun run test`, by
 * `packageManager` or the lockfile.
 * @detects Makefile With a target `test`, `check` or `tests`: `make` of that.
 * @detects justfile The same with `just`.
 * @detects pyproject.toml Or any other sign of Python tests: `pytest`, `unittest discover` or `manage.py test`,
 * through the project's virtualenv, uv or Poetry if it has one.
 * @detects Cargo.toml `cargo test`
 * @detects go.mod `go test ./...`
 * @detects deno.json `deno task test`, or `deno test` if there is no such task.
 * @detects pom.xml `mvn -B test`, through `mvnw` if it is there.
 * @detects build.gradle `gradle --no-daemon test`, through `gradlew` if it is there.
 * @detects *.sln Or a `.csproj` or `.fsproj`: `dotnet test`.
 * @detects mix.exs `mix test`
 * @detects .rspec `rspec`, through Bundler if there is a `Gemfile`.
 * @detects Rakefile With `test/` and no RSpec: `rake test`, in the same way.
 * @detects composer.json With a `test` script: `composer test`.
 * @detects phpunit.xml Without that script: `vendor/bin/phpunit`.
 * @detects Package.swift `swift test`
 */
function commandsOf(folder: Folder): string[] {
  const found = (detectors: Detector[]): string[] => detectors.flatMap((detect) => detect(folder) || []);
  const [task] = found([packageScript, make, just]);
  return task ? [task] : found(LANGUAGES);
}

const Manifest = z.object({
  packageManager: z.catch(z.string(), ""),
  scripts: z.catch(z.object({ test: z.optional(z.union([z.string(), z.array(z.string())])) }), {}),
});

function manifestOf(text: string): z.infer<typeof Manifest> {
  try {
    return Manifest.parse(JSON.parse(text || "{}"));
  } catch {
    // A broken manifest that has tests is still verified: the package manager then says what is wrong with it.
    const field = (key: string): string | undefined => new RegExp(`"${key}"\\s*:\\s*"(.*)"`).exec(text)?.[1];
    return { packageManager: field("packageManager") ?? "", scripts: { test: field("test") } };
  }
}

const LOCK_FILES = [
  ["pnpm-lock.yaml", "pnpm"],
  ["yarn.lock", "yarn"],
  ["bun.lock", "bun"],
  ["bun.lockb", "bun"],
  ["package-lock.json", "npm"],
] as const;

function packageScript(folder: Folder): string | undefined {
  const script = String(manifestOf(folder.read("package.json")).scripts.test ?? "");
  if (script.trim() === "" || /^echo .*no tests? specified/i.test(script)) return undefined;
  const manager = managerOf(folder);
  // `bun test` is bun's own runner, not the script.
  return manager === "bun" ? "bun run test" : `${manager} test`;
}

function managerOf(folder: Folder): string {
  for (const path of folder.upwards) {
    const declared = /^(npm|pnpm|yarn|bun)\b/.exec(manifestOf(readText(join(path, "package.json"))).packageManager);
    const manager = declared?.[1] ?? LOCK_FILES.find(([file]) => existsSync(join(path, file)))?.[1];
    if (manager) return manager;
  }
  return "npm";
}

function target(text: string): string | undefined {
  const names = [...text.matchAll(/^@?(\w[^:=#\n]*)::?(?![:=])/gm)].flatMap((match) => match[1]?.split(/\s+/));
  return ["test", "check", "tests"].find((name) => names.includes(name));
}

function make(folder: Folder): string | undefined {
  const name = target(folder.read("GNUmakefile") || folder.read("makefile") || folder.read("Makefile"));
  return name && `make ${name}`;
}

function just(folder: Folder): string | undefined {
  const name = target(folder.read("justfile") || folder.read("Justfile") || folder.read(".justfile"));
  return name && `just ${name}`;
}

const LANGUAGES: Detector[] = [
  python,
  ({ has }) => has("Cargo.toml") && "cargo test",
  ({ has }) => has("go.mod") && "go test ./...",
  ({ has, read }) =>
    has("deno.json", "deno.jsonc") &&
    (scriptsOf(read("deno.json") || read("deno.jsonc")).has("test") ? "deno task test" : "deno test"),
  ({ has }) => has("pom.xml") && `${has("mvnw") ? "./mvnw" : "mvn"} -B test`,
  ({ has }) =>
    has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") &&
    `${has("gradlew") ? "./gradlew" : "gradle"} --no-daemon test`,
  ({ names }) => names.some((name) => /\.(slnx?|[cf]sproj)$/.test(name)) && "dotnet test",
  ({ has }) => has("mix.exs") && "mix test",
  ({ has, read }) => {
    const bundle = has("Gemfile") ? "bundle exec " : "";
    if (has(".rspec") || (has("spec") && /rspec/.test(read("Gemfile")))) return `${bundle}rspec`;
    return has("Rakefile") && has("test") && `${bundle}rake test`;
  },
  ({ has, read }) =>
    manifestOf(read("composer.json")).scripts.test
      ? "composer test"
      : has("phpunit.xml", "phpunit.xml.dist") && "vendor/bin/phpunit",
  ({ has }) => has("Package.swift") && "swift test",
];

const TEST_FILE = /^(test_.*|.*_test|tests)\.py$/;
const PROJECT_FILES = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt"];
const SAMPLED_TESTS = 20;

export function python(folder: Folder): string | undefined {
  // A folder of tests is not a project: its command belongs to the folder above.
  const isTop = folder.upwards.length === 1;
  const isInner = folder.has("__init__.py") || /^tests?$/.test(basename(folder.path));
  if (!isTop && !folder.has(...PROJECT_FILES) && (isInner || hasProjectAbove(folder))) return undefined;

  const settings = [...PROJECT_FILES, "requirements-dev.txt"].map(folder.read).join("\n");
  const configured = folder.has("pytest.ini", "conftest.py") || /^\[(tool[.:])?pytest\b/m.test(settings);
  const home = ["tests", "test", "."].find((name) => testsIn(join(folder.path, name), name !== ".").length > 0);
  const interpreter = interpreterOf(folder);
  if (configured) return `${interpreter} -m pytest`;
  if (folder.has("manage.py") && !/\bpytest\b/.test(settings)) return `${interpreter} manage.py test`;
  if (home === undefined) return undefined;

  const tests = testsIn(join(folder.path, home), home !== ".");
  const texts = tests.slice(0, SAMPLED_TESTS).map(readText);
  const needsPytest = texts.some(
    (text) => /\bpytest\b|^(async )?def test_/m.test(text) || !/TestCase|unittest/.test(text),
  );
  if (needsPytest || /\bpytest\b/.test(settings)) return `${interpreter} -m pytest`;
  // Discovery from the top enters packages only.
  const start = home === "." || existsSync(join(folder.path, home, "__init__.py")) ? "" : ` -s ${home}`;
  const pattern = tests.some((path) => basename(path).startsWith("test")) ? "" : " -p '*_test.py'";
  return `${interpreter} -m unittest discover${start}${pattern}`;
}

function hasProjectAbove({ upwards }: Folder): boolean {
  return upwards.slice(1).some((path) => PROJECT_FILES.some((name) => existsSync(join(path, name))));
}

function testsIn(path: string, withSubfolders: boolean): string[] {
  return list(path).flatMap((name) => {
    if (TEST_FILE.test(name)) return [join(path, name)];
    return withSubfolders && !name.includes(".") ? testsIn(join(path, name), false) : [];
  });
}

/** A virtualenv is named by a relative path, so that the workspace's copy runs and not the source's. */
function interpreterOf(folder: Folder): string {
  for (const path of folder.upwards) {
    const venv = [".venv", "venv", "env", ".env"].find((name) => existsSync(join(path, name, "pyvenv.cfg")));
    if (venv) return relative(folder.path, join(path, venv, "bin", "python"));
    if (existsSync(join(path, "uv.lock"))) return "uv run python";
    if (existsSync(join(path, "poetry.lock"))) return "poetry run python";
  }
  return "python3";
}
