// A container that runs as root leaves files in a workspace that the user can neither move nor delete.
import { chownSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/setup.mjs";
import { newBox, script, until } from "../support/box.ts";
import { done } from "../support/project.ts";
import { STAND_IN } from "../support/stand-in.ts";

const ANOTHER_USER = 65534;
const isRoot = process.getuid?.() === 0;
const PLAIN_CLI = [...(isRoot ? ["setpriv", "--bounding-set=-all"] : []), process.execPath, join(root, "dist/cli.js")];

test("a check may leave the whole workspace read-only", async () => {
  const box = await newBox();
  const args = ["--prompt", script([{ bash: "touch b" }, done()]), "--verify", "chmod -R a-w .", ...STAND_IN];
  expect((await box.exec([...PLAIN_CLI, ...args], { cwd: box.repo() })).json).toMatchObject({ ok: true });
});

// Only root can give a folder away. The CLI runs without root's powers.
test.runIf(isRoot).for(["worker", "check"])(
  "a folder of another user's that the %s leaves is an open risk, and the patch lands",
  async (who) => {
    const box = await newBox();
    const cwd = box.repo({ ".gitignore": "__pycache__\n" });
    const cli = (...args: string[]) => box.exec([...PLAIN_CLI, ...args], { cwd });
    const waitForOwner = "until test ! -O __pycache__; do sleep 0.1; done";
    const leave = `test -d __pycache__ || { mkdir __pycache__ && touch __pycache__/a.pyc && ln -s "$PWD/__pycache__" ${box.dir}/made && ${waitForOwner}; }`;
    const steps = [{ bash: who === "worker" ? `touch b; ${leave}` : "touch b" }, done()];
    // An early run of the base would leave the one link in a folder that is then removed.
    const check = ["--verify", who === "check" ? leave : "true", "--no-early-base"];
    const running = cli("--prompt", script(steps), ...check, ...STAND_IN);
    await until(() => existsSync(join(box.dir, "made")));
    chownSync(join(box.dir, "made"), ANOTHER_USER, ANOTHER_USER);
    const { json: job } = await running;
    expect(job).toMatchObject({ ok: true, open_risks: [expect.stringMatching(/another user owns.*: __pycache__\./)] });
    expect((await cli("--accept", "--job", job.job_id)).json).toMatchObject({ ok: true, changed_files: ["b"] });
  },
);
