import { someOf } from "../../schema/text.ts";
import { DEFAULT_MAX_PARALLEL } from "../queue/limit.ts";
import { type Decision, faultOfPart } from "./decision.ts";
import type { Ended, Whole } from "./whole.ts";

/** Runs every job of a batch, a few at a time. A job that is waiting has no process. */
export async function batch(whole: Whole): Promise<Decision> {
  const waiting = whole.parts().values();
  const failed: Ended[] = [];
  const lane = async (): Promise<void> => {
    for (const part of waiting) {
      const ended = await whole.run(part);
      if (!ended.outcome.ok) failed.push(ended);
    }
  };
  const total = whole.parts().length;
  await Promise.all(Array.from({ length: Math.min(total, whole.maxParallel() ?? DEFAULT_MAX_PARALLEL) }, lane));
  const fault = failed[0] && faultOfPart(failed[0]);
  const message = `${failed.length} of ${total} jobs are not ok: ${someOf(failed.map(({ dir }) => dir.id))}.`;
  return { lead: null, fault: fault ? { ...fault, message } : null };
}
