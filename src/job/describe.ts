import { hasEnded } from "../schema/job.ts";
import { readOutcome } from "../store/files.ts";
import type { JobDir } from "../store/paths.ts";
import { currentRecord } from "./current.ts";
import { nextCommands } from "./next.ts";
import { endedView, liveView, type View } from "./view.ts";

/** One job as it is now: its view or, with `full`, all that is known. */
export async function describeJob(dir: JobDir, full = false): Promise<View> {
  const record = await currentRecord(dir);
  if (!hasEnded(record.state)) {
    const view = liveView(record, dir.path, nextCommands(dir, record, null));
    return full ? { ...view, ...record } : view;
  }
  const outcome = readOutcome(dir);
  const next = nextCommands(dir, record, outcome);
  if (full) return { ...outcome, review: record.review, next };
  return endedView(outcome, { review: record.review }, next);
}
