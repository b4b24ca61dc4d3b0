// The supervisor's peak memory while its worker prints 600 MB, one line of it 50 MB: node scripts/bench/flood.mjs [KIND...]
// Linux only, as it reads the kernel's own high-water mark. Exits 1 over 150 MB, or if a job loses its result.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { script } from "../scripted-model.mjs";
import { ensureBuild, root } from "../setup.mjs";

const MB = 1_000_000;
const LIMIT_MB = 150;
const KINDS = {
  noise: { as: "noise", line: 1000 },
  stderr: { as: "stderr", line: 1000 },
  messages: { as: "messages", line: 1000 },
  tools: { as: "tools", line: 1000 },
  "1mb-events": { as: "tools", line: MB },
  "longest-events": { as: "messages", line: 16 * MB },
};

function peakOf(pid) {
  try {
    return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024) / MB;
  } catch {
    return null;
  }
}

async function measure(kind) {
  const dir = mkdtempSync(join(tmpdir(), "flood-"));
  const cwd = join(dir, "source");
  mkdirSync(cwd);
  writeFileSync(join(cwd, "README.md"), "A project.\n");
  // With a secret in the environment, every line is searched for it.
  const env = { PATH: process.env.PATH, HOME: dir, ANTHROPIC_API_KEY: "sk-ant-made-up-for-the-flood" };
  const cli = (...args) =>
    JSON.parse(execFileSync(process.execPath, [join(root, "dist/cli.js"), ...args], { cwd, env }));
  const half = { flood: 275 * MB, ...KINDS[kind] };
  const steps = [half, { ...half, flood: 1, line: 50 * MB }, half, { result: { status: "completed", summary: kind } }];
  const standIn = join(root, "test/support/stand-in.mjs");
  const job = cli("--submit", "--prompt", script(steps), "--runtime-bin", standIn, "--verify", "sleep 0.2").job_path;
  const { pid } = JSON.parse(readFileSync(join(job, "job.json"), "utf8"));
  let peak = 0;
  for (let now = peakOf(pid); now !== null; now = peakOf(pid)) {
    peak = now;
    await sleep(20);
  }
  const { ok, summary } = cli("--status", "--job", job);
  const logged = ["stdout.jsonl", "stderr.txt", "events.jsonl"].map((name) => statSync(join(job, name)).size);
  rmSync(dir, { recursive: true });
  const largestLog = Math.round(Math.max(...logged) / MB);
  return { kind, peak_rss_mb: Math.round(peak), ok: ok && summary === kind, largest_log_mb: largestLog };
}

const kinds = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(KINDS);
if (process.platform !== "linux" || kinds.some((kind) => !Object.hasOwn(KINDS, kind))) {
  console.error(`Usage, on Linux: node scripts/bench/flood.mjs [${Object.keys(KINDS).join("|")}]...`);
  process.exit(2);
}
ensureBuild();
for (const kind of kinds) {
  const figures = await measure(kind);
  console.log(JSON.stringify(figures));
  if (!figures.ok || !(figures.peak_rss_mb > 0 && figures.peak_rss_mb < LIMIT_MB)) process.exitCode = 1;
}
