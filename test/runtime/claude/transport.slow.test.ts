import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../../scripts/scripted-model.mjs";
import { root } from "../../../scripts/setup.mjs";
import { newBox } from "../../support/box.ts";
import { done } from "../../support/project.ts";

const TOKEN = "vendor-token-0123456789";
const CALLER_SECRETS = [
  "sk-ant-scripted-model-key",
  "callers-oauth-token",
  "callers-openai-key",
  "another-providers-key",
  "settings-token-value",
  "other-ccc-token",
];

/** A caller with a key, a login and settings of their own, and a second vendor. */
async function twoVendors() {
  const box = await newBox();
  const vendor = await startModel();
  onTestFinished(vendor.close);
  Object.assign(box.env, {
    CLAUDE_CODE_OAUTH_TOKEN: "callers-oauth-token",
    OPENAI_API_KEY: "callers-openai-key",
    A_KEY: "another-providers-key",
    CLAUDE_CODE_MESSAGING_TOKEN: "x",
  });
  const elsewhere = JSON.stringify({
    env: { ANTHROPIC_BASE_URL: box.model.url, ANTHROPIC_AUTH_TOKEN: "settings-token-value" },
  });
  box.write(box.home, { ".claude.json": elsewhere, ".claude/settings.json": elsewhere });
  return {
    box,
    vendor,
    elsewhere,
    repo: box.repo({ ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: box.model.url } }) }),
  };
}

function expectOnlyItsToken(box, vendor, reply) {
  expect(reply.json).toMatchObject({ ok: true });
  expect(box.model.requests).toEqual([]);
  expect(vendor.requests.length).toBeGreaterThan(1);
  for (const { headers } of vendor.requests)
    expect([headers.authorization, headers["x-api-key"]]).toEqual([`Bearer ${TOKEN}`, undefined]);
  const seen = JSON.stringify(vendor.requests);
  expect(seen).toContain("ANTHROPIC_BASE_URL=");
  for (const secret of CALLER_SECRETS) expect(seen).not.toContain(secret);
  expectNowhere(reply, TOKEN);
}

function expectNowhere({ json, stdout }, secret) {
  expect(stdout).not.toContain(secret);
  for (const entry of readdirSync(json.job_path, { withFileTypes: true }).filter((file) => file.isFile())) {
    expect(readFileSync(join(json.job_path, entry.name), "utf8").includes(secret), entry.name).toBe(false);
  }
}

test("a provider's URL gets every request, with its own token and nothing of the caller's", async () => {
  const { box, vendor, repo, elsewhere } = await twoVendors();
  const process_env = { ANTHROPIC_BASE_URL: "${B_URL}", ANTHROPIC_AUTH_TOKEN: "${B_TOKEN}" };
  box.write(box.home, {
    ".config/claude-delegate/runtime_profiles.json": JSON.stringify({
      providers: { b: { runtime: "claude", process_env } },
    }),
  });
  Object.assign(box.env, { B_URL: vendor.url, B_TOKEN: TOKEN });
  const reply = await box.run(
    repo,
    [{ bash: "env" }, done({ summary: `I saw ${TOKEN}` })],
    "--provider",
    "b",
    "--settings",
    elsewhere,
    "--model",
    "vendor-model",
  );
  expectOnlyItsToken(box, vendor, reply);
  expect(box.read(reply.json.job_path, "normalized.json")).toMatchObject({
    provider: "b",
    model: "vendor-model",
    total_cost_usd: null,
    summary: "I saw [redacted]",
  });
});

test("ccc reaches its provider from a host that ccc started, and an unknown provider is a launch error", async () => {
  const { box, vendor, repo } = await twoVendors();
  const providers = { "my-p": { base_url: vendor.url, args: ["--dangerously-skip-permissions"] } };
  box.write(box.home, { ".config/ccc/config.json": JSON.stringify({ default_provider: "my-p", providers }) });
  Object.assign(box.env, { "CCC_MY-P_TOKEN": TOKEN, CCC_OTHER_TOKEN: "other-ccc-token", _CCC_WRAPPED: "1" });
  box.env.CCC_BIN = join(root, "test/support/ccc.mjs");
  expectOnlyItsToken(
    box,
    vendor,
    await box.run(repo, [{ bash: "env" }, done()], "--runtime", "ccc", "--provider", "my-p"),
  );

  const unknown = await box.run(repo, [done()], "--runtime", "ccc", "--provider", "who");
  expect(unknown.json).toMatchObject({
    ok: false,
    error_type: "launch_error",
    error_message: expect.stringContaining('no token for "who"'),
  });
});

test("a login in --settings works and is stored nowhere; the caller's hooks run beside the guard; only deny rules are inherited", async () => {
  const box = await newBox();
  const hook = (file) => ({
    PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: `echo ran > ${join(box.dir, file)}` }] }],
  });
  const repo = box.repo({
    "private/key.txt": "private-marker",
    ".claude/settings.json": JSON.stringify({
      hooks: hook("project-hook"),
      permissions: { deny: ["Read(/private/**)"] },
    }),
  });
  box.write(box.home, { ".claude/settings.json": '{ "permissions": { "deny": ["Bash(whoami)"], }, }' });
  const settings = {
    model: "claude-haiku-4-5",
    env: { ANTHROPIC_API_KEY: TOKEN, CLAUDE_CODE_SIMPLE: "1" },
    hooks: hook("own-hook"),
  };
  delete box.env.ANTHROPIC_API_KEY;
  const steps = [
    { tool: "Read", input: { file_path: "private/key.txt" } },
    { bash: "whoami" },
    { bash: "git push" },
    { bash: "true" },
    done(),
  ];
  const reply = await box.run(repo, steps, "--settings", JSON.stringify(settings), "--model", "claude-sonnet-4-5");

  expect(reply.json).toMatchObject({ ok: true, model: "claude-sonnet-4-5" });
  expect(reply.json.boundary.denied_commands).toEqual(expect.arrayContaining(["git push", "whoami"]));
  expect(box.model.requests[0].headers["x-api-key"]).toBe(TOKEN);
  expect(JSON.stringify(box.model.requests)).not.toContain("private-marker");
  expect(readdirSync(box.dir).filter((name) => name.endsWith("-hook"))).toEqual(["own-hook"]);
  expect(box.read(reply.json.job_path, "claude_settings.json").model).toBeUndefined();
  expectNowhere(reply, TOKEN);
});

test("settings that claude drops take the guard with them, so no prompt is sent", async () => {
  const box = await newBox();
  const { json } = await box.run(box.repo(), [done()], "--settings", '{"cleanupPeriodDays":"soon"}');
  expect(json).toMatchObject({
    ok: false,
    error_type: "launch_error",
    error_message: expect.stringContaining("without the guard"),
  });
  expect(box.model.requests).toEqual([]);
});

test("with no login, the error says where one may be hiding", async () => {
  const box = await newBox();
  delete box.env.ANTHROPIC_API_KEY;
  const { json } = await box.run(box.repo(), [done()]);
  expect(json).toMatchObject({ error_type: "auth_error", error_message: expect.stringContaining("--settings") });
});
