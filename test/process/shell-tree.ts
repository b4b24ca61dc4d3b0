import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startTree, type TreeSpec } from "../../src/process/tree.ts";
import { type Box, until } from "../support/box.ts";
import { killIfAlive } from "../support/processes.ts";

/** `node $DETACH CMD...` starts CMD in a session of its own with no pipes, prints its pid and exits: a portable setsid. */
export const DETACH = `
const [command, ...args] = process.argv.slice(2);
const child = require("node:child_process").spawn(command, args, { detached: true, stdio: process.env.STDIO ?? "ignore" });
child.unref();
console.log(child.pid);
`;

export async function shellTree(box: Box, script: string, spec: Partial<TreeSpec> = {}) {
  box.write(box.dir, { "detach.cjs": DETACH });
  const env = { ...box.env, DETACH: `${box.dir}/detach.cjs` };
  const tree = await startTree({
    command: "sh",
    args: ["-c", script],
    cwd: box.dir,
    env,
    marker: randomUUID(),
    ...spec,
  });
  onTestFinished(async () => void (await tree.end()));
  return { ...tree, output: text(tree.stdout) };
}

/** The pid that a script wrote to a file in the box. */
export async function pidIn(box: Box, name = "pid") {
  return Number(await until(() => box.read(box.dir, name).match(/^\d+\n/)?.[0]));
}

/** For a process that the test expects to survive. */
export function killAfterTest(pid: number) {
  onTestFinished(() => killIfAlive(pid));
  return pid;
}
