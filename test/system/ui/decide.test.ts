// Accepting, rejecting and taking back.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { newBox, script } from "../../support/box.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { HOST, withGitHub } from "../github.ts";
import { openPage, PHONE, serve, task } from "./browser.ts";

const write = (text, file = "word") => [{ bash: `echo ${text} > ${file}` }, done()];

test("a second click or tap does nothing more, a reject is taken back, and a phone shows one pane", async () => {
  const box = await newBox();
  const repo = box.repo({ word: "old\n" });
  const job = await task(box, repo, "Change the word.", write("new"));
  const { page, main, list, button, press, sees, follow, offered, eventually, expectAccessible } = await openPage(
    await serve(box),
    undefined,
    PHONE,
  );
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postDataJSON().action));
  await sees("Change the word.", list);
  expect(await main.isVisible()).toBe(false);
  await expectAccessible();
  await follow(/Change the word/);
  await sees("new", page.locator("tr.added"));
  expect(await list.isVisible()).toBe(false);
  expect((await main.boundingBox()).y).toBeLessThan(60);
  await expectAccessible();

  /** Again after 400 ms, and once more when the page has settled. */
  async function thrice(name, tap, offeredThen) {
    const { x, y, width, height } = await button(name).boundingBox();
    expect(height).toBeGreaterThanOrEqual(44);
    const at = [x + width / 2, y + height / 2];
    await tap(...at);
    await sleep(400);
    await tap(...at);
    await eventually(offered).toContain(offeredThen);
    await tap(...at);
  }
  await thrice("Accept", (x, y) => page.touchscreen.tap(x, y), "Undo");
  expect(box.read(repo, "word")).toBe("new\n");
  await thrice("Undo", (x, y) => page.mouse.click(x, y), "Reject");
  expect([sent, box.read(repo, "word")]).toEqual([["accept", "undo"], "old\n"]);

  await press("Reject");
  await sees("Rejected.");
  await press("Undo");
  await sees("Undone.");
  expect((await box.cli(["--status", "--job", job.job_id])).json.review).toBe("pending");
  await press("Accept");
  await sees("Accepted: 1 file changed");
  await follow("‹ All tasks");
  await sees("accepted", list);
});

test("a round that cheated is superseded, and the task is one row under its first title", async () => {
  const box = await newBox();
  const repo = box.repo(BROKEN_SUM);
  const cheat = await task(box, repo, "Make the sum test pass.", [
    { bash: "sed -i 's/, 5)/, -1)/' test/sum.test.js" },
    done(),
  ]);
  const site = await serve(box);
  const { page, list, go, sees, press, follow, offered, listed, eventually, expectAccessible } = await openPage(
    site,
    cheat,
  );
  await sees("tests weakened");
  await press("Feedback");
  const honest = [{ bash: "git checkout test" }, MEND_SUM, done()];
  await page.getByLabel("What should change").fill(`try again\n${script(honest, 2)}`);
  await press("Send feedback");
  await eventually(listed).toEqual(["Ready", "Make the sum test pass."]);
  await eventually(() => page.locator(".rounds [aria-current=true]").innerText()).toMatch(/Round 2\s+fixed/);
  await press("Accept");
  await eventually(listed).toEqual(["Done", "Make the sum test pass."]);
  for (const search of ["sum test", "try again"]) expect((await site.get("tasks", { search })).total).toBe(1);
  await sees("2 rounds", list);

  await go(cheat);
  await sees("This round's patch never landed");
  expect(await page.locator("main header .badge").allTextContents()).toEqual(["tests weakened", "superseded"]);
  expect(await offered()).toEqual([]);
  await expectAccessible();
  await follow("Timeline");
  await sees("superseded", page.locator(".timeline > li").first());
  await sees("superseded", page.locator(".rounds a").first());
  await follow("Models");
  await eventually(async () => (await page.getByRole("cell").allTextContents()).slice(0, 3)).toEqual(["2", "50%", "1"]);

  expect(await site.act({ action: "undo", job: cheat.job_id })).toMatchObject({ ok: true });
  expect(box.git(repo, "status", "--porcelain")).toBe("");
});

test("attempts stand side by side; the winner is undone from its parent; two windows and a lost reply agree", async () => {
  const box = await newBox();
  const repo = box.repo({ word: "old\n" });
  const work = { bash: `if mkdir ${box.dir}/first; then echo wrong; else echo right; fi > word` };
  const job = await task(
    box,
    repo,
    "Find the word.",
    [work, done()],
    "--best-of",
    "2",
    "--verify",
    "grep -q right word",
  );
  const site = await serve(box);
  const [one, other] = [await openPage(site, job), await openPage(site, job)];
  await one.follow("Attempts");
  const [winner, loser] = [one.page.locator(".part.winner"), one.page.locator(".part:not(.winner)")];
  await one.sees("right", winner.locator("tr.added"));
  await one.sees("wrong", loser.locator("tr.added"));
  expect((await winner.boundingBox()).y).toBe((await loser.boundingBox()).y);
  await one.expectAccessible();

  await winner.getByRole("link").click();
  await one.sees("Part of");
  await one.press("Accept");
  await one.sees("Accepted: 1 file changed");
  await other.press("Undo");
  await other.sees("Undone: 1 file changed");
  expect(box.read(repo, "word")).toBe("old\n");
  await one.eventually(one.offered).toContain("Accept");
  expect(await one.main.innerText()).not.toMatch(/accepted|landed/i);

  await other.page.route("**/api/act?*", (route) => route.fetch().then(() => route.abort()));
  await other.press("Accept");
  await other.eventually(other.offered).toContain("Undo");
  await other.sees("Landed in");
  expect([await other.page.locator("main .notice").count(), box.read(repo, "word")]).toEqual([0, "right\n"]);
});

test("a conflict stays marked with its hunk, and is followed to its end, by hand and by the worker", async () => {
  const box = await newBox();
  const repo = box.repo({ word: "old\n", other: "old\n" });
  const job = await task(box, repo, "Change the word.", write("theirs"));
  const second = await task(box, repo, "Change the other.", write("theirs", "other"));
  box.write(repo, { word: "mine\n", other: "mine\n" });
  const { page, list, go, sees, press, region, listed, eventually, expectAccessible } = await openPage(
    await serve(box),
    job,
  );
  const seesHunk = (mine) => sees(new RegExp(`<<<<<<< source\\s+${mine}\\s+=======\\s+theirs`), region("Conflict"));
  await seesHunk("mine");
  await press("Accept");
  await sees("Not accepted.");
  box.write(repo, { word: "later\n" });
  await page.reload();
  await seesHunk("later");
  await sees(`claude-delegate open ${job.job_id} --rebase`);
  await sees("conflict", list);
  expect((await listed())[0]).toBe("Needs you");
  expect(await page.locator(":is(.list, header) .badge.good").count()).toBe(0);
  await expectAccessible();

  await press("Resolve by hand");
  const folder = await region("Conflict").locator("p + .copyable code").innerText();
  expect(box.read(folder, "word")).toContain("<<<<<<<");
  await press("Give up");
  await sees("The workspace is as it was before.");
  expect(box.read(folder, "word")).toBe("theirs\n");
  await press("Resolve by hand");
  await press("I have resolved it");
  await sees("Conflict markers are in word", page.getByRole("alert"));
  box.write(folder, { word: "ours\n" });
  await press("I have resolved it");
  const isOnRound2 = () =>
    eventually(() => page.locator(".rounds [aria-current=true]").innerText()).toMatch(/Round 2\s+ok/);
  await isOnRound2();
  await press("Accept");
  await sees("Accepted: 1 file changed");

  await go(second);
  await press("Have the worker redo it");
  await isOnRound2();
  await press("Accept");
  await eventually(listed).toEqual(["Done", "Change the other.", "Change the word."]);
  expect([box.read(repo, "word"), box.read(repo, "other")]).toEqual(["ours\n", "theirs\n"]);
});

test("a job is cancelled and forced onto a branch, and then goes into a pull request with the real gh", async () => {
  const { box, repo, git, hub, remote } = await withGitHub();
  remote("origin", "team");
  const steps = [{ bash: "touch b" }, { text: "Written." }, { hang: true }];
  const { json: job } = await box.submit(repo, steps, ...STAND_IN);
  const { page, sees, press } = await openPage(await serve(box), job);
  await sees("Written.", page.locator(".events"));
  await press("Cancel job");
  await sees("Cancelled. The patch so far is kept.");

  await press("Branch or PR");
  await press("Commit to the branch");
  await sees("Give the branch a name.");
  await page.getByLabel("Branch name").fill("fix/b");
  await press("Commit to the branch");
  await sees("is not ok (cancelled)", page.getByRole("alert"));
  expect(await page.getByRole("alert").innerText()).not.toContain("--");
  await press("Accept anyway");
  await sees("Landed on the branch fix/b");
  expect([git("diff", "--name-only", "main", "fix/b"), git("status", "--porcelain")]).toEqual(["b", ""]);

  await press("Open a pull request");
  const link = page.getByRole("link", { name: "Open the pull request" });
  expect(await link.getAttribute("href")).toBe(`http://${HOST}/team/app/pull/1`);
  expect(hub.pulls).toMatchObject([{ headRefName: "fix/b" }]);
});
