// Whether a patch still merges into the checkout. Most are cleared by the times of their files, without git.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { readNotes } from "../../landing/notes.ts";
import { attempt } from "../../process/attempt.ts";
import { strings } from "../../schema/fields.ts";
import { isIsolated } from "../../schema/workspace.ts";
import { readCache, writeCache } from "../../store/cache.ts";
import { conflictOf, Hunks, rebaseCommand } from "../../store/conflict.ts";
import { isReader } from "../../store/family.ts";
import { loadJobs } from "../../store/jobs.ts";
import type { Conflict, Ended, Round } from "./standing.ts";

/** Some file systems keep times to the second, or to two. */
const CLOCK_SLACK_MS = 2000;

/** The branch that the task was moved onto, or on which its landing met a conflict. That is where the user wants it. */
export function intendedBranch({ task, work }: Ended): string | undefined {
  const { rebased } = work.record.trees ?? {};
  const met = (rebased ? [work] : task.rounds).map(conflictOf).findLast((conflict) => conflict !== null)?.branch;
  // A conflict with HEAD was met before the branch had a commit, and says nothing of its name.
  return met === undefined || met === "HEAD" ? rebased?.branch : met;
}

/** A patch that starts from a ref, a branch or work that has not landed says nothing yet about the checkout. */
function isForCheckout(ended: Ended): boolean {
  const { dir, record } = ended.work;
  const dependencies = [...loadJobs(dir.store, record.trees?.after?.jobs ?? [])];
  const hasLanded = dependencies.every((job) => job.record.review === "accepted" && readNotes(job.dir).landing);
  return record.trees?.ref === undefined && hasLanded && intendedBranch(ended) === undefined;
}

/** The state of the patch's files in the checkout, or null where none has changed since the task began. */
function stampIfTouched({ task, work }: Ended): string | null {
  const { record, outcome } = work;
  if (!isIsolated(record.workspace) || !record.trees?.end || !outcome.ok || isReader(work)) return null;
  // It is meant for a branch, and not for the checkout.
  if (record.trees.rebased?.branch !== undefined) return null;
  const began = Date.parse(task.jobs[0]?.record.created_at ?? record.created_at) - CLOCK_SLACK_MS;
  const files = (outcome.workspace_changes ?? []).flatMap(({ path, from, kind }) => [
    { path, existed: kind !== "added" && kind !== "renamed" },
    ...(from === undefined ? [] : [{ path: from, existed: true }]),
  ]);
  const stats = files.map(({ path }) => attempt(() => lstatSync(join(record.source.root, path))));
  const isTouched = stats.some((stat, at) => (stat ? stat.ctimeMs >= began : files[at]?.existed));
  return isTouched ? JSON.stringify(stats.map((stat) => stat && [stat.ino, stat.size, stat.ctimeMs])) : null;
}

/** By job id, the files in which each patch conflicts with its checkout. An answer is kept until those files change. */
async function conflictsNow(candidates: Ended[]): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  const unknown = new Map<Round, string>();
  for (const candidate of candidates) {
    const { work } = candidate;
    const stamp = stampIfTouched(candidate);
    if (stamp === null || !isForCheckout(candidate)) continue;
    const known = readCache(work.dir.store, "conflicts", work.dir.id, stamp, strings);
    if (known) found.set(work.dir.id, known);
    else unknown.set(work, stamp);
  }
  if (unknown.size === 0) return found;
  const { tryMerges } = await import("./try-merges.ts");
  for (const [work, paths] of await tryMerges([...unknown.keys()])) {
    writeCache(work.dir.store, "conflicts", work.dir.id, unknown.get(work) ?? "", paths);
    found.set(work.dir.id, paths);
  }
  return found;
}

/** The hunks of the task's conflict with the checkout as it is now. They cost a second merge, so a listing has none. */
export async function hunksNow(ended: Ended): Promise<Hunks | undefined> {
  const { dir } = ended.work;
  const stamp = stampIfTouched(ended);
  if (stamp === null || !isForCheckout(ended)) return undefined;
  const known = readCache(dir.store, "hunks", dir.id, stamp, Hunks);
  if (known) return known;
  const hunks = await (await import("./try-merges.ts")).tryForHunks(ended.work);
  if (hunks) writeCache(dir.store, "hunks", dir.id, stamp, hunks);
  return hunks;
}

/** `now` is undefined where the patch was not tried on the checkout. */
function conflictIn(work: Round, now: string[] | undefined): Conflict | undefined {
  const met = conflictOf(work);
  // One with other jobs or with a branch is not to be seen in the checkout. Any other may have been undone since.
  const isWithCheckout = met?.branch === undefined && met?.next.length === 1;
  if (met && !(isWithCheckout && now?.length === 0)) return met;
  return now?.length ? { paths: now, next: [rebaseCommand(work.dir)] } : undefined;
}

/** Gives each task the conflict that its last landing met, or else the one that it has with the checkout now. */
export async function addConflicts(tasks: Ended[]): Promise<void> {
  const now = await conflictsNow(tasks);
  for (const task of tasks) task.conflict = conflictIn(task.work, now.get(task.work.dir.id));
}
