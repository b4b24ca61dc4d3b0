import { existsSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { recoverLostJobs } from "../../schedule/lost.ts";
import { timelines } from "../../store/indexes/indexes.ts";
import { readTimeline } from "../../store/indexes/timeline.ts";
import { landingFailuresDir } from "../../store/landing-failure.ts";
import { headOf } from "../../store/ledger/entry.ts";
import { type JobDir, jobDir, ledgerPath } from "../../store/paths.ts";
import { tailOf } from "../../store/tail.ts";
import { Changes } from "../watch/changes.ts";
import { stampOf } from "../watch/read-row.ts";

const TICK_MS = 1000;
const SEEK_LOST_EVERY_MS = 3000;
const NEWEST_LINES = 8;

/** A job's line is in the ledger a moment before its job.json changes. */
function lastMentioned(store: string): JobDir[] {
  const dirs: JobDir[] = [];
  for (const line of tailOf(ledgerPath(store), [])) {
    const head = headOf(line);
    if (head && dirs.push(jobDir(store, head.id)) === NEWEST_LINES) break;
  }
  return dirs;
}

/** Sends an event at once, and then whenever the page may be out of date. `shown` is the job that it has open. */
export async function sendEvents(
  store: string,
  shown: JobDir[],
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  const changes = new Changes();
  let sent: string | undefined;
  let soughtAt = 0;
  try {
    while (!signal.aborted) {
      if (Date.now() - soughtAt > SEEK_LOST_EVERY_MS) {
        await recoverLostJobs(store);
        soughtAt = Date.now();
      }
      const live = [...readTimeline(timelines.live(store))].map((id) => jobDir(store, id));
      const started = live.filter((dir) => existsSync(dir.events));
      changes.follow([store, ...[...shown, ...started].map((dir) => dir.path)]);
      const stamp = stampOf(
        ledgerPath(store),
        landingFailuresDir(store),
        ...[...live, ...lastMentioned(store)].map((dir) => dir.record),
        ...started.map((dir) => dir.events),
        ...shown.map((dir) => dir.path),
      );
      if (stamp !== sent) response.write("data: changed\n\n");
      sent = stamp;
      await changes.next(TICK_MS, signal);
    }
  } finally {
    changes.close();
    response.end();
  }
}
