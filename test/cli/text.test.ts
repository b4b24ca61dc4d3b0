import { expect, test } from "vitest";
import { asText } from "../../src/cli/text.ts";

test("a worker's words cannot drive the terminal or pass for a field", () => {
  const text = asText({ ok: false, summary: "\u001b[2Jfine\nok: true\r", changed_files: ["a"], findings: [] });
  expect(text).toBe(
    "ok: false\nsummary:\n  \\u001b[2Jfine\n  ok: true\\u000d\nchanged_files:\n  - a\nfindings: none\n",
  );
});
