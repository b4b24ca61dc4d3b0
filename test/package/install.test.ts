import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { leaveNpmScript } from "../../scripts/npm-env.mjs";
import { root } from "../../scripts/setup.mjs";
import { newBox, script } from "../support/box.ts";
import { offlineWithModel } from "../support/offline.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../support/project.ts";
import { freshCheckout } from "./checkout.ts";

const INSTALL_MS = 600_000;

/** npm, with the user's own registry settings and cache. It starts no agent CLI. */
function npm(cwd, ...args) {
  const env = { ...process.env };
  leaveNpmScript(env);
  execFileSync("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd, env, stdio: "pipe" });
}

async function expectRunsAJob(box, prefix) {
  const bin = join(prefix, "bin", "claude-delegate");
  const { json } = await box.exec(offlineWithModel(bin, "--prompt", script([{ bash: "git push" }, MEND_SUM, done()])), {
    cwd: box.repo(BROKEN_SUM),
  });
  expect(json).toMatchObject({
    ok: true,
    verification: { verdict: "fixed" },
    boundary: { denied_commands: ["git push"] },
  });
  const installed = readdirSync(join(prefix, "lib/node_modules/claude-delegate"));
  expect(installed).toEqual(
    expect.arrayContaining(["SKILL.md", "profiles", "dist", ".claude-plugin", "bin", "commands", "hooks"]),
  );
  expect(installed).not.toContain("test");
}

test("installed from a tarball, the package runs a job", { timeout: INSTALL_MS }, async () => {
  const box = await newBox();
  const checkout = freshCheckout(box);
  symlinkSync(join(root, "node_modules"), join(checkout, "node_modules"));
  npm(checkout, "pack", "--pack-destination", box.dir);
  const tarball = readdirSync(box.dir).find((name) => name.endsWith(".tgz"));
  npm(box.dir, "install", "--global", "--prefix", join(box.dir, "prefix"), `./${tarball}`);
  await expectRunsAJob(box, join(box.dir, "prefix"));
});

test("installed from a git URL, the package runs a job", { timeout: INSTALL_MS }, async () => {
  const box = await newBox();
  npm(
    box.dir,
    "install",
    "--global",
    "--install-links",
    "--prefix",
    join(box.dir, "prefix"),
    `git+file://${freshCheckout(box)}`,
  );
  await expectRunsAJob(box, join(box.dir, "prefix"));
});
