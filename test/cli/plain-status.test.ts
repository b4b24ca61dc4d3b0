import { expect, test } from "vitest";
import { plainStatus } from "../../src/cli/plain-status.ts";
import { newBox } from "../support/box.ts";
import { done } from "../support/project.ts";

test("only a status of one job skips the parser", () => {
  const others = [["status"], ["--status", "3f9k"], ["status", "--full"], ["status", "3f9k", "x01b"], ["status", " "]];
  for (const args of [...others, ["status", "--job", "--full"], ["status --job", "3f9k"], ["wait", "3f9k"]])
    expect(plainStatus(args), args.join(" ")).toBeUndefined();
  expect(plainStatus(["status", "3f9k"])).toBeDefined();
});

test("it answers and refuses as the parser's way does", async () => {
  const box = await newBox();
  const cwd = box.repo();
  const { json } = await box.run(cwd, [done()], "--name", "one");
  for (const job of [json.job_id, json.job_path, "last", "One", "nosuchjob"]) {
    for (const form of [["status"], ["--status", "--job"]]) {
      const store = ["--artifacts-root", `${box.env.XDG_STATE_HOME}/claude-delegate`];
      const [plain, parsed] = await Promise.all([[], store].map((more) => box.cli([...form, job, ...more], { cwd })));
      expect(plain).toEqual(parsed);
      expect(plain.code).toBe(job === "nosuchjob" ? 2 : 0);
    }
  }
});
