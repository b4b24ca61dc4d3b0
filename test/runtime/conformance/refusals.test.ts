import { expect, test } from "vitest";
import { newBox } from "../../support/box.ts";
import { withProfiles } from "../../support/runtimes.ts";

test("what a runtime could not keep is refused before a job exists", { timeout: 400_000 }, async () => {
  const box = await newBox();
  const repo = box.repo();
  const profiles = withProfiles(box, {
    providers: {
      wide: { runtime: "codex", extra_args: ["-c", 'sandbox_mode="danger-full-access"'] },
      open: { runtime: "gemini", process_env: { GOOGLE_GEMINI_BASE_URL: box.model.url } },
    },
  });
  const refusal = async (...flags: string[]) => {
    const { code, json } = await box.run(repo, [], ...profiles, ...flags);
    expect(code).toBe(2);
    return json.error_message;
  };
  expect(await refusal("--runtime", "auto", "--max-budget-usd", "1")).toContain("codex reports no cost");
  expect(await refusal("--runtime", "gemini", "--max-budget-usd", "1")).toContain("gemini reports no cost");
  expect(await refusal("--runtime", "codex", "--tools", "Read")).toContain("only through its shell");
  expect(await refusal("--runtime", "codex", "--sandbox")).toContain("cannot start inside --sandbox");
  expect(await refusal("--runtime", "opencode", "--tools", "LSP")).toContain("opencode does not have");
  expect(await refusal("--runtime", "opencode", "--resume-session-id", "ses_other")).toContain("only in the folder");
  expect(await refusal("--provider", "wide")).toContain("would undo the limits");
  expect(await refusal("--provider", "open")).toContain("no credential");

  box.write(box.home, {
    ".codex/config.toml": 'model = "m"\ntoken = "sk-unclosed-secret\n',
    ".config/opencode/opencode.json": '{ "model": "zen/model-free" }',
  });
  const malformed = await refusal("--runtime", "codex");
  expect(malformed).toMatch(/config\.toml is not valid TOML: .* line 2/);
  expect(malformed).not.toContain("sk-unclosed");
  expect(await refusal("--runtime", "opencode")).toContain("public_paths");

  box.env.PATH = `${box.bin}:${box.systemPath}`;
  expect(await refusal("--runtime", "auto")).toContain("found none");
  box.write(box.bin, { claude: "#!/bin/sh\n", gemini: "#!/bin/sh\n" });
  expect(await refusal("--runtime", "auto", "--tools", "LSP")).toContain("gemini does not have");
});
