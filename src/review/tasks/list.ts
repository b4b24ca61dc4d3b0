// The tasks that await the user. The work is bounded by the limit, whatever the size of the store.
import { lostLandings } from "../../landing/review-now.ts";
import { asWarning } from "../../schema/errors.ts";
import { hasEnded } from "../../schema/job.ts";
import { withWarnings } from "../../store/damage.ts";
import { liveJobsOf, type Task, tasksOf, unreviewedJobsOf } from "../../store/indexes/tasks.ts";
import { loadJobs } from "../../store/jobs.ts";
import { unpublishedJobs } from "../../store/landing-failure.ts";
import { unreviewedByRepository } from "../../store/ledger/stats.ts";
import { addConflicts } from "./conflicts.ts";
import { branchOf, nextForTask, unlandedUnder } from "./next.ts";
import { type Cost, GROUPS, type Group, historyOf, rowOf, sumOf, type TaskRow, updatedAt } from "./row.ts";
import { endedParts, liveJobOf, type Standing, standingOf } from "./standing.ts";

/** At least this many ended tasks are read, so that one which needs the user is not hidden by newer ones that do not. */
const LEAST_READ = 100;
/** A job that a retry or a fork replaced stays unreviewed. So many times more such tasks may be passed over. */
const SETTLED_FACTOR = 10;

export interface TaskQuery {
  /** Null for all repositories. */
  sourceRoot: string | null;
  limit: number;
  /** An ISO time. Ended tasks in which nothing has happened since are left out. */
  since?: string;
  withHistory?: boolean;
  /** Gives every task that was read, so that running ones are not cut off by a backlog. */
  isUncut?: boolean;
}

export interface TaskList extends Cost {
  /** By group, and the newest first in each. */
  tasks: TaskRow[];
  /** These and the cost cover `more_tasks` too. */
  counts: Record<Group, number>;
  /** Tasks that were read, and are over the limit. */
  more_tasks?: number;
  /** Unreviewed jobs that are older than all that were read. */
  older_jobs?: number;
}

interface Scan {
  standings: Standing[];
  /** Whether older tasks that the query wants may be left. */
  isCut: boolean;
  /** How many of the repository's unreviewed jobs were read. */
  unreviewed: number;
  warnings: string[];
}

function scan(store: string, { sourceRoot, limit, since = "" }: TaskQuery, unlanded: Set<string>): Scan {
  const found: Scan = { standings: [], isCut: false, unreviewed: 0, warnings: [] };
  const isWanted = (root: string): boolean => (sourceRoot ?? root) === root;
  /** Whether the task awaits the user, at whatever time it was last touched. */
  function take(task: Task): boolean {
    for (const { record } of task.jobs)
      if (hasEnded(record) && record.review === "pending" && !record.composite && isWanted(record.source.root))
        found.unreviewed++;
    try {
      const standing = standingOf(task, unlanded);
      if (!standing || !isWanted(standing.job.record.source.root)) return false;
      if (liveJobOf(standing) || updatedAt(task) >= since) found.standings.push(standing);
    } catch (error) {
      found.warnings.push(asWarning(error));
    }
    return true;
  }

  const seen = new Set<string>();
  for (const task of tasksOf(store, [...liveJobsOf(store, sourceRoot), ...loadJobs(store, unlanded)], seen)) take(task);
  const most = Math.max(limit, LEAST_READ);
  /** Returns the first task that is over the limit, if any. */
  function takeNewest(which: "open" | "questions"): Task | undefined {
    let [awaiting, settled] = [0, 0];
    for (const task of tasksOf(store, unreviewedJobsOf(store, sourceRoot, which), seen)) {
      if (awaiting === most || settled === most * SETTLED_FACTOR) return task;
      if (take(task)) awaiting++;
      else settled++;
    }
    return undefined;
  }
  const firstLeft = takeNewest("open");
  if (firstLeft) {
    // No backlog hides a question.
    for (const { dir } of firstLeft.jobs) seen.delete(dir.id);
    takeNewest("questions");
  }
  return { ...found, isCut: firstLeft !== undefined && updatedAt(firstLeft) >= since };
}

/** `read` has every task that `counts` covers. Recover lost jobs first. */
export async function listTasks(
  store: string,
  query: TaskQuery,
): Promise<{ list: TaskList; read: Task[]; warnings: string[] }> {
  const { sourceRoot, limit } = query;
  const unreviewed = unreviewedByRepository(store);
  const roots = sourceRoot === null ? [...unreviewed.keys()] : [sourceRoot];
  const unlanded = new Set<string>();
  for (const root of roots) for (const { id } of await lostLandings(store, root)) unlanded.add(id);
  for (const { dir } of unpublishedJobs(store)) unlanded.add(dir.id);
  const [found, skipped] = withWarnings(() => scan(store, query, unlanded));

  await addConflicts(found.standings.flatMap(endedParts));
  const entries = found.standings.map((standing) => ({ standing, row: rowOf(standing) }));
  const rows = entries.map(({ row }) => row);
  entries.sort(
    ({ row: a }, { row: b }) =>
      GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group) || (a.updated_at < b.updated_at ? 1 : -1),
  );
  const rowIds = new Map(
    entries.flatMap(({ standing, row }) => standing.task.jobs.map(({ dir }) => [dir.id, row.job_id])),
  );
  const tasks: TaskRow[] = [];
  for (const { standing, row } of query.isUncut ? entries : entries.slice(0, limit))
    tasks.push({
      ...row,
      branch: branchOf(standing),
      builds_on: (await unlandedUnder(standing))?.map((id) => rowIds.get(id) ?? id),
      history: query.withHistory ? historyOf(standing) : undefined,
      next: await nextForTask(standing),
    });

  const count = (group: Group): number => rows.filter((row) => row.group === group).length;
  const older = roots.reduce((sum, root) => sum + (unreviewed.get(root) ?? 0), 0) - found.unreviewed;
  const list: TaskList = {
    tasks,
    counts: { needs_you: count("needs_you"), look: count("look"), ready: count("ready"), running: count("running") },
    more_tasks: rows.length - tasks.length || undefined,
    older_jobs: found.isCut && older > 0 ? older : undefined,
    ...sumOf(rows),
  };
  return { list, read: found.standings.map(({ task }) => task), warnings: [...skipped, ...found.warnings] };
}
