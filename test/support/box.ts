import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { script, startModel } from "../../scripts/scripted-model.mjs";
import { root, runtimesBin } from "../../scripts/setup.mjs";
import { BOX_VARIABLE, endLeftovers } from "./processes.ts";

export { until } from "./until.ts";
export { script };

/** Content by relative path. Text that starts with `#!` is made executable, and null deletes. */
type Files = Record<string, string | Buffer | null>;
/** An undefined variable in `env` is removed. With `stdin: null` the child's input stays open. */
type Options = { cwd?: string; env?: NodeJS.ProcessEnv; stdin?: string | Buffer | null };

const GIT_CONFIG = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n";
const gitFolder = process.env.PATH?.split(delimiter).find((folder) => existsSync(join(folder, "git"))) ?? "/usr/bin";
const systemPath = [...new Set([dirname(process.execPath), gitFolder, "/usr/bin", "/bin", "/usr/sbin", "/sbin"])];

/**
 * A sealed place for one test: its own folders, environment and scripted model. The test fails if it leaves a
 * process behind. Under `test.concurrent`, pass the test's context.
 */
export async function newBox(context?: Pick<TestContext, "onTestFinished">) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "box-")));
  const starting = startModel();
  (context?.onTestFinished ?? onTestFinished)(async ({ task }) => {
    const leftovers = await endLeftovers(dir, task.result?.state === "fail" ? 0 : 20);
    (await starting).close();
    remove(dir);
    if (leftovers.length > 0) throw new Error(`The test left processes behind: ${leftovers.join(", ")}`);
  });
  const model = await starting;

  const [home, bin, temp] = ["home", "bin", "tmp"].map((name) => join(dir, name));
  for (const folder of [home, bin, temp]) mkdirSync(folder);
  writeFileSync(join(home, ".gitconfig"), GIT_CONFIG);
  const env: NodeJS.ProcessEnv = {
    [BOX_VARIABLE]: dir,
    PATH: [bin, runtimesBin, ...systemPath].join(delimiter),
    HOME: home,
    TMPDIR: temp,
    XDG_STATE_HOME: join(dir, "state"),
    LANG: "C.UTF-8",
    TERM: "dumb",
    GIT_CONFIG_NOSYSTEM: "1",
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "sk-ant-scripted-model-key",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    npm_config_update_notifier: "false",
  };

  /** Git's output, less the last newline. Throws if git fails. */
  const git = (cwd: string, ...args: string[]) =>
    execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity }).replace(/\n$/, "");

  let repos = 0;
  function repo(files: Files = { "README.md": "A project.\n" }, { name = "", commit = true } = {}) {
    const path = join(dir, name || `repo${++repos}`);
    write(path, files);
    git(path, "init", "--quiet");
    if (commit) {
      git(path, "add", "--all");
      git(path, "commit", "--quiet", "--allow-empty", "--message", "Start");
    }
    return path;
  }

  const launch = (argv: string[], options: Options = {}) =>
    capture(argv, { cwd: dir, ...options, env: { ...env, ...options.env } });
  const start = (args: string[], options?: Options) =>
    launch([process.execPath, join(root, "dist", "cli.js"), ...args], options);
  const cli = (args: string[], options?: Options) => start(args, options).done;
  const run = (cwd: string, steps: object[], ...flags: string[]) =>
    cli(["--prompt", `Do the task. ${script(steps)}`, ...flags], { cwd });

  return {
    dir,
    home,
    /** First on PATH, for stand-ins. */
    bin,
    /** A PATH without the pinned agent CLIs. */
    systemPath: systemPath.join(delimiter),
    /** A change to it holds for all later calls. */
    env,
    model,
    git,
    repo,
    write,
    start,
    /** Any other program, left running. */
    launch,
    cli,
    run,
    submit: (cwd: string, steps: object[], ...flags: string[]) => run(cwd, steps, "--submit", ...flags),
    /** Any other program, in the box's environment. */
    exec: (argv: string[], options?: Options) => launch(argv, options).done,
    /** A file's text, parsed if its name ends in .json. */
    read(folder: string, name: string) {
      const text = readFileSync(join(folder, name), "utf8");
      return name.endsWith(".json") ? JSON.parse(text) : text;
    },
  };
}

export type Box = Awaited<ReturnType<typeof newBox>>;

function write(dir: string, files: Files) {
  mkdirSync(dir, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    if (content === null) {
      rmSync(path, { recursive: true });
      continue;
    }
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
}

function capture([command, ...args]: string[], { cwd, env, stdin = "" }: Options) {
  const child = spawn(command, args, { cwd, env });
  child.stdin.on("error", () => {});
  if (stdin !== null) child.stdin.end(stdin);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const done = new Promise<{ code: number | null; signal: string | null }>((resolve, reject) =>
    child.on("error", reject).on("close", (code, signal) => resolve({ code, signal })),
  ).then((ending) => ({ ...ending, ...output, json: parsedOrUndefined(output.stdout) }));
  return { child, output, done };
}

function parsedOrUndefined(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function remove(dir: string) {
  try {
    rmSync(dir, { recursive: true, force: true });
  } catch {
    // A test may leave a folder that its owner cannot write to.
    execFileSync("chmod", ["-R", "u+rwX", dir]);
    rmSync(dir, { recursive: true, force: true });
  }
}
