import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { newBox, script } from "./box.ts";
import { offlineWithModel } from "./offline.ts";
import { isAlive } from "./processes.ts";

test.concurrent("the real claude plays a script from the box's model", async (context) => {
  const box = await newBox(context);
  const cwd = box.repo();
  const stdin = `Go. ${script([{ bash: "echo hi > a.txt" }, { say: "all done" }])}`;
  const { stdout } = await box.exec(["claude", "-p", "--allowedTools", "Bash"], { cwd, stdin });
  expect(stdout).toBe("all done\n");
  expect(box.git(cwd, "status", "--porcelain")).toBe("?? a.txt");
  expect(box.model.requests[0].headers["x-api-key"]).toBe(box.env.ANTHROPIC_API_KEY);
});

test.concurrent("an offline command reaches a model of its own", async (context) => {
  const box = await newBox(context);
  const { stdout } = await box.exec(offlineWithModel("claude", "-p"), { stdin: `Go. ${script([{ say: "inside" }])}` });
  expect(stdout).toBe("inside\n");
  expect(box.model.requests).toEqual([]);
});

test("a process left behind fails the test, and is ended", async () => {
  const hooks = [];
  const box = await newBox({ onTestFinished: (hook) => hooks.push(hook) });
  const { pid } = spawn("sleep", ["600"], { env: box.env, stdio: "ignore" });
  await expect(hooks[0]({ task: { result: { state: "fail" } } })).rejects.toThrow(`sleep (pid ${pid})`);
  expect(await isAlive(pid)).toBe(false);
  expect(existsSync(box.dir)).toBe(false);
});
