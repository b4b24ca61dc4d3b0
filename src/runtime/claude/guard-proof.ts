// claude gets no prompt until its SessionStart hook shows that the guard runs. Node is slow to start, so where it can be,
// the guard is tried while claude is starting too, and the hook only passes the answer on.

import { closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../process/attempt.ts";
import type { ClaudeSettings } from "../../schema/claude-settings.ts";
import type { Launch, LaunchPlan } from "../adapter.ts";

const TRY = 'exec "$@" 2>"$0"';
// claude fails a hook that exits before its input is written. Managed settings can bring a NODE_OPTIONS that the try lacked.
const PASS_ON = `while read -r _; do :; done; read -r said <"$0"; nonce=$1; shift
if [ "$said" = "$nonce" ] && [ -z "$NODE_OPTIONS" ]; then echo "$nonce" >&2; else exec "$@"; fi`;

interface GuardProof extends Pick<LaunchPlan, "alongside" | "files" | "discard"> {
  hook: [command: string, ...args: string[]];
}

/** A script may start claude anywhere, and in any environment. */
function isBinary(path: string): boolean {
  const fd = openSync(path, "r");
  try {
    const start = Buffer.alloc(2);
    readSync(fd, start);
    return start.toString() !== "#!";
  } finally {
    closeSync(fd);
  }
}

export function guardProof({ guard, request, jobPath }: Launch, settings: ClaudeSettings): GuardProof {
  const hello: GuardProof["hook"] = [...guard.command, "--hello", guard.nonce, guard.policyPath];
  const runsHere = !request.container && !request.sandbox && attempt(() => isBinary(request.route.bin));
  if (!runsHere) return { hook: hello, files: {} };
  const answerPath = join(jobPath, "guard_answer");
  const env = Object.fromEntries(Object.entries(settings.env ?? {}).map(([name, value]) => [name, String(value)]));
  return {
    hook: ["/bin/sh", "-c", PASS_ON, answerPath, guard.nonce, ...hello],
    alongside: { command: "/bin/sh", args: ["-c", TRY, answerPath, ...hello], env },
    files: { [answerPath]: "" },
    discard: [answerPath],
  };
}
