import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { boxOnAcp } from "../support/acp.ts";
import { script } from "../support/box.ts";
import { done } from "../support/project.ts";
import { sent, withLauncher } from "../support/runtimes.ts";

test.for(["gemini", "opencode"] as const)(
  "--sandbox holds %s over ACP, where no guard does, and keeps its session",
  { timeout: 400_000 },
  async (runtime) => {
    const box = withLauncher(await boxOnAcp(runtime));
    const repo = box.repo();
    const places = [repo, box.home, `${box.home}/.gemini`, `${box.home}/.config/opencode`];
    box.write(box.bin, { probe: `#!/bin/sh\n${places.map((place) => `touch ${place}/probed`).join("\n")}\n` });
    const { json } = await box.run(repo, [{ bash: "probe; echo a > a.txt" }, done()], "--sandbox", "--no-verify");
    expect(json.error_message).toBeUndefined();
    expect(json).toMatchObject({ ok: true, changed_files: ["a.txt"], cleanup: { method: "pid_namespace" } });
    expect(sent(box)).toContain("Read-only file system");
    expect(places.filter((place) => existsSync(`${place}/probed`))).toEqual([]);

    const again = await box.cli(["--resume-job", json.job_id, "--delta-prompt", script([done()], 2)]);
    expect(again.json).toMatchObject({ ok: true, session_id: json.session_id });
    expect(sent(box)).toContain("probe; echo a");
  },
);
