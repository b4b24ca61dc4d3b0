// `plugin-host.mjs GATE PROMPT`: a real claude that stays open until it has been woken. The gate opens after its first turn.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [gate, content] = process.argv.slice(2);
const flags = "-p --input-format stream-json --output-format stream-json --verbose --allowedTools Bash".split(" ");
const host = spawn("claude", flags, { stdio: ["pipe", "pipe", "inherit"] });
host.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
let turns = 0;
for await (const line of createInterface({ input: host.stdout })) {
  console.log(line);
  if (JSON.parse(line).type !== "result") continue;
  if (++turns === 1) writeFileSync(gate, "");
  else host.stdin.end();
}
