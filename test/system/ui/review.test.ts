// Reading a job, and talking to its worker.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox, script, until } from "../../support/box.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../../support/project.ts";
import { openPage, serve, task } from "./browser.ts";

const MARKUP = '<script>window.ran = true</script><img src="x" onerror="window.ran = true">';

test("the real claude: a job appears, gets line comments and is accepted by keyboard alone; markup stays text", async () => {
  const box = await newBox();
  const repo = box.repo(BROKEN_SUM);
  const site = await serve(box);
  const { page, list, button, sees, region, tabTo, follow, eventually, offered, expectAccessible } =
    await openPage(site);
  const { keyboard } = page;
  await sees("No tasks yet", list);
  const steps = [MEND_SUM, { bash: `echo '${MARKUP}' > '<b>notes.html'` }, done({ summary: MARKUP })];
  await box.cli(["--prompt", `<i>Mend</i> sum.\n${script(steps)}`, "--verify", "node --test"], { cwd: repo });
  await sees("fixed", list);

  await keyboard.press("j");
  await sees(MARKUP, region("The worker's account"));
  await sees(MARKUP, region("Diff"));
  expect(await page.getByRole("list", { name: "Tests" }).innerText()).toMatch(/^fixed\s.*adds$/s);
  const runs = await region("Verdict").locator("summary").allTextContents();
  expect(runs).toContain("With the patchnode --testpassed");
  expect(runs).toContainEqual(expect.stringMatching(/^Without the patch.*node --testexit 1$/));
  expect(await page.locator("body :is(script, img, i, b)").count()).toBe(0);

  async function comment(where, text) {
    await keyboard.press("Enter");
    await page.getByLabel(`Your comment on ${where}`).and(page.locator(":focus")).waitFor();
    await keyboard.insertText(text);
  }
  await tabTo(button("Comment on <b>notes.html:1"));
  await comment("<b>notes.html:1", "Delete this file.");
  await tabTo(button("Comment on src/sum.js, removed line 1"));
  await keyboard.press("ArrowDown");
  await comment("src/sum.js:1", `Keep this. ${script([{ bash: "rm *notes.html" }, done()], 2)}`);
  await sees("With 2 comments on the diff.");
  await expectAccessible();
  await keyboard.press("Control+Enter");
  await sees("2 rounds", list);
  await eventually(() => page.locator(".rounds [aria-current=true]").innerText()).toMatch(/Round 2\s+fixed/);
  const { instruction } = await site.get("job", {
    job: new URLSearchParams(new URL(page.url()).hash.slice(1)).get("job"),
  });
  expect(instruction).toContain(
    `<b>notes.html:1\n> ${MARKUP}\nDelete this file.\n\nsrc/sum.js:1\n> export const sum = (a, b) => a + b;\nKeep this.`,
  );

  expect(box.read(repo, "src/sum.js")).toContain("a - b");
  await eventually(offered).toContain("Accept");
  await tabTo(button("Accept"));
  await keyboard.press("Enter");
  await sees("Accepted: 1 file changed");
  expect(box.git(repo, "status", "--porcelain")).toBe(" M src/sum.js");
  await eventually(offered).toContain("Undo");
  await tabTo(button("Undo"));
  await keyboard.press("Space");
  await sees("Undone");
  expect(box.git(repo, "status", "--porcelain")).toBe("");

  await follow("Timeline");
  await sees("rm *notes.html", page.locator(".events"));
  await page.emulateMedia({ colorScheme: "dark" });
  await expectAccessible();
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test("the real claude with a refused login: nothing to accept, and a retry that supersedes it", async () => {
  const box = await newBox();
  const { json: job } = await box.cli(["--prompt", `Log in.\n${script([{ http: 401 }])}`], { cwd: box.repo() });
  const { page, list, go, sees, press, offered, listed, eventually } = await openPage(await serve(box), job);
  await sees("auth error");
  expect(await page.locator(".actions button").allTextContents()).toEqual(["Feedback", "Retry", "Reject", "Undo"]);
  expect(await listed()).toEqual(["Needs you", "Log in."]);
  await press("Retry");
  await page.getByLabel("Anything to do differently").fill(script([{ bash: "touch in" }, done()], 2));
  await press("Start over");
  await sees("2 rounds", list);
  await eventually(listed).toEqual(["Ready", "Log in."]);
  await press("Accept");
  await sees("Accepted: 1 file changed");
  await go(job);
  await sees("This round's patch never landed");
  expect(await page.locator("main header .badge").allTextContents()).toEqual(["auth error", "superseded"]);
  expect(await offered()).toEqual([]);
});

test("a running job: its diff follows a silent command, it is steered, asks, and is answered", async () => {
  const box = await newBox();
  const [write, end, heard] = ["write", "end", "heard"].map((name) => join(box.dir, name));
  const wait = (path) => `until [ -e ${path} ]; do sleep 0.1; done`;
  const asks = done({ status: "blocked", question: "Tabs or spaces?" });
  const steps = [{ listen: heard }, { bash: `${wait(write)}; echo one > one.txt; ${wait(end)}` }, asks];
  const job = await task(box, box.repo(), "Write one.", steps, "--submit");
  const { page, list, sees, press, follow, region, listed, offered, eventually, expectAccessible } = await openPage(
    await serve(box),
    job,
  );
  await sees("working: Bash", list);
  await follow("Review");
  await sees("no changes", region("Diff"));
  writeFileSync(write, "");
  await sees("one", page.locator("tr.added"));

  await press("Steer");
  await page.getByLabel("What the worker should know").fill("Mind the style.");
  await press("Send");
  await sees("waits for the worker's next step");
  // A click that is meant for Steer, just as the job ends and Accept takes its place.
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postDataJSON().action));
  await eventually(offered).toContain("Steer");
  await page.locator(".actions").evaluate((bar) => {
    const watcher = new MutationObserver(() => {
      if (bar.firstChild.textContent !== "Accept") return;
      watcher.disconnect();
      bar.firstChild.click();
    });
    watcher.observe(bar, { childList: true });
  });
  writeFileSync(end, "");
  await until(() => box.read(box.dir, "heard").includes("Mind the style."));

  await sees("Tabs or spaces?", list);
  await sees("Tabs or spaces?");
  await page.getByRole("textbox", { name: "Your answer" }).fill(`Spaces. ${script([done()], 2)}`);
  await expectAccessible();
  await press("Send answer");
  await eventually(listed).toEqual(["Ready", "Write one."]);
  expect(sent).toEqual(["feedback"]);
});

test("mutants and findings stand under their lines, and a high finding stands out, in the list too", async () => {
  const box = await newBox();
  const code = "export function sum(a, b) {\n  if (a === 2) return 5;\n  return a - b;\n}";
  const findings = [{ severity: "high", file: "./src/sum.js", line: 3, issue: "It still subtracts." }];
  const steps = [{ bash: `echo '${code}' > src/sum.js` }, done({ findings })];
  const job = await task(box, box.repo(BROKEN_SUM), "Mend sum.", steps, "--mutate", "5");
  const { page, list, sees, region, listed, expectAccessible } = await openPage(await serve(box), job);
  await sees("The checks caught 0 of 2 mutants.");
  const under = (text) => page.locator("tr.added", { hasText: text }).locator("+ tr.note").innerText();
  expect(await under("a === 2")).toContain("No test notices this mutant");
  expect(await page.locator("tr.note", { hasText: "mutant" }).count()).toBe(2);
  expect(await under("a - b")).toBe("Finding, high: It still subtracts.");
  await sees("It still subtracts.", region("Findings"));
  await sees("high finding", list.locator(".badge.bad"));
  expect(await page.locator(":is(.list, header) .badge.good").count()).toBe(0);
  expect(await listed()).toEqual(["Look", "Mend sum."]);
  await expectAccessible();
});

test("a draft outlasts Models, a reload and a restart of the server; bad input gets the page's own words", async () => {
  const box = await newBox();
  const repo = box.repo({ "a.js": "" });
  const edit = (text) => [{ bash: `echo ${text} > a.js` }, done()];
  const first = await task(box, repo, "Edit.", edit(1), "--verify", "true");
  const { json: job } = await box.cli(["--resume-job", first.job_id, "--delta-prompt", script(edit(2), 2)]);
  const site = await serve(box);
  const { page, go, sees, press, follow, button } = await openPage(
    site,
    { job_id: "No-such job" },
    { permissions: ["clipboard-read", "clipboard-write"] },
  );
  await sees('There is no job "No-such job" here.');
  await go({ job_id: job.job_id.slice(0, 6) });
  await sees("this round alone: no regression");
  await sees("No check was seen to run the changed code.");
  await page.getByText("Further runs").click();
  await sees("Code made to fail");
  expect(await page.locator(".connection").innerText()).toBe("Live");

  await press("Feedback");
  const field = page.getByLabel("What should change");
  await field.fill("  ");
  await press("Send feedback");
  expect(await page.getByRole("alert").innerText()).toBe("Write something for the worker first.");
  await field.fill("Half a thought");
  await follow("Models");
  await follow("Inbox");
  expect(await field.inputValue()).toBe("Half a thought");

  await site.stop();
  const command = `claude-delegate ui --port ${site.url.port}`;
  await button(`Copy ${command}`).click();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(command);
  const again = await serve(box, "--ui-port", site.url.port);
  await page.goto(again.url.href + new URL(page.url()).hash);
  expect(await field.inputValue()).toBe("Half a thought");
  await expect(page.goto(site.url.href)).rejects.toThrow("ERR_HTTP_RESPONSE_CODE_FAILURE");
});
