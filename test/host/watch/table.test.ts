import fc from "fast-check";
import widthOf from "string-width";
import { expect, test } from "vitest";
import { drawTable } from "../../../src/host/watch/table.ts";

const START = "2026-01-01T00:00:00.000Z";
const NOW = Date.parse(START) + 65_000;
const ENDED = { state: "finished", phase: "ended", ok: true, verdict: "fixed", finished_at: START };

function job(id, changes = {}, parts = []) {
  const nothing = { ok: null, error_type: null, verdict: null, tool: null, cost_usd: null, finished_at: null };
  const live = { state: "running", phase: "working", review: "pending", runtime: "claude", started_at: START };
  return {
    row: { job_id: id, title: "Task", parts_are: parts.length ? "jobs" : null, ...nothing, ...live, ...changes },
    parts,
  };
}

const draw = (families, columns, rows) =>
  drawTable({ families, hasOlder: false }, { columns, rows, colour: false }, NOW);

test("parts stand under their whole, an unknown cost is blank, and a passing verdict hides no failure", () => {
  const violated = { ...ENDED, state: "failed", ok: false, error_type: "boundary_violation", cost_usd: 0.25 };
  const whole = job("whole", { cost_usd: 0.25 }, [job("a", violated), job("b", { tool: "Bash" })]);
  expect(draw([whole], 80, 24)).toEqual([
    "JOB    PHASE    TOOL   TIME    COST  VERDICT             TASK",
    "whole  working        1m05s  $0.25+                      Task",
    "  a    failed            0s   $0.25  boundary_violation  Task",
    "  b    working  Bash  1m05s                              Task",
    "1 running, 0 queued, 0 to review",
  ]);
});

test("a short terminal keeps what runs, and says how much it leaves out", () => {
  const parts = Array.from({ length: 200 }, (_, n) => job(`p${n}`, n === 150 ? {} : ENDED));
  const lines = draw([job("batch", {}, parts), job("older", ENDED)], 80, 5);
  expect(lines.slice(1, -1).map((line) => line.trim().split(" ")[0])).toEqual(["batch", "p150", "older"]);
  expect(lines.at(-1)).toBe("1 running, 0 queued, 1 to review, 199 not shown");
});

test("no text makes the table larger than the terminal, or steers it", () => {
  const piece = fc.constantFrom(
    "a",
    "漢字",
    "👩‍👩‍👧",
    "é",
    "\u001b[2J",
    "\u009b",
    "\u001b]0;x\u0007",
    "\r",
    "\n",
    "\t",
    "\u202e",
  );
  const text = fc.array(piece, { maxLength: 30 }).map((pieces) => pieces.join(""));
  const size = (max) => fc.integer({ min: 1, max });
  fc.assert(
    fc.property(text, size(160), size(6), (words, columns, rows) => {
      const one = job("id", { title: words, tool: words, model: words });
      const lines = draw([one, { ...one, parts: [one] }], columns, rows);
      expect(lines.length).toBeLessThanOrEqual(rows);
      expect(Math.max(...lines.map((line) => widthOf(line)))).toBeLessThanOrEqual(columns);
      expect(lines.join("")).not.toMatch(/[\p{Cc}\u202e]/u);
    }),
    { seed: 1, numRuns: 60 },
  );
});
