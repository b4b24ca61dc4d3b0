import { expect, test } from "vitest";
import { newBox } from "../../support/box.ts";
import { done } from "../../support/project.ts";

test("a whole settings.json works as --settings, and no key in it is stored", async () => {
  const box = await newBox();
  delete box.env.ANTHROPIC_API_KEY;
  const settings = {
    apiKeyHelper: "echo 'sk-kept-out-1'",
    env: { BASH_MAX_TIMEOUT_MS: 60000 },
    permissions: { defaultMode: "plan" },
    mcpServers: { hub: { command: "hub", env: { HUB_TOKEN: "sk-kept-out-2" } } },
  };
  const steps = [{ bash: "env; touch a" }, done()];
  const { json } = await box.run(box.repo(), steps, "--settings", JSON.stringify(settings));
  expect(json).toMatchObject({ ok: true, changed_files: ["a"] });
  expect(box.model.requests[0].headers["x-api-key"]).toBe("sk-kept-out-1");
  expect(await box.exec(["grep", "-rl", "-D", "skip", "sk-kept-out", json.job_path])).toMatchObject({ code: 1 });
});
