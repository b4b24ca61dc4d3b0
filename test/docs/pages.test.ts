import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { generatedDocs } from "../../scripts/generate-docs.ts";
import { root } from "../../scripts/setup.mjs";
import { JOB_ERROR_TYPES } from "../../src/schema/errors.ts";
import { VERDICTS } from "../../src/schema/verification.ts";
import { blocks, commands, RUNNERS, runnerOf } from "./blocks.ts";

const read = (name) => readFileSync(join(root, name), "utf8");
const pagesIn = (folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));
const pages = [...pagesIn("."), ...pagesIn("docs")];

test("the reference pages and the JSON Schemas are what `npm run docs` writes", () => {
  for (const [name, content] of Object.entries(generatedDocs())) expect(read(name), name).toBe(content);
});

test("every link leads to a file, and to a heading in it", () => {
  const anchorsOf = (name) =>
    [...read(name).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("every command in a fenced block has a test that runs it", () => {
  expect(commands.filter((command) => command.line !== "npm test" && !runnerOf(command))).toEqual([]);
  for (const runner of Object.keys(RUNNERS)) expect(read(runner), runner).toContain("commandsFor(import.meta.url)");
});

test("a block that is neither sh nor console holds a file or output, and no command", () => {
  const holdsData = ({ language, text }) =>
    /^(|text|json|jsonc|toml|yaml|ini|xml|gitignore|js)$/.test(language) &&
    !/^ {0,8}(\$|claude|claude-delegate|codex|git|node|npm|npx|\w+ctl) (?! |=)/m.test(text);
  expect(blocks.filter((block) => !/^(sh|console)$/.test(block.language) && !holdsData(block))).toEqual([]);
});

test("every npm script that a page names exists", () => {
  const named = pages.flatMap((page) => read(page).match(/(?<=`npm run )[\w:]+/g) ?? []);
  expect(Object.keys(JSON.parse(read("package.json")).scripts)).toEqual(expect.arrayContaining(named));
});

test("the README links every page", () => {
  expect(pagesIn("docs").filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("the reference describes every verdict, error type and key of a packet", () => {
  const keysOf = ({ properties }) =>
    Object.entries(properties).flatMap(([key, value]) => (value.properties ? keysOf(value) : [key]));
  const names = [...VERDICTS, ...JOB_ERROR_TYPES, ...keysOf(JSON.parse(read("docs/schemas/packet.schema.json")))];
  const described = read("docs/reference.md").match(/\w+(?=` \| \S)/g);
  expect(names.filter((name) => !described.includes(name))).toEqual([]);
});

test("the reference describes every variable of ours that the pages name, and every check of the doctor", () => {
  const doctor = readdirSync(join(root, "src/admin/doctor")).map((name) => read(`src/admin/doctor/${name}`));
  const checks = doctor.join("").match(/(?<=\b(fine|note|warning|problem|findingOf)\(\s*")[\w:]+(?=")/g);
  const variables = pages.flatMap((page) => read(page).match(/CLAUDE_DELEGATE_\w+/g) ?? []);
  expect(checks).toContain("store:space");
  const described = read("docs/reference.md").match(/(?<=^\| `)[\w:]+(?=` \| \S)/gm);
  expect([...checks, ...variables].filter((name) => !described.includes(name))).toEqual([]);
});

test("the pages that are not generated fit in 16,000 words", () => {
  const generated = generatedDocs();
  const written = pages.filter((page) => !(page in generated));
  expect(written.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThanOrEqual(16_000);
});
