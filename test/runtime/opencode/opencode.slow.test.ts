import { expect, test } from "vitest";
import { script } from "../../support/box.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../../support/project.ts";
import { boxOn, meddledWith, sent, setUpRuntime, toolNames, USERS_KEY, withProfiles } from "../../support/runtimes.ts";

const TIMEOUT = { timeout: 400_000 };

test("a patch made on codex is seen by a critic on opencode and one on gemini", TIMEOUT, async () => {
  const box = await boxOn("codex");
  const made = (await box.run(box.repo(BROKEN_SUM), [MEND_SUM, done()], "--no-verify")).json;
  for (const runtime of ["opencode", "gemini"] as const) {
    setUpRuntime(box, runtime);
    const steps = script(
      [{ bash: "touch src/x" }, { bash: "git diff HEAD; cat src/sum.js" }, done({ status: "no_findings" })],
      2,
    );
    const { json } = await box.cli([
      "--fork-job",
      made.job_id,
      "--runtime",
      runtime,
      "--assistant-role",
      "critic",
      "--delta-prompt",
      steps,
      "--full",
    ]);
    expect(json).toMatchObject({
      ok: true,
      runtime,
      changed_files: ["src/sum.js"],
      boundary: { denied_commands: ["touch src/x"] },
    });
    expect(sent(box)).toContain("a + b");
  }
});

test(
  "a provider's key and effort are used, a budget is kept by the model's price, and the session stays in its folder",
  TIMEOUT,
  async () => {
    const box = await boxOn("opencode");
    const repo = box.repo();
    const models = { theirs: { cost: { input: 1000, output: 5000 }, variants: { high: { reasoningEffort: "high" } } } };
    const provider = {
      vendor: {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: `${box.model.url}/vendor`, apiKey: "{env:VENDOR_KEY}" },
        models,
      },
    };
    const vendor = {
      runtime: "opencode",
      process_env: { VENDOR_KEY: "vendors-key-0123456789", OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider }) },
      extra_args: ["-m", "vendor/theirs"],
    };
    const flags = [
      ...withProfiles(box, { providers: { vendor } }),
      "--provider",
      "vendor",
      "--session-id",
      "mine",
      "--no-verify",
      "--full",
    ];
    const { json } = await box.run(
      repo,
      [{ bash: "env; echo x >> turns.txt" }],
      ...flags,
      "--level",
      "standard",
      "--max-budget-usd",
      "0.3",
      "--tools",
      "Bash,WebFetch",
    );
    expect(json).toMatchObject({
      error_type: "budget_exceeded",
      model: "vendor/theirs",
      total_cost_usd: expect.closeTo(0.4),
    });
    expect(box.model.requests[0]).toMatchObject({
      headers: { authorization: "Bearer vendors-key-0123456789" },
      body: { reasoning_effort: "high" },
    });
    expect(toolNames(box)).toEqual(["bash", "webfetch"]);
    expect(sent(box)).toContain("OPENCODE_PID=");
    expect(JSON.stringify(box.model.requests)).not.toMatch(
      new RegExp(`sk-ant-|${USERS_KEY}|XDG_CONFIG_HOME|OPENCODE_CONFIG_CONTENT`),
    );

    const moved = await box.run(repo, [done()], ...flags);
    expect([moved.code, moved.json.error_message]).toEqual([2, expect.stringContaining("only in the folder")]);
  },
);

test("a training model that opencode picks by itself is sent nothing", TIMEOUT, async () => {
  const box = await boxOn("opencode");
  const mine = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${box.model.url}/v1`, apiKey: USERS_KEY },
    models: { "big-free": {} },
  };
  box.write(box.home, {
    ".config/opencode/opencode.jsonc": JSON.stringify({ enabled_providers: ["mine"], provider: { mine } }),
  });
  const { json } = await box.run(box.repo(), [done()], "--no-verify");
  expect(json).toMatchObject({ error_type: "launch_error", error_message: expect.stringContaining("mine/big-free") });
  expect(box.model.requests).toEqual([]);
});

test("a spent quota ends the job at once, and a broken guard sends no prompt", TIMEOUT, async () => {
  const box = await boxOn("opencode");
  const repo = box.repo();
  const broken = await box.run(
    repo,
    [done()],
    "--no-verify",
    ...meddledWith(box, "opencode", 'echo > "$JOB/guard.json"'),
  );
  expect(broken.json).toMatchObject({
    error_type: "launch_error",
    error_message: expect.stringContaining("no prompt was sent"),
  });
  expect(box.model.requests).toEqual([]);

  const { json } = await box.run(repo, [{ http: 429, headers: { "retry-after": "3600" } }], "--no-verify");
  expect(json).toMatchObject({ error_type: "rate_limited" });
  expect(box.model.requests).toHaveLength(1);
});
