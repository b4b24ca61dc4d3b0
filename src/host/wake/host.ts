import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

function commandLineOf(pid: number): string {
  return process.platform === "linux"
    ? readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ")
    : execFileSync("ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8" });
}

/** A plain `claude -p` runs every hook in the foreground and ends with its turn. Only its command line tells it apart. */
export function canBeWoken(pid: number, env: NodeJS.ProcessEnv): boolean {
  if (env.CLAUDE_CODE_SESSION_ATTENDED === "1") return true;
  const line = commandLineOf(pid);
  const isHeadless = env.CLAUDE_CODE_ENTRYPOINT === "sdk-cli" || / (-p|--print)( |$)/.test(line.trim());
  return !isHeadless || / --input-format[ =]stream-json/.test(line);
}
