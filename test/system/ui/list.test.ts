// Many tasks: the list, batches, plans and models.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fillStore } from "../../../scripts/bench/fill-store.mjs";
import { newBox, script, until } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { STAND_IN } from "../../support/stand-in.ts";
import { openPage, PHONE, serve, task } from "./browser.ts";

test("keys, search and filters work as in a review tool; checkouts of one name are told apart; costs by model", async () => {
  const box = await newBox();
  const [shop, blog] = ["shop/src", "blog/src"].map((name) => box.repo(undefined, { name }));
  const work = (bash, cost, more = {}) => [{ bash }, { ...done(more), cost }];
  await task(box, blog, "Oldest.", work("seq 300 > numbers", 0.0068), "--model", "small");
  await task(box, shop, "Middle.", work("touch a", 0.0068), "--model", "small");
  await task(box, shop, "Newest.", work("touch b", 1.5), "--model", "large");
  await task(box, shop, "Doubtful.", work("touch c", 0.5, { status: "needs_review" }), "--model", "large");
  const { page, main, list, sees, press, follow, listed, eventually, button, expectAccessible } = await openPage(
    await serve(box),
  );
  const { keyboard } = page;
  const isOpen = (title) => main.getByRole("heading", { name: title, level: 2 }).waitFor();
  await eventually(listed).toEqual(["Look", "Doubtful.", "Ready", "Newest.", "Middle.", "Oldest."]);
  expect(await page.getByRole("option").allTextContents()).toEqual(["All repositories", "blog/src", "shop/src"]);

  for (const title of ["Doubtful.", "Newest.", "Middle."]) await keyboard.press("j").then(() => isOpen(title));
  await sees(`Accept changes ${shop}`);
  await press("Accept");
  await eventually(listed).toEqual(["Look", "Doubtful.", "Ready", "Newest.", "Oldest.", "Done", "Middle."]);
  await keyboard.press("j");
  await sees(`Accept changes ${blog}`);

  await sees("300", page.locator("tr.added"));
  for (const key of ["Space", "PageDown"]) {
    const before = await main.evaluate((pane) => pane.scrollTop);
    await keyboard.press(key);
    await eventually(() => main.evaluate((pane) => pane.scrollTop)).toBeGreaterThan(before + 300);
  }
  await page.locator("tr.added td:last-child").nth(60).click();
  const clickedAt = await main.evaluate((pane) => pane.scrollTop);
  await keyboard.press("Space");
  await eventually(() => main.evaluate((pane) => pane.scrollTop)).toBeGreaterThan(clickedAt + 300);

  for (const [badge, title] of [
    ["accepted", "Middle."],
    ["needs review", "Doubtful."],
  ]) {
    await keyboard.press("/");
    await keyboard.insertText(badge);
    await keyboard.press("Enter");
    await eventually(() => list.locator("a:focus .title").allTextContents()).toEqual([title]);
  }
  await page.getByRole("searchbox").fill("est");
  await page.getByLabel("Repository").selectOption(shop);
  await button("Ready 1").click();
  await page.reload();
  await eventually(listed).toEqual(["Ready", "Newest."]);
  expect(await button("Ready 1").getAttribute("aria-pressed")).toBe("true");

  await page.getByLabel("Repository").selectOption("");
  await follow("Models");
  const costs = async (name) => (await page.getByRole("row", { name }).getByRole("cell").allTextContents()).slice(4, 6);
  await eventually(() => costs("small")).toEqual(["$0.0068", "$0.0136"]);
  expect(await costs("large")).toEqual(["$1.00", "$2.00"]);
  const isDrawn = (canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  await until(() => page.locator("canvas").first().evaluate(isDrawn));
  await expectAccessible();
});

test("of 260 tasks each is listed once, a backlog hides neither old work nor a running job, and a reload keeps the page", async () => {
  const box = await newBox();
  const [repo, store, end] = [box.repo(), join(box.dir, "many"), join(box.dir, "end")];
  const there = ["--artifacts-root", store];
  const job = await task(box, repo, "One of many.", [{ bash: "touch a" }, done({ status: "needs_review" })]);
  fillStore(job.job_path, store, 259);
  const live = await task(box, repo, "At work.", [{ wait_for: end }, done()], "--submit", ...there);
  const { page, list, sees, press, listed, eventually } = await openPage(await serve(box, ...there));
  const ids = () => list.getByRole("link").evaluateAll((all) => all.map((link) => link.dataset.task));
  const links = [];
  for (const range of ["1–50", "51–100", "101–150", "151–200", "201–250", "251–260"]) {
    if (links.length > 0) await press("Next tasks");
    await sees(`${range} of 260 tasks`, list);
    links.push(...(await ids()));
  }
  expect(new Set(links).size).toBe(260);
  await press("Previous tasks");
  await page.reload();
  await sees("201–250 of 260 tasks", list);
  expect(await list.getByRole("heading").allTextContents()).toEqual(["Running 1", "Older, unreviewed 37", "Done 22"]);

  const oldest = links[237];
  await press("Older 37");
  await page.getByRole("searchbox").fill(`needs review ${oldest}`);
  await eventually(listed).toEqual(["Older, unreviewed", "One of many."]);
  expect(await ids()).toEqual([oldest]);
  await list.getByRole("link").click();
  await sees(oldest);
  writeFileSync(end, "");
  await box.cli(["--wait", "--job", live.job_id, ...there]);
});

test("a plan is one row and a graph, a batch is a row for each job, and each lands whole", async () => {
  const box = await newBox();
  const repo = box.repo();
  const packet = (name, more = {}) => ({
    goal: `Make ${name}.\n${script([{ bash: `echo ${name} > ${name}` }, done()])}`,
    ...more,
  });
  const run = async (packets) =>
    (await box.cli(["--batch-file", "-", ...STAND_IN], { cwd: repo, stdin: JSON.stringify(packets) })).json;
  const step = (id, ...after) => packet(id, { id, after });
  const plan = await run([step("top", "left", "right"), step("base"), step("left", "base"), step("right", "base")]);
  const batch = await run([packet("x"), packet("y")]);
  const site = await serve(box);
  const { page, list, go, sees, press, follow, listed, eventually, expectAccessible } = await openPage(site, plan);
  await sees("4 steps", list);
  expect(await list.getByRole("link").count()).toBe(3);
  const boxOf = (name) => page.locator(".step", { has: page.locator(".name", { hasText: name }) }).boundingBox();
  const [base, left, right, top] = await Promise.all(["base", "left", "right", "top"].map(boxOf));
  expect([base.y < left.y, left.y === right.y, left.x < right.x, right.y < top.y]).toEqual([true, true, true, true]);
  expect(await page.locator(".graph path").count()).toBe(4);
  await sees("top", page.locator("tr.added"));
  await expectAccessible();
  const phone = await openPage(site, plan, PHONE);
  await phone.sees("Make top.");
  await phone.expectAccessible();

  await page.locator(".step").first().getByRole("link").click();
  await follow("Part of a plan");
  await page.locator(".graph").waitFor();
  await press("Accept");
  await sees("Accepted: 4 files changed");

  await go(batch);
  await sees("Make y.");
  await press("Reject");
  await sees("Rejected.");
  await press("Undo");
  await eventually(async () => (await listed()).slice(0, 3).sort()).toEqual(["Make x.", "Make y.", "Ready"]);
  await press("Accept");
  await sees("Accepted: 2 files changed");
  await eventually(async () => (await listed())[0]).toBe("Done");
});
