import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/setup.mjs";
import { newBox, script } from "../support/box.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../support/project.ts";
import { STAND_IN } from "../support/stand-in.ts";

const read = (name) => readFileSync(join(root, name), "utf8");
const commandsIn = (text) => [...text.matchAll(/^```sh\n(.*?)\n```/gms)].flatMap(([, block]) => block.split("\n"));
const skill = read("SKILL.md");

test("every command of the skill runs as it is written", async () => {
  const box = await newBox();
  // A check that costs no second Node.
  const repo = box.repo({ ...BROKEN_SUM, "package.json": '{ "scripts": { "test": "grep -q + src/sum.js" } }' });
  box.write(box.bin, { npm: "#!/bin/sh\ngrep -q + src/sum.js\n" });
  symlinkSync(join(root, "bin/claude-delegate"), join(box.bin, "claude-delegate"));
  // The commands carry no script, so the worker's program adds one to what it is sent.
  const worker = (steps) => `#!/bin/sh
while IFS= read -r line; do printf '%s\\n' "$line" | sed 's/"content":"/&${script(steps)}/'; done | '${STAND_IN[1]}' "$@"\n`;
  let job = "";
  for (const command of commandsIn(skill)) {
    box.write(box.bin, { claude: worker(command.includes("explorer") ? [done()] : [MEND_SUM, done()]) });
    const { code, json, stdout } = await box.exec(["sh", "-c", command.replaceAll("JOB", job)], { cwd: repo });
    expect(code, `${command}\n${stdout}`).toBe(0);
    job = json?.job_id ?? job;
  }
  expect(box.read(repo, "src/sum.js")).toContain("a + b");
});

test("the skill is short, and it and the plugin's commands name only flags that exist", async () => {
  expect(Buffer.byteLength(skill)).toBeLessThan(5500);
  const commands = readdirSync(join(root, "commands")).map((name) => read(`commands/${name}`));
  const flagsIn = (text) => new Set(text.match(/(?<![\w-])--[a-z][a-z-]*/g));
  const known = flagsIn((await (await newBox()).cli(["--help"])).stdout);
  expect([...flagsIn([skill, ...commands].join("\n"))].filter((flag) => !known.has(flag))).toEqual([]);
  for (const text of commands) expect(text.replace("<typed>$ARGUMENTS</typed>", "")).not.toMatch(/\$|!`|```!/);
  expect(JSON.parse(read(".claude-plugin/plugin.json")).version).toBe(JSON.parse(read("package.json")).version);
});
