import * as z from "zod/mini";
import { readJson } from "../../store/files.ts";
import type { Job } from "../../store/indexes.ts";

/** One field of request.json: a view should not pay for loading the whole shape. */
const MayEdit = z.object({ execution_policy: z.object({ allow_edits: z.boolean() }) });

/** A reader has no patch of its own, even on the files of a job that has. */
export function isReader({ dir, record }: Job): boolean {
  return !record.composite && !readJson(dir.request, MayEdit).execution_policy.allow_edits;
}
