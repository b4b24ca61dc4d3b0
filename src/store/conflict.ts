// A job whose landing met a conflict needs the user until that is resolved.
import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { optionalString, string, strings } from "../schema/fields.ts";
import { FORMAT } from "../schema/job.ts";
import { shellQuote } from "../schema/text.ts";
import { removeFile, tryReadJson, tryReadRecord, writeJson } from "./files.ts";
import { jobName } from "./job-name.ts";
import type { Job } from "./jobs.ts";
import { type JobDir, jobDir } from "./paths.ts";

export const Hunks = z.array(
  z.object({ path: string, kind: string, text: optionalString, line: z.optional(z.number()) }),
);
export type Hunks = z.infer<typeof Hunks>;

/** conflict.json */
const RecordedConflict = z.object({
  at: string,
  paths: strings,
  /** The jobs of the same call that were merged before this one. */
  after: strings,
  /** Where the landing was to go. Absent: the checkout. */
  branch: optionalString,
  /** As the refusal showed them. */
  hunks: z.optional(Hunks),
});
type RecordedConflict = z.infer<typeof RecordedConflict>;

function pathOf(dir: JobDir): string {
  return `${dir.path}/conflict.json`;
}

export function recordConflict(dir: JobDir, conflict: Omit<RecordedConflict, "at">): void {
  writeJson(pathOf(dir), { format: FORMAT, at: new Date().toISOString(), ...conflict }, { durable: false });
}

export function forgetConflict(dir: JobDir): void {
  removeFile(pathOf(dir));
}

/** The command that resolves a conflict by hand, without the program's name. */
export function rebaseCommand(dir: JobDir, branch?: string): string {
  return `open ${jobName(dir)} --rebase${branch === undefined ? "" : ` --onto ${shellQuote(branch)}`}`;
}

/**
 * The conflict that stopped the job's last landing, while the job awaits review. A later round starts with none.
 * `next` are the commands that resolve it, in order and without the program's name.
 */
export function conflictOf({ dir, record }: Job): (RecordedConflict & { next: string[] }) | null {
  if (record.review !== "pending" || !existsSync(pathOf(dir))) return null;
  const conflict = tryReadJson(pathOf(dir), RecordedConflict);
  if (!conflict) return null;
  const before = conflict.after.map((id) => jobDir(dir.store, id));
  const reviews = before.map((other) => tryReadRecord(other)?.review);
  // The conflict may have been with that job alone. If not, the next accept records it again.
  if (reviews.includes("rejected")) return null;
  const waiting = before.filter((_, at) => reviews[at] === "pending").map(jobName);
  const where = conflict.branch === undefined ? "" : ` --branch ${shellQuote(conflict.branch)}`;
  const landFirst = waiting.length > 0 ? [`accept ${waiting.join(" ")}${where}`] : [];
  return { ...conflict, next: [...landFirst, rebaseCommand(dir, conflict.branch)] };
}
