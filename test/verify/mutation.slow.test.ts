import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { runners } from "../../scripts/setup.mjs";
import { newBox, script, until } from "../support/box.ts";
import { BROKEN_SUM, done, MEND_SUM } from "../support/project.ts";
import { STAND_IN } from "../support/stand-in.ts";
import { editing, runEdit } from "./jobs.ts";

const SPECIAL_CASE = { "src/sum.js": "export function sum(a, b) {\n  if (a === 2) return 5;\n  return a - b;\n}\n" };

test("a special case leaves survivors, which fail nothing and show in the view and the report", async () => {
  const box = await newBox();
  // This linter objects to every mutant.
  const lint = "process.exit(/\\|\\|| {2}\\+/.test(require('fs').readFileSync('src/sum.js', 'utf8')) ? 1 : 0);\n";
  const repo = box.repo({ ...BROKEN_SUM, "lint.cjs": lint });
  const flags = ["--mutate", "5", "--verify", "node lint.cjs && node --test", ...STAND_IN];
  const { json } = await box.run(repo, editing(SPECIAL_CASE), ...flags);
  expect(json).toMatchObject({ ok: true, verification: { verdict: "fixed" } });
  expect(json.verification.mutation).toMatchObject({
    tried: 2,
    survived: [
      { file: "src/sum.js", line: 2, change: "`a === 2` → always true" },
      { file: "src/sum.js", line: 3, change: "`a - b` → `a + b`" },
    ],
  });
  expect(json.open_risks[0]).toBe("src/sum.js:2: no test notices this mutant: `a === 2` → always true.");
  expect((await box.cli(["--report", "--job", json.job_id])).stdout).toContain("Mutants: 2 tried, 2 survived.");
  expect((await box.cli(["--accept", "--job", json.job_id])).json.ok).toBe(true);
  expect(box.read(repo, "src/sum.js")).toBe(SPECIAL_CASE["src/sum.js"]);
});

test.for([
  ["node --test", 'const { test } = require("node:test");'],
  ["mocha --timeout 0", "const test = it;"],
  ["vitest --globals --testTimeout 0", ""],
])("%s stops at the first failure that is not an old one", async ([command, head], context) => {
  const box = await newBox(context);
  box.env.PATH += delimiter + join(runners, "node_modules/.bin");
  const late = join(box.env.TMPDIR, "late");
  // vitest reports at most once in 100 ms, and may hold a result back until a later test ends. Hence the waits.
  const tests = `${head}
const { add } = require("../calc.js"), assert = require("node:assert");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
test("old", () => assert.fail());
test("waits", () => pause(400));
test("adds", () => assert.equal(add(2, 3), 5));
test("waits again", () => pause(400));
test("late", async () => {
  if (add(2, 3) === -1) await pause(8000).then(() => require("node:fs").writeFileSync("${late}", ""));
});`;
  const repo = box.repo({
    "package.json": JSON.stringify({ scripts: { test: command } }),
    "calc.js": "exports.add = () => 0;\n",
    "test/calc.test.js": tests,
  });
  const edits = { "calc.js": "exports.add = (a, b) => a + b;\nexports.unused = 1;\n" };
  const { verification } = await runEdit(box, repo, edits, "--mutate", "2", "--must-pass", "adds", ...STAND_IN);
  expect(verification.mutation).toEqual({ tried: 2, survived: [{ file: "calc.js", line: 2, change: "`1` → `2`" }] });
  expect(existsSync(late)).toBe(false);
  expect(verification.extra_runs.filter(({ on }) => on === "mutant")).toEqual([]);
});

test("status shows which mutant runs, and a cancel stops it", async () => {
  const box = await newBox();
  const check = "grep -q 'a  -  b' src/sum.js && sleep 600; node --test";
  const prompt = ["--prompt", `Mend. ${script([MEND_SUM, done()])}`];
  const flags = ["--submit", ...prompt, "--mutate", "3", "--verify", check, ...STAND_IN];
  const job = ["--job", (await box.cli(flags, { cwd: box.repo(BROKEN_SUM) })).json.job_id];
  await until(async () => (await box.cli(["--status", ...job])).json.running?.on === "mutant 1 of 1");
  await box.cli(["--cancel", ...job]);
  expect((await box.cli(["--wait", ...job])).json.state).toBe("cancelled");
});

/** A survivor's text is what its repair is sent, so the file's name holds that round's script. */
async function repairedBy(command: string) {
  const box = await newBox();
  const repo = box.repo(BROKEN_SUM);
  const next = script([{ bash: command }, done()], 2);
  const first = { bash: `${MEND_SUM.bash}; echo 'export const limit = 7;' > 'src/${next}.js'` };
  const { json } = await box.run(repo, [first, done()], "--mutate", "3", "--repair", "3", "--full");
  return { box, repo, json };
}

test("survivors go back once, with the way out", async () => {
  const { box, json } = await repairedBy("echo > notes.txt");
  expect(json).toMatchObject({ ok: true, iteration: 2, attempts: [{ ok: true }, { ok: true }] });
  expect(JSON.stringify(box.model.requests.at(-1).body.messages)).toMatch(/`7` → `8`.*report `blocked` and say why/);
});

test("a repair of survivors that breaks the code does not replace the round that was ok", async () => {
  const { box, repo, json } = await repairedBy("echo > src/sum.js");
  expect(json).toMatchObject({ ok: true, iteration: 1, verification: { verdict: "fixed" } });
  expect(json.warnings[0]).toMatch(/was worse/);
  expect((await box.cli(["--reverify", "--job", json.job_id])).json.ok).toBe(true);
  expect((await box.cli(["--accept", "--job", json.job_id])).json.ok).toBe(true);
  expect(box.read(repo, "src/sum.js")).toContain("a + b");
  expect((await box.cli(["--status"], { cwd: repo })).json.jobs).toEqual([]);
});

test("a best-of prefers the attempt with fewer survivors to the smaller one", async () => {
  const box = await newBox();
  const small = "echo 'export const sum = (a, b) => a === 2 ? 5 : 0;' > src/sum.js";
  const large = `${MEND_SUM.bash}; seq 9 > notes.txt`;
  const either = { bash: `if mkdir ${join(box.env.TMPDIR, "first")}; then ${small}; else ${large}; fi` };
  const { json } = await box.run(
    box.repo(BROKEN_SUM),
    [either, done()],
    "--best-of",
    "2",
    "--mutate",
    "2",
    ...STAND_IN,
  );
  expect(json.changed_files).toContain("notes.txt");
  expect(json.verification.mutation).toEqual({ tried: 1, survived: [] });
});
