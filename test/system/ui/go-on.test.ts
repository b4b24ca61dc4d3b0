// The ways on from a job that stopped, failed its checks, or did not land.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { withGitHub } from "../github.ts";
import { openPage, serve, task } from "./browser.ts";

const FLAG = /(?<![\w-])--[a-z]/;

test("a stopped job is resumed, a failed check is run again, and an answer is marked as read", async () => {
  const box = await newBox();
  const repo = box.repo();
  const ready = join(box.dir, "ready");
  const [stopped, red, answer] = await Promise.all([
    task(box, repo, "Stopped.", [{ bash: "touch half" }, { http: 429 }]),
    task(box, repo, "Red.", [{ bash: "touch a" }, done()], "--verify", `test -e ${ready}`),
    task(box, repo, "Explain.", [done({ summary: "It adds." })]),
  ]);
  const { page, go, sees, press, region, offered, listed, eventually, expectAccessible } = await openPage(
    await serve(box),
    stopped,
  );
  await press("Resume");
  // A retry would have played the script again.
  await sees("The script ran out.", region("The worker's account"));
  await sees("half", region("Diff"));
  await go(stopped);
  await sees("This is not the latest round.");
  expect(await offered()).not.toContain("Resume");

  await go(red);
  await sees(`claude-delegate doctor ${red.job_id} --checks`, region("Verdict"));
  await sees(`claude-delegate reverify ${red.job_id} --accept-verdict broken_before`, region("Verdict"));
  const places = await page.locator(".actions button").allTextContents();
  await press("Accept");
  await sees("It lands only with “Accept anyway”, or after a passing “Verify again”.", page.getByRole("alert"));
  await expectAccessible();
  await press("Verify again");
  await sees("verified again at");
  await sees("with and without the patch", page.getByRole("alert"));
  writeFileSync(ready, "");
  await press("Verify again");
  await sees("The checks pass now.");
  expect(await page.locator(".actions button").allTextContents()).toEqual(places);

  await go(answer);
  await sees("It adds.");
  await press("Mark as read");
  await sees("Marked as read.");
  await eventually(listed).toEqual(["Needs you", "Stopped.", "Ready", "Red.", "Done", "Explain."]);
  expect(box.git(repo, "status", "--porcelain")).toBe("");
});

test("a landing that fails its checks, its push or its pull request stays in the inbox, with ways on", async () => {
  const { box, repo, git, hub, remote, call } = await withGitHub();
  const bare = remote("origin", "team");
  box.write(repo, { uncommitted: "" });
  const job = await task(box, repo, "Add b.", [{ bash: "touch b" }, done()], "--verify", "cat uncommitted");
  const { page, list, sees, press, region, listed, eventually, expectAccessible } = await openPage(
    await serve(box),
    job,
  );
  const panel = region("Failed landing");
  async function needsYou(heading) {
    await sees(heading, panel);
    await eventually(listed).toEqual(["Needs you", "Add b."]);
    await sees("landing failed", list);
    expect(await panel.locator(".prose").innerText()).not.toMatch(FLAG);
    await eventually(() => page.locator(":is(.list, header) .badge.good").count()).toBe(0);
  }
  await press("Branch or PR");
  await page.getByLabel("Branch name").fill("fix/b");
  await press("Open a pull request");
  await sees("cat: uncommitted: No such file", panel);
  await page.reload();
  await needsYou("The checks failed, so it did not land as a pull request from fix/b");
  await expectAccessible();

  renameSync(bare, `${bare}.away`);
  await press("Accept unchecked");
  await needsYou("The branch fix/b was not pushed");
  await sees(`git -C ${repo} push origin fix/b`, panel);
  const again = `claude-delegate --accept --job ${job.job_id} --branch fix/b`;
  expect((await call("inbox")).tasks).toMatchObject([
    {
      attention: expect.arrayContaining(["landing_failed"]),
      landing_error: expect.stringContaining("The push to origin failed"),
      next: [`${again} --pr`, again],
    },
  ]);

  renameSync(`${bare}.away`, bare);
  hub.isDown = true;
  await press("Try again");
  await needsYou("has no pull request");
  await press("Leave it on the branch");
  await eventually(listed).toEqual(["Done", "Add b."]);
  expect([git("ls-remote", "origin", "fix/b").slice(0, 40), hub.pulls]).toEqual([git("rev-parse", "fix/b"), []]);

  // A landing on another branch takes the place of one that failed.
  const inbox = async () => JSON.stringify(await call("inbox"));
  await call("accept", job.job_id, "--branch", "fix/b", "--pr");
  expect(await inbox()).toContain("landing_failed");
  await call("accept", job.job_id, "--branch", "fix/c");
  expect(await inbox()).not.toContain("landing_failed");
});

test("a patch that fails on the checkout as it is now is marked so, and is rebased there", async () => {
  const box = await newBox();
  const repo = box.repo();
  const job = await task(box, repo, "Add a.", [{ bash: "touch a" }, done()], "--verify", "! ls a b");
  // "Try again" could not repeat a check that only one call asked for, so that failure is not kept.
  expect((await box.cli(["accept", job.job_id, "--verify", "! ls a"])).json.ok).toBe(false);
  expect((await box.cli(["inbox"], { cwd: repo })).stdout).not.toContain("landing_failed");
  box.write(repo, { b: "" });
  const { page, sees, press, region, listed, eventually } = await openPage(await serve(box), job);
  await press("Accept");
  await sees("The patch fails the check on the source as it is now.", region("Failed landing"));
  await eventually(listed).toEqual(["Needs you", "Add a."]);
  await press("Rebase on the checkout");
  await eventually(() => page.locator(".rounds [aria-current=true]").innerText()).toMatch(/Round 2\s+regressed/);
});

test("a commit that a hook refuses, and checks that the checkout fails by itself, keep the task before the user", async () => {
  const box = await newBox();
  const repo = box.repo();
  const job = await task(box, repo, "Add a.", [{ bash: "touch a" }, done()], "--verify", "! ls b");
  box.write(repo, { b: "", ".git/hooks/commit-msg": "#!/bin/sh\necho 'no ticket named'; exit 1\n" });
  const { page, sees, press, region, listed, eventually, expectAccessible } = await openPage(await serve(box), job);
  const panel = region("Failed landing");
  await press("Accept");
  await sees("The checkout fails the checks by itself", panel);
  expect(await panel.getByRole("button").first().innerText()).toBe("Try again");
  await eventually(listed).toEqual(["Needs you", "Add a."]);

  box.write(repo, { b: null });
  await press("Branch or PR");
  await page.getByLabel("Branch name").fill("fix/a");
  await press("Commit to the branch");
  await sees("no ticket named", panel);
  await page.reload();
  await sees("The commit failed, so it did not land on fix/a", panel);
  await sees(`claude-delegate accept ${job.job_id} --branch fix/a --message`, panel);
  await eventually(listed).toEqual(["Needs you", "Add a."]);
  await expectAccessible();

  box.write(repo, { ".git/hooks/commit-msg": null });
  await press("Try again");
  await eventually(listed).toEqual(["Done", "Add a."]);
  expect(box.git(repo, "diff", "--name-only", "main", "fix/a")).toBe("a");
});
