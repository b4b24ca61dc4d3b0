import { supersededBy } from "../../landing/superseded.ts";
import { attentionOfJob } from "../../review/view/attention.ts";
import { hasEnded } from "../../schema/job.ts";
import { isReader } from "../../store/family.ts";
import type { Task } from "../../store/indexes/tasks.ts";
import { type Job, readJob } from "../../store/jobs.ts";
import type { JobDir } from "../../store/paths.ts";
import { type Family, readFamilies } from "../watch/read-row.ts";
import type { Row } from "../watch/row.ts";
import type { PageRow } from "./api.ts";

/** An ended job keeps its `Row` until its files change. */
const known = new WeakMap<Row, PageRow>();

export function pageRowOf({ dir, row }: Family): PageRow {
  if (!hasEnded(row)) return row;
  const found = known.get(row) ?? {
    ...row,
    attention: attentionOfJob(dir),
    superseded_by: row.review === "accepted" ? supersededBy(readJob(dir)) : undefined,
  };
  known.set(row, found);
  return found;
}

/** A retry or a fork is a thread of its own, so its landing leaves the rounds before it pending. This marks their rows. */
export function markReplaced(task: Task | undefined): (row: PageRow) => PageRow {
  const landed = task?.steps
    ? undefined
    : task?.rounds.findLast((job) => job.record.review === "accepted" && !isReader(job));
  const isReplaced = (job: Job): boolean => !isReader(job) && job.record.created_at < (landed?.record.created_at ?? "");
  const ids = new Set(task?.jobs.filter(isReplaced).map(({ dir }) => dir.id));
  return (row) =>
    row.review === "pending" && hasEnded(row) && ids.has(row.job_id) ? { ...row, superseded_by: landed?.dir.id } : row;
}

/** Less any job that is pruned or damaged. */
export async function pageRows(dirs: JobDir[]): Promise<PageRow[]> {
  return (await readFamilies(dirs, "live")).map(pageRowOf);
}
