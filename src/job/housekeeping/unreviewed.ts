import { statSync } from "node:fs";
import type { Report, Thread } from "./round.ts";

/** The patch of this thread that still waits for a decision, if one of its due jobs holds it. */
export function unreviewedPatches({ jobs, due, attempts }: Thread): Report["unreviewed"] {
  // An attempt or a step is reviewed as its whole, and each round's patch holds the rounds before it.
  const last = jobs.find(({ dir }) => !attempts.has(dir.id));
  if (!last || !due.includes(last)) return [];
  const { dir, record } = last;
  if (record.review !== "pending" || record.workspace?.mode === "shared") return [];
  if (!statSync(dir.patch, { throwIfNoEntry: false })?.size) return [];
  return [{ job_id: dir.id, title: record.title, source: record.source.root, patch_path: dir.patch }];
}
