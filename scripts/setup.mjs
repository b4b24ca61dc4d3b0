// Installs and builds whatever a clone lacks. It needs nothing but Node, and writes only to stderr.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
const runtimes = join(root, "test", "runtimes");
export const runners = join(root, "test", "runners");
export const runtimesBin = join(runtimes, "node_modules", ".bin");

// Until its install script has run, each of these commands is a small stub that prints an error.
const INSTALL_SCRIPTS = { claude: "@anthropic-ai/claude-code", opencode: "opencode-ai" };
const LARGEST_STUB_BYTES = 1024 * 1024;
const BUILD_INPUTS = [
  "src",
  "profiles",
  "scripts/build.mjs",
  "scripts/build-parsers.mjs",
  "scripts/build-test-hooks.mjs",
  "scripts/build-types.mjs",
  "scripts/build-ui.mjs",
  "scripts/launcher.cjs",
  "package.json",
  "package-lock.json",
];

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

function step(what, [command, ...args], cwd) {
  console.error(`${what}...`);
  const { status, error, stdout, stderr } = spawnSync(command, args, { cwd, encoding: "utf8", maxBuffer: Infinity });
  if (status === 0) return;
  console.error(`${error?.message ?? stdout + stderr}\n${what} failed: \`${[command, ...args].join(" ")}\` in ${cwd}`);
  process.exit(1);
}

function matchesLock(folder, withDev) {
  return Object.entries(readJson(folder, "package-lock.json").packages).every(([path, locked]) => {
    if (path === "" || (locked.dev && !withDev)) return true;
    if (!existsSync(join(folder, path, "package.json"))) return locked.optional || locked.devOptional;
    return readJson(folder, path, "package.json").version === locked.version;
  });
}

function install(what, verb, folder, withDev) {
  if (matchesLock(folder, withDev)) return;
  // Where node_modules is a link, npm would empty the folder that it points at.
  rmSync(join(folder, "node_modules"), { recursive: true, force: true });
  // An outer npm hands its own settings down, such as --global and --dry-run.
  const here = ["--global=false", "--location=project", "--dry-run=false", `--prefix=${folder}`];
  const kinds = [withDev ? "--include=dev" : "--omit=dev", "--include=optional"];
  step(
    `Installing ${what}`,
    ["npm", ...verb, "--ignore-scripts", "--no-audit", "--no-fund", ...here, ...kinds],
    folder,
  );
}

export function ensureDependencies() {
  install("dependencies", ["ci"], root, true);
}

/** The demo needs only claude, so the other CLIs are listed as devDependencies. */
export function ensureRuntimes({ onlyClaude = false } = {}) {
  // `npm ci` refuses a lock that lacks the binaries of some platform. This keeps to the lock, and fetches such a one.
  const verb = ["install", "--no-save"];
  install(onlyClaude ? "the pinned Claude Code" : "the pinned agent CLIs", verb, runtimes, !onlyClaude);
  for (const [command, name] of Object.entries(INSTALL_SCRIPTS)) {
    const size = statSync(join(runtimesBin, command), { throwIfNoEntry: false })?.size;
    if (size === undefined || size > LARGEST_STUB_BYTES) continue;
    const folder = join(runtimes, "node_modules", name);
    step(`Setting up ${command}`, ["sh", "-c", readJson(folder, "package.json").scripts.postinstall], folder);
  }
}

function ensureRunners() {
  install("the pinned test runners", ["install", "--no-save"], runners, true);
}

function lastChange(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(path).map((name) => lastChange(join(path, name))));
}

export function isBuilt() {
  const built = lastChange(join(root, "dist", "cli.js"));
  return BUILD_INPUTS.every((input) => lastChange(join(root, input)) < built);
}

export function ensureBuild() {
  if (isBuilt()) return;
  step("Building", [process.execPath, join(root, "scripts", "build.mjs")], root);
}

/** All that the tests need. The agent CLIs are the largest download, so a second process fetches them meanwhile. */
export async function ensureEverything() {
  const program = `(await import(${JSON.stringify(import.meta.url)})).ensureRuntimes();`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", program], { stdio: ["ignore", 2, 2] });
  ensureDependencies();
  ensureRunners();
  ensureBuild();
  const [code] = await once(child, "exit");
  if (code !== 0) process.exit(1);
}
