import type { Caller } from "../job/calls/call.ts";
import { printable } from "../schema/text.ts";
import { tryReadRecord } from "../store/files.ts";
import type { JobDir } from "../store/paths.ts";

const REDRAW_MS = 500;
const CLEAR_LINE = "\r\u001b[K";

function statusLine(dirs: JobDir[], startedAt: number): string {
  const live = dirs.map(tryReadRecord).filter((record) => record?.finished_at === null);
  const [record] = live;
  const doing =
    live.length === 1 && record
      ? `${record.phase} ${record.last_event?.tool ?? ""}`.trim()
      : `${live.length} jobs to go`;
  return printable(`${doing}, ${Math.round((Date.now() - startedAt) / 1000)} s`);
}

/** The caller at a command line. `finish` clears whatever progress was shown. */
export function terminalCaller(): Caller & { finish(): void } {
  let redraw: NodeJS.Timeout | undefined;
  return {
    get out() {
      return process.stdout;
    },
    catchInterrupts(): AbortSignal {
      const interruption = new AbortController();
      for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => interruption.abort());
      return interruption.signal;
    },
    onStarted(dir): void {
      // Once only: a second Ctrl-C stops the waiting, while the cancel goes on.
      process.once("SIGINT", async () => (await import("../store/holder.ts")).sendControl(dir, "cancel"));
      process.stderr.on("error", () => {}).write(`claude-delegate: job ${dir.id} at ${dir.path}\n`);
    },
    onWaiting(dirs): void {
      if (!process.stderr.isTTY) return;
      const startedAt = Date.now();
      redraw ??= setInterval(() => process.stderr.write(CLEAR_LINE + statusLine(dirs, startedAt)), REDRAW_MS);
    },
    finish(): void {
      if (redraw) process.stderr.write(CLEAR_LINE);
      clearInterval(redraw);
    },
  };
}
