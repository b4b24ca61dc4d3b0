import { join } from "node:path";
import { expect, test } from "vitest";
import { newBox } from "../support/box.ts";

test.each([
  ["job/a.ts", 'import { b } from "../store/b.ts";', 0],
  ["runtime/guard/a.ts", 'import data from "../../../profiles/b.json"; import "../b.ts";', 0],
  ["store/a.ts", 'import type {\n B,\n} from "../job/b.ts";', 1],
  ["verify/deep/a.ts", 'await import(\n"../../workspace/b.ts");', 1],
  ["schema/a.ts", 'export * from "../process/b.ts";', 1],
  ["utilities/a.ts", "", 1],
])("%s holding %j exits with %d", async (path, text, code) => {
  const box = await newBox();
  box.write(box.dir, { [`src/${path}`]: text });
  const result = await box.exec(["node", join(process.cwd(), "scripts/check-imports.mjs"), "src"]);
  expect(result).toMatchObject({ code, stdout: expect.stringContaining(code ? path : "point down") });
});
