import { realpathSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "./find-program.ts";
import { ownProgram, packageRoot } from "./self.ts";

function leadsTo(found: string | null, ...targets: string[]): found is string {
  return found !== null && targets.includes(realpathSync(found));
}

/** Starts this copy of the tool whatever PATH holds. A link to Node is preferred: it outlasts an upgrade. */
export function absoluteCommand(env: NodeJS.ProcessEnv): [command: string, ...args: string[]] {
  const [node, ...args] = ownProgram("cli");
  const linked = findProgram("node", env);
  return [leadsTo(linked, node) ? linked : node, ...args];
}

/** The shortest command that starts this copy of the tool. */
export function ownCommand(env: NodeJS.ProcessEnv): string[] {
  const bins = ["dist/cli.js", "bin/claude-delegate"].map((bin) => join(packageRoot, bin));
  return leadsTo(findProgram("claude-delegate", env), ...bins) ? ["claude-delegate"] : absoluteCommand(env);
}
