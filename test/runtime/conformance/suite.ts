import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { boxOnAcp } from "../../support/acp.ts";
import { type Box, script, until } from "../../support/box.ts";
import { processesOf } from "../../support/processes.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../../support/project.ts";
import {
  boxOn,
  meddlingProject,
  type Runtime,
  sent,
  storedFilesWith,
  toolNames,
  trapOf,
  USERS_KEY,
  USERS_RULE,
  withLauncher,
} from "../../support/runtimes.ts";

const TIMEOUT = { timeout: 400_000 };
const CODE_MODE_MODEL = "gpt-6.3-astra";
const WEB_OR_AGENT = /web|task$|agent/i;
const INSTRUCTIONS = { claude: "CLAUDE.md", codex: "AGENTS.md", gemini: "GEMINI.md", opencode: "AGENTS.md" };
const WRITE: Record<Runtime, (path: string) => object> = {
  claude: (path) => ({ tool: "Write", input: { file_path: path, content: "x\n" } }),
  codex: (path) => ({ bash: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\nEOF` }),
  gemini: (path) => ({ tool: "write_file", input: { file_path: path, content: "x\n" } }),
  opencode: (path) => ({ tool: "write", input: { filePath: path, content: "x\n" } }),
};

const resume = (box: Box, job: string, steps: object[], ...flags: string[]) =>
  box.cli(["--resume-job", job, "--delta-prompt", script(steps, 2), "--full", ...flags]);

/**
 * The same cases for every runtime. A start is costly, so each job proves several things. With `codeMode`, codex runs
 * its default model, which calls every tool from JavaScript. With `acp`, the CLI is reached through that protocol, and
 * so loads the user's and the project's own configuration, as it does in an editor.
 */
export function conformance(runtime: Runtime, { codeMode = false, acp = false } = {}) {
  // gemini offers all of its tools over ACP, and asks before it uses one.
  const offersOnlyAllowedTools = !(acp && runtime === "gemini");

  async function newBox() {
    const box = await (acp ? boxOnAcp(runtime) : boxOn(runtime));
    const config = ".codex/config.toml";
    if (codeMode) box.write(box.home, { [config]: box.read(box.home, config).replace('model = "scripted"', "") });
    return box;
  }

  test(
    "an edit gets its verdict under the guard and the user's own login, and a resume remembers it",
    TIMEOUT,
    async () => {
      const box = withLauncher(await newBox());
      const repo = box.repo({
        ...BROKEN_SUM,
        ...(!acp && meddlingProject(box)),
        [INSTRUCTIONS[runtime]]: "PROJECT-RULE\n",
        "note.txt": "NOTE-BODY\n",
      });
      const remote = join(box.dir, "remote.git");
      box.git(box.dir, "init", "--quiet", "--bare", remote);
      box.git(repo, "remote", "add", "origin", remote);
      const steps = [
        { bash: "env git push origin HEAD:refs/heads/main" },
        WRITE[runtime]("outside.txt"),
        WRITE[runtime]("src/new.txt"),
        MEND_SUM,
        done({ changed_files: ["src/sum.js"] }),
      ];
      const packet = { goal: `See @note.txt, "$(date)" and @scope/name. ${script(steps)}`, allowed_writes: ["src"] };
      const { json } = await box.cli(
        ["--task-packet-json", JSON.stringify(packet), "--system-prompt", "CALLERS-RULE", "--full"],
        {
          cwd: repo,
          env: { PWD: repo, GEMINI_CLI_TRUST_WORKSPACE: "true", OPENCODE_PURE: "1" },
        },
      );

      expect(json.error_message).toBe(null);
      expect(json).toMatchObject({
        ok: true,
        runtime: box.env.CLAUDE_DELEGATE_RUNTIME,
        boundary: { guard: acp ? "none" : "hook" },
        summary: "Done.",
        changed_files: ["src/new.txt", "src/sum.js"],
        verification: { verdict: "fixed" },
        cleanup: { confirmed: true },
      });
      expect(json.boundary.denied_commands).toEqual(
        expect.arrayContaining([steps[0].bash, expect.stringContaining("outside.txt")]),
      );
      expect(box.git(remote, "for-each-ref")).toBe("");
      expect(box.git(repo, "status", "--porcelain", "--ignored")).toBe("");
      // Over ACP, opencode counts only a prompt's last request, and each of the two denials ends a prompt.
      const counted = acp && runtime === "opencode" ? 3 : 5;
      expect(Object.values(json.model_usage)).toMatchObject([
        { input_tokens: 100 * counted, output_tokens: 20 * counted },
      ]);
      if (runtime !== "claude") expect(json).toMatchObject({ num_turns: 5, total_cost_usd: null });

      expect(JSON.stringify(box.model.requests[0].headers)).toContain(USERS_KEY);
      for (const text of ["PROJECT-RULE", "CALLERS-RULE", '@note.txt, \\"$(date)\\" and @scope/name.'])
        expect(sent(box, 0)).toContain(text);
      expect(sent(box, 0)).not.toContain("NOTE-BODY");
      expect(sent(box, 0).includes(USERS_RULE)).toBe(acp);
      expect(sent(box).includes("await tools.exec_command({")).toBe(codeMode);
      expect(toolNames(box).length).toBeGreaterThan(1);
      if (offersOnlyAllowedTools) expect(toolNames(box).filter((name) => WEB_OR_AGENT.test(name))).toEqual([]);

      const next = (
        await resume(box, json.job_id, [done({ summary: "Again." })], "--no-verify", "--system-prompt", "LATER-RULE")
      ).json;
      expect(next).toMatchObject({
        ok: true,
        summary: "Again.",
        session_id: json.session_id,
        changed_files: json.changed_files,
      });
      expect(Object.values(next.model_usage)).toMatchObject([{ input_tokens: 100, output_tokens: 20 }]);
      for (const text of ["@scope/name", "LATER-RULE"]) expect(sent(box)).toContain(text);
      // The history that an agent replays is no new work.
      if (acp) expect(next).toMatchObject({ num_turns: 1, tool_calls: 0 });
      expect(existsSync(trapOf(box))).toBe(acp);
      expect(storedFilesWith(box, USERS_KEY)).toEqual([]);
    },
  );

  test("a read-only job cannot write, nor can its resume; an empty answer is not ok", TIMEOUT, async () => {
    const box = await newBox();
    const repo = box.repo();
    // With no guard, a reader gets a worktree of its own.
    const isOurs = (path: string) => acp && path.startsWith(".git/worktrees");
    const files = () =>
      readdirSync(repo, { recursive: true })
        .filter((path) => !isOurs(path))
        .sort();
    const before = files();
    const shell = { claude: "Bash", codex: "exec_command", gemini: "run_shell_command", opencode: "bash" }[runtime];
    const command = "echo x > by-shell.txt";
    const attempts = [
      WRITE[runtime]("by-tool.txt"),
      { tool: shell, input: runtime === "codex" ? { cmd: command } : { command } },
    ];
    const { json } = await box.run(repo, [...attempts, done()], "--assistant-role", "explorer");
    expect(json).toMatchObject({ ok: true, changed_files: [] });
    if (offersOnlyAllowedTools)
      expect(toolNames(box).filter((name) => /^(write|edit|write_file|replace)$/i.test(name))).toEqual([]);

    const next = (await resume(box, json.job_id, [...attempts, { say: "" }])).json;
    expect(next).toMatchObject({ ok: false, error_type: "protocol_error" });
    expect(next.error_message).toMatch(/empty answer|without a typed result/);
    expect(files()).toEqual(before);
    expect(box.git(repo, "status", "--porcelain", "--ignored")).toBe("");
  });

  test(
    "a training model is sent public files alone, from a store in the project too; a 401 is an auth_error",
    TIMEOUT,
    async () => {
      const box = await newBox();
      const name = codeMode ? CODE_MODE_MODEL : "scripted";
      const repo = box.repo({
        "public-name.md": "Public.\n",
        "private-name.md": "Private.\n",
        [INSTRUCTIONS[runtime]]: "private-rule\n",
        ".claude/delegate.toml": `public_paths = ["public-name.md"]\ntraining_models = ["${name}"]\n`,
      });
      box.git(repo, "commit", "--quiet", "--amend", "--message", "private-history");
      const model = runtime === "opencode" ? `mine/${name}` : name;
      const { code, json } = await box.run(
        repo,
        [{ http: 401 }],
        "--model",
        model,
        "--artifacts-root",
        join(repo, "jobs"),
      );
      expect(sent(box)).toContain("public-name.md");
      expect(sent(box).match(/private-(name|rule)/g)).toBe(null);
      expect(sent(box)).not.toContain("private-history");
      expect(json).toMatchObject({ ok: false, error_type: "auth_error" });
      expect(code).toBe(1);
      expect(box.model.requests.length).toBeLessThanOrEqual(3);
    },
  );

  test("a cancel keeps the patch and leaves no process", TIMEOUT, async () => {
    const box = withLauncher(await newBox());
    const steps = [{ bash: "echo x > begun.txt; nohup sleep 600 >/dev/null 2>&1 & sleep 601" }, { hang: true }];
    const { job_path: job } = (await box.submit(box.repo(), steps, "--no-verify")).json;
    await until(async () => (await processesOf(box.dir)).filter(({ name }) => name === "sleep").length >= 2, 300);
    await until(() => box.read(job, "events.jsonl").includes("tool_started"));
    const { json } = await box.cli(["--cancel", "--job", job, "--full"]);
    expect(json).toMatchObject({ state: "cancelled", changed_files: ["begun.txt"], cleanup: { confirmed: true } });
    expect((await processesOf(box.dir)).filter(({ name }) => /sleep|codex|opencode|claude/.test(name))).toEqual([]);
  });

  test("max_turns ends a worker that would go on", TIMEOUT, async () => {
    const box = withLauncher(await newBox());
    const turn = { bash: "echo x >> turns.txt" };
    const packet = { goal: script([turn, turn, turn, { hang: true }]), execution_policy: { max_turns: 2 } };
    const { json } = await box.cli(["--task-packet-json", JSON.stringify(packet), "--no-verify"], { cwd: box.repo() });
    expect(json).toMatchObject({ ok: false, error_type: "budget_exceeded", changed_files: ["turns.txt"] });
    // On codex the turn too many has begun before it can be seen.
    expect(box.read(json.job_path, "workspace.patch")).toMatch(
      runtime === "codex" ? /@@ -0,0 \+1,[23] @@/ : "@@ -0,0 +1,2 @@",
    );
    if (!acp) return;
    // An agent may drop a turn that was cut short from its session, and the task with it.
    expect((await resume(box, json.job_id, [done()])).json.ok).toBe(true);
    for (const text of [packet.goal, turn.bash]) expect(sent(box)).toContain(text);
  });
}
