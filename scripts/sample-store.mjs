// Records a small store, made by the built CLI, with its source: node scripts/sample-store.mjs OUT.json
// Run it once for each new format. The sample of an older format is never made again.

import { isUtf8 } from "node:buffer";
import { execFileSync, spawnSync } from "node:child_process";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { script } from "./scripted-model.mjs";
import { ensureBuild, root } from "./setup.mjs";

const [out] = process.argv.slice(2);
if (!out) throw new Error("Usage: node scripts/sample-store.mjs OUT.json");
ensureBuild();
const folder = realpathSync(mkdtempSync(join(tmpdir(), "sample-")));
const [store, source] = [join(folder, "store"), join(folder, "source")];
const options = { cwd: source, env: { PATH: process.env.PATH, HOME: folder, CLAUDE_DELEGATE_ARTIFACTS_ROOT: store } };

const cli = (...args) => JSON.parse(spawnSync(process.execPath, [join(root, "dist/cli.js"), ...args], options).stdout);
const writes = (name) => ({ bash: `echo ${name} > ${name}` });
const DONE = { result: { status: "completed", summary: "Done." }, cost: 0.25 };
const WORKER = ["--runtime-bin", join(root, "test/support/stand-in.mjs"), "--verify", "test ! -e failed"];
const run = (name, last = DONE, ...flags) =>
  cli("--prompt", `Write ${name}.\n${script([writes(name), last])}`, ...WORKER, ...flags);

async function makeJobs() {
  const compacted = run("compacted");
  cli("--compact-terminal-older-than-hours", "0");
  const [finished, failed] = [run("finished", DONE, "--session-id", "worker"), run("failed")];
  const resumed = cli(
    "--resume-job",
    finished.job_id,
    "--delta-prompt",
    `Go on.\n${script([writes("resumed"), DONE], 2)}`,
  );
  const paused = run("paused", { hang: true }, "--submit");
  while (!existsSync(join(store, "workspaces", paused.job_id, "work/source/paused"))) await sleep(50);
  cli("--pause", "--job", paused.job_id);
  const accepted = run("accepted");
  cli("--accept", "--job", accepted.job_id);
  const jobs = { compacted, finished, failed, resumed, paused, accepted };
  return Object.fromEntries(Object.entries(jobs).map(([name, job]) => [name, job.job_id]));
}

function withPlaceholders(bytes) {
  const places = {
    STORE: store,
    SOURCE: source,
    HOME: folder,
    NODE: process.execPath,
    PROJECT: join(root, ".").replace(/\/$/, ""),
  };
  return Object.entries(places).reduce((text, [name, path]) => text.replaceAll(path, `{{${name}}}`), String(bytes));
}

/** By path: text, `{gzip}`, `{base64}`, or null for an empty folder. As in a backup, there are no FIFOs. */
function contentsOf(top) {
  const files = {};
  for (const name of readdirSync(top, { recursive: true }).sort()) {
    const stats = lstatSync(join(top, name));
    if (stats.isDirectory() && readdirSync(join(top, name)).length === 0) files[name] = null;
    if (!stats.isFile()) continue;
    const bytes = readFileSync(join(top, name));
    if (name.endsWith(".gz")) files[name] = { gzip: withPlaceholders(gunzipSync(bytes)) };
    else files[name] = isUtf8(bytes) ? withPlaceholders(bytes) : { base64: bytes.toString("base64") };
  }
  return files;
}

try {
  mkdirSync(source);
  writeFileSync(join(source, "README.md"), "A project.\n");
  writeFileSync(join(folder, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  for (const args of [
    ["init", "--template=", "-b", "main"],
    ["add", "."],
    ["commit", "--message", "Start"],
  ]) {
    execFileSync("git", args, options);
  }
  const jobs = await makeJobs();
  writeFileSync(out, `${JSON.stringify({ jobs, source: contentsOf(source), store: contentsOf(store) }, null, 1)}\n`);
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
