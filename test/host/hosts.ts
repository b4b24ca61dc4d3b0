import { join } from "node:path";
import { root } from "../../scripts/setup.mjs";
import { shellQuote } from "../../src/schema/text.ts";
import { type Box, script, until } from "../support/box.ts";
import { done } from "../support/project.ts";
import { STAND_IN } from "../support/stand-in.ts";

/** The flags of a stand-in's job that ends once `box.write(box.dir, { [gate]: "" })` has run. */
export const gated = (box: Box, gate: string, ending: object = done()) => [
  ...STAND_IN,
  "--no-verify",
  "--prompt",
  `Task ${gate}.\n${script([{ wait_for: join(box.dir, gate) }, ending])}`,
];

export const shellLine = (...words: string[]) => words.map(shellQuote).join(" ");

export const untilEnded = (box: Box, job: { job_path: string }) =>
  until(() => box.read(job.job_path, "job.json").finished_at);

export const CLAUDE = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--include-hook-events"];
export const PLUGIN = ["--plugin-dir", root];
export const ALLOWED = ["--allowedTools", "Bash,mcp__delegate"];

export const eventsIn = (stdout: string) =>
  stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** A real claude that stays open, as an interactive one does. */
export function openClaude(box: Box, cwd: string, flags: string[]) {
  const host = box.launch([...CLAUDE, "--input-format", "stream-json", ...ALLOWED, ...flags], { cwd, stdin: null });
  const events = () => eventsIn(host.output.stdout);
  return {
    events,
    say: (content: string) =>
      host.child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`),
    turns: (count: number) => until(() => events().filter(({ type }) => type === "result").length >= count),
    wakes: () => events().filter((event) => event.subtype === "hook_response" && event.exit_code === 2),
    outputs: () => events().flatMap((event) => event.tool_use_result ?? []),
    close() {
      host.child.stdin.end();
      return host.done;
    },
  };
}
