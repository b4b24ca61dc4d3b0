import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { done } from "../support/project.ts";
import { boxOn, withLauncher, withProfiles } from "../support/runtimes.ts";

test.each(["codex", "gemini", "opencode"] as const)(
  "%s edits under --sandbox, and cannot write the source",
  { timeout: 400_000 },
  async (runtime) => {
    const box = withLauncher(await boxOn(runtime));
    const repo = box.repo();
    box.env.TARGET = Buffer.from(join(repo, "escaped.txt")).toString("hex");
    const attempt = `node -e 'require("fs").writeFileSync(Buffer.from(process.env.TARGET, "hex"), "")' 2>&1 | grep -o EROFS > made.txt`;
    const profiles = withProfiles(box, { runtimes: { codex: { sandbox_mode: "danger-full-access" } } });
    const { json } = await box.run(
      repo,
      [{ bash: attempt }, done()],
      "--sandbox",
      "--no-verify",
      "--full",
      ...profiles,
    );
    expect(json).toMatchObject({ ok: true, changed_files: ["made.txt"], cleanup: { method: "pid_namespace" } });
    expect(box.read(json.job_path, "workspace.patch")).toContain("+EROFS");
    expect(json.warnings.join().includes("danger-full-access")).toBe(runtime === "codex");
    expect(existsSync(join(repo, "escaped.txt"))).toBe(false);
  },
);
