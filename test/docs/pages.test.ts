import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { generatedDocs } from "../../scripts/generate-docs.ts";
import { root } from "../../scripts/setup.mjs";
import { Packet } from "../../src/schema/packet.ts";
import { parseUserJson } from "../../src/schema/user-input.ts";

const read = (name) => readFileSync(join(root, name), "utf8");
const pagesIn = (folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));
const pages = [...pagesIn("."), ...pagesIn("docs")];

test("the flag reference and the JSON Schemas are what `npm run docs` writes", () => {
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

test("the README links every page", () => {
  expect(pagesIn("docs").filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("the packet in the reference is valid, and shows every key", () => {
  const shown = Packet.parse(parseUserJson(/```jsonc\n(.*?)```/s.exec(read("docs/reference.md"))[1], "The packet"));
  const keysOf = ({ properties }) =>
    Object.entries(properties).flatMap(([key, value]) => [key, ...(value.properties ? keysOf(value) : [])]);
  const shownKeys = [shown, shown.execution_policy, shown.verification_contract].flatMap(Object.keys);
  expect([...shownKeys, "objective"].sort()).toEqual(
    keysOf(JSON.parse(read("docs/schemas/packet.schema.json"))).sort(),
  );
});
