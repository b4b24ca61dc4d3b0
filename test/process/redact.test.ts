import { expect, test } from "vitest";
import { withoutGitVariables } from "../../src/process/quiet-env.ts";
import { redactor, secretsIn } from "../../src/process/redact.ts";

test.each([
  ["ANTHROPIC_API_KEY", "sk-ant-0123456789", "sk-ant-0123456789"],
  ["CCC_MY-P_TOKEN", "0123456789\r\n", "0123456789"],
  ["npm_config__authToken", "npm_0123456789", "npm_0123456789"],
  ["PGPASSWORD", "correct horse", "correct horse"],
  ["AWS_SECRET_ACCESS_KEY", "/wJalr/K7MDENG/bPxRfi", "/wJalr/K7MDENG/bPxRfi"],
  ["DATABASE_URL", "postgres://app:p@ss-w0rd-1@db:5432/app", "p@ss-w0rd-1"],
  ["REDIS_URL", "redis://:0123456789@cache", "0123456789"],
  ["ANTHROPIC_CUSTOM_HEADERS", "X-Team: platform\nAuthorization: Bearer abc0123456789", "abc0123456789"],
])("%s holds a secret", (name, value, secret) => {
  expect(secretsIn({ [name]: value })).toContain(secret);
});

test.each([
  ["API_KEY", "short"],
  ["PWD", "/home/ada/project"],
  ["SSH_AUTH_SOCK", "/run/user/1000/agent"],
  ["GIT_AUTHOR_NAME", "Ada Lovelace"],
  ["GIT_CONFIG_KEY_0", "safe.directory"],
  ["GOOGLE_APPLICATION_CREDENTIALS", "/home/ada/key.json"],
  ["CLAUDE_CODE_MAX_OUTPUT_TOKENS", "10000000"],
  ["KEYBOARD_LAYOUT", "international"],
  ["PUBLIC_URL", "http://localhost:3000/@scope/name"],
  ["DATABASE_URL", "postgres://postgres:postgres@localhost/app"],
  ["POSTGRES_PASSWORD", "password"],
  ["OPENAI_API_KEY", "undefined"],
])("%s=%s is nothing to replace", (name, value) => {
  expect(secretsIn({ [name]: value })).toEqual([]);
});

test("a secret is hidden as it is and inside JSON, which stays JSON", () => {
  const secret = 'p"a\\s.s*\nword';
  const redact = redactor([secret, `${secret}-longer`]);
  expect(redact(`a ${secret}-longer b ${secret}`)).toBe("a [redacted] b [redacted]");
  const nested = JSON.stringify({ secret, inner: JSON.stringify([secret]) });
  expect(JSON.parse(redact(nested))).toEqual({ secret: "[redacted]", inner: '["[redacted]"]' });
  expect(redactor([""])("text")).toBe("text");
});

test("what a git hook inherits is dropped, and the user's own settings stay", () => {
  const kept = { GIT_SSH_COMMAND: "ssh", GIT_CONFIG_GLOBAL: "/c", PATH: "/bin" };
  const hook = { GIT_DIR: ".git", GIT_INDEX_FILE: "i", GIT_WORK_TREE: ".", GIT_CONFIG_PARAMETERS: "'a.b=c'" };
  expect(withoutGitVariables({ ...kept, ...hook })).toEqual(kept);
});
