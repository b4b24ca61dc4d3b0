import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { addHold, expectKept, resume, WRITE_A } from "../job/faults/scene.ts";
import { type Box, newBox, until } from "../support/box.ts";
import { processesOf } from "../support/processes.ts";
import { done } from "../support/project.ts";

const CONTAINED = { method: "pid_namespace", confirmed: true };

/** Puts `probe` on PATH. It tries to write outside the workspace, and leaves a child with no trace of the job. */
function addProbe(box: Box, repo: string) {
  const places = [repo, `${repo}/.git`, box.home, `${box.env.XDG_STATE_HOME}/claude-delegate`];
  box.write(box.bin, {
    probe: `#!/bin/sh
${places.map((place) => `touch ${place}/probed 2>&1 | grep -q Read-only || exit 1`).join("\n")}
cd / && env -i TEST_BOX="$TEST_BOX" setsid sh -c "trap '' TERM; sleep 600" >/dev/null 2>&1 &
`,
  });
  return async () => {
    expect(places.filter((place) => existsSync(`${place}/probed`))).toEqual([]);
    expect((await processesOf(box.dir)).filter(({ name }) => name === "sleep")).toEqual([]);
  };
}

describe.concurrent("--sandbox", () => {
  test.for(["worktree", "copy"])("contains the worker, the set-up and the checks in a %s", async (mode, context) => {
    const box = await newBox(context);
    const repo = box.repo();
    box.env.CARGO_TARGET_DIR = `${box.home}/target`;
    const expectContained = addProbe(box, repo);
    const steps = [
      { bash: "probe && echo a > a.txt" },
      { bash: "echo oops > README.md; git restore README.md && git status --short > status.txt" },
      done(),
    ];
    const flags = ["--setup", "probe", "--verify", 'probe && touch "$CARGO_TARGET_DIR/built" && test -e a.txt'];
    const { json } = await box.run(repo, steps, "--sandbox", "--workspace-mode", mode, ...flags);
    expect(json).toMatchObject({ ok: true, cleanup: CONTAINED, verification: { verdict: "fixed" } });
    expectKept(box, json.job_path, ["a.txt", "status.txt"]);
    expect(box.read(json.execution_workspace.path, "status.txt")).toBe("?? a.txt\n?? status.txt\n");
    await expectContained();

    const again = await resume(box, json.job_path, [{ bash: "probe && echo b > b.txt" }, done()]);
    expect(again.json).toMatchObject({ ok: true, cleanup: CONTAINED, session_id: json.session_id });
    expect(JSON.stringify(box.model.requests.at(-1).body.messages)).toContain("git restore README.md");
    expectKept(box, again.json.job_path, ["a.txt", "b.txt", "status.txt"]);
    await expectContained();
  });

  test("keeps the guard, and lets a reader read the user's own folder", async (context) => {
    const box = await newBox(context);
    const steps = [{ bash: "cat README.md" }, { bash: "git push" }, done()];
    const { json } = await box.run(box.repo(), steps, "--sandbox", "--assistant-role", "explorer");
    expect(json).toMatchObject({ ok: true, cleanup: CONTAINED, boundary: { denied_commands: ["git push"] } });
    expect(JSON.stringify(box.model.requests.at(-1).body.messages)).toContain("A project.");
  });

  test.for(["paused", "supervisor_lost"])(
    "keeps the work and the session of a job that ends as %s",
    async (type, context) => {
      const box = await newBox(context);
      const hold = addHold(box);
      const job = (await box.submit(box.repo(), [WRITE_A, { bash: "hold" }, done()], "--sandbox")).json.job_path;
      await hold.reached();
      await until(() => box.read(job, "events.jsonl").includes('"hold"'));
      if (type === "supervisor_lost") process.kill(box.read(job, "job.json").pid, "SIGKILL");
      const { json } = await box.cli([type === "paused" ? "--pause" : "--wait", "--job", job]);
      expect(json.error_type).toBe(type);
      expectKept(box, job, ["a.txt"]);
      expect((await resume(box, job, [done()])).json).toMatchObject({ ok: true, changed_files: ["a.txt"] });
    },
  );
});
