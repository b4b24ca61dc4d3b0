import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { MAX_LINE_BYTES, readLines } from "../../src/process/lines.ts";

async function linesOf(chunks) {
  const seen = [];
  await readLines(
    Readable.from(chunks),
    (line) => seen.push(line),
    () => seen.push(null),
  );
  return seen;
}

test("lines survive any cut, CRLF and a missing last newline", async () => {
  const bytes = Buffer.from("é😀\r\n\na\rb\u2028c\nlast");
  for (let cut = 0; cut <= bytes.length; cut++) {
    expect(await linesOf([bytes.subarray(0, cut), bytes.subarray(cut)])).toEqual(["é😀", "", "a\rb\u2028c", "last"]);
  }
});

test("a line at the limit is read, and a longer one is skipped with one notice", async () => {
  const full = Buffer.alloc(MAX_LINE_BYTES, "x");
  const seen = await linesOf([full, "\n", full, "y", full, "\nnext\n", full, "z"]);
  expect(seen.map((line) => line?.length)).toEqual([MAX_LINE_BYTES, undefined, 4, undefined]);
});
