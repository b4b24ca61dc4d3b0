// `node scripts/test.mjs all|quick|system [vitest arguments]`, behind `npm test` and its variants.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { offlinePrefix } from "./offline.mjs";
import { ensureEverything, root } from "./setup.mjs";

// The projects of vitest.config.ts. `package` needs the npm registry, so it has a pass of its own, with a network.
const SUITES = {
  // Some slow tests wait out a timeout or a CLI's retries, and one more worker uses the processor meanwhile.
  all: { offline: ["quick", "slow"], online: [], workers: Math.min(availableParallelism() + 2, 8) },
  quick: { offline: ["quick"], online: [] },
  system: { offline: ["system"], online: ["package"] },
};

const [suiteName, ...extra] = process.argv.slice(2);
const suite = SUITES[suiteName];
const namesWorkers = extra.some((argument) => /^--max-?workers/i.test(argument));
const vitest = (verb, projects, workers) => [
  process.execPath,
  join(root, "node_modules/vitest/vitest.mjs"),
  verb,
  ...extra,
  ...(workers && !namesWorkers ? [`--maxWorkers=${workers}`] : []),
  ...projects.map((project) => `--project=${project}`),
];

function hasFiles(projects) {
  if (projects.length === 0 || extra.length === 0) return projects.length > 0;
  const [command, ...args] = [...vitest("list", projects), "--filesOnly"];
  return /\.test\.ts$/m.test(spawnSync(command, args, { cwd: root, encoding: "utf8" }).stdout);
}

/** With `after`, the output is held back until that pass has ended. */
async function passes([command, ...args], { env, after }) {
  const child = spawn(command, args, { cwd: root, env, stdio: after ? ["ignore", "pipe", "pipe"] : "inherit" });
  const held = [];
  for (const name of ["stdout", "stderr"]) child[name]?.on("data", (bytes) => held.push([name, bytes]));
  let wasStopped = false;
  const passOn = (signal) => {
    wasStopped = true;
    child.kill(signal);
  };
  process.on("SIGINT", passOn).on("SIGTERM", passOn);
  const [code] = await once(child, "close");
  process.off("SIGINT", passOn).off("SIGTERM", passOn);
  await after;
  for (const [name, bytes] of held) process[name].write(bytes);
  return code === 0 && !wasStopped;
}

function offlinePass() {
  const prefix = offlinePrefix();
  if (prefix.length === 0)
    console.error("This machine allows no network namespace, so the tests run with its network.");
  // Every Node would read these certificates as it starts, which takes longer than the rest of its start.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  return passes([...prefix, ...vitest("run", suite.offline, suite.workers)], { env });
}

await ensureEverything();

const hasOnline = hasFiles(suite.online);
// When nothing matches at all, this pass runs so that vitest says so and fails.
const offline = !hasOnline || hasFiles(suite.offline) ? offlinePass() : undefined;
// Beside the other pass, one worker is enough for this one to end first.
const online = hasOnline ? passes(vitest("run", suite.online, offline && 1), { after: offline }) : undefined;
process.exitCode = (await Promise.all([offline, online])).includes(false) ? 1 : 0;
