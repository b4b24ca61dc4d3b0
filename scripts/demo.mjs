// `npm start` with no arguments: the real claude CLI mends a small repository, driven by a scripted model.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { mainOffline } from "./offline.mjs";
import { script, startModel } from "./scripted-model.mjs";
import { root, runtimesBin } from "./setup.mjs";

const PROJECT = {
  "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n',
  "src/sum.js": "export const sum = (a, b) => a - b;\n",
  "test/sum.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { sum } from "../src/sum.js";

test("adds two numbers", () => assert.equal(sum(2, 3), 5));
`,
};

const TASK = "The test of src/sum.js fails. Fix the code.";
const STEPS = [
  { tool: "Read", input: { file_path: "src/sum.js" } },
  { tool: "Edit", input: { file_path: "src/sum.js", old_string: "a - b", new_string: "a + b" } },
  { result: { status: "completed", summary: "sum() subtracted; it now adds.", changed_files: ["src/sum.js"] } },
];

/** Built from nothing, so that no key, login or setting of yours is used. */
function sealedEnv(dir) {
  return {
    HOME: join(dir, "home"),
    PATH: [runtimesBin, dirname(process.execPath), process.env.PATH].join(delimiter),
    CLAUDE_DELEGATE_ARTIFACTS_ROOT: join(dir, "store"),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    ANTHROPIC_API_KEY: "no-account-is-needed",
    npm_config_update_notifier: "false",
  };
}

function makeProject(repo, env) {
  for (const [name, content] of Object.entries(PROJECT)) {
    mkdirSync(dirname(join(repo, name)), { recursive: true });
    writeFileSync(join(repo, name), content);
  }
  const identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Add sum"]]) {
    execFileSync("git", args, { cwd: repo, env, stdio: "pipe" });
  }
}

async function delegate(repo, env) {
  const model = await startModel();
  const flags = ["--cwd", repo, "--prompt", `${TASK} ${script(STEPS)}`];
  const child = spawn(process.execPath, [join(root, "dist/cli.js"), ...flags], {
    env: { ...env, ANTHROPIC_BASE_URL: model.url },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [stdout] = await Promise.all([text(child.stdout), once(child, "exit")]);
  model.close();
  return JSON.parse(stdout);
}

async function play() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "claude-delegate-demo-")));
  const [repo, env] = [join(dir, "project"), sealedEnv(dir)];
  mkdirSync(env.HOME);
  makeProject(repo, env);
  console.log(`The claude CLI in this demo is the real one. The model is not: it is a script on loopback, so no account
is needed and nothing is spent.

A repository with one failing test is in ${repo}. Running:

  claude-delegate --prompt "${TASK}"
`);

  const view = await delegate(repo, env);
  if (!view.ok) {
    console.log(`The job failed:\n${JSON.stringify(view, null, 2)}`);
    return 1;
  }
  const status = execFileSync("git", ["status", "--porcelain"], { cwd: repo, env, encoding: "utf8" });
  const runs = view.verification.runs.map((run) => `${run.command} exits ${run.exit_code} on the ${run.on}`);
  console.log(`ok:        ${view.ok}
summary:   ${view.summary}
changed:   ${view.changed_files.join(", ")} (${view.diff_summary})
verdict:   ${view.verification.verdict} (${runs.join("; ")})
checkout:  ${status ? `changed\n${status}` : "untouched"}

${readFileSync(view.artifacts.patch_path, "utf8")}
What to type next:

  npm start -s -- --status --text --job ${view.job_path}
  npm start -s -- --accept --job ${view.job_path}

With claude installed and logged in, give it a task of your own:

  npm start -s -- --cwd /your/project --prompt "Fix the failing test"`);
  return 0;
}

process.exitCode = await mainOffline(fileURLToPath(import.meta.url), play);
