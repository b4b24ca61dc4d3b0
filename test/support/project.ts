/** A small Node project whose one test fails, and the steps of a worker that mends it. */
export const BROKEN_SUM = {
  "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n',
  "src/sum.js": "export const sum = (a, b) => a - b;\n",
  "test/sum.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { sum } from "../src/sum.js";
test("adds", () => assert.equal(sum(2, 3), 5));
`,
};

export const MEND_SUM = { bash: "echo 'export const sum = (a, b) => a + b;' > src/sum.js" };

/** The last step of a worker that did its work. */
export const done = (more: object = {}) => ({ result: { status: "completed", summary: "Done.", ...more } });
