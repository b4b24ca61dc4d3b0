// The page's list: the tasks of the inbox in its groups, and then all other tasks, from the ledger.
import { attempt } from "../../process/attempt.ts";
import { listTasks } from "../../review/tasks/list.ts";
import { firstTitle, sumOf, type TaskRow, updatedAt } from "../../review/tasks/row.ts";
import { standingOf } from "../../review/tasks/standing.ts";
import { hasEnded } from "../../schema/job.ts";
import { isReader } from "../../store/family.ts";
import { type Task, tasksOf } from "../../store/indexes/tasks.ts";
import { commandFor } from "../../store/job-name.ts";
import { loadJobs } from "../../store/jobs.ts";
import type { LedgerLine } from "../../store/ledger/entry.ts";
import { jobDir } from "../../store/paths.ts";
import { type Group, JOBS_PER_PAGE, type TaskEntry, type TaskPage } from "./api.ts";
import type { Catalog } from "./catalog.ts";
import { pageRows } from "./page-row.ts";
import { type Searchable, TaskSearch } from "./task-search.ts";

const MOST_AWAITING = 200;

type Query = Record<"group" | "search" | "source", string> & { page: number };

interface Found extends Searchable {
  group: Group;
}

export class Inbox {
  private readonly store: string;
  private readonly catalog: Catalog;
  private readonly search: TaskSearch;
  /** The task of each ended job that was looked up. Null for a batch, whose jobs are the tasks. */
  private readonly taskIds = new Map<string, string | null>();
  /** By task id, with the reviews that the answer was worked out from. */
  private readonly awaits = new Map<string, { reviews: string; answer: boolean }>();

  constructor(store: string, catalog: Catalog) {
    this.store = store;
    this.catalog = catalog;
    this.search = new TaskSearch(store);
  }

  async page({ group, search, source, page: asked }: Query): Promise<TaskPage> {
    const { list } = await listTasks(this.store, {
      sourceRoot: source || null,
      limit: MOST_AWAITING,
      withHistory: true,
      isUncut: true,
    });
    const lines = this.linesByTask(source);
    const all = list.tasks.map(
      (task): Found => ({ group: task.group, lines: lines.get(task.task_id) ?? [], awaiting: task }),
    );
    for (const task of list.tasks) lines.delete(task.task_id);
    const hasOlder = Boolean(list.older_jobs);
    const rest = Array.from(
      lines,
      ([id, ofTask]): Found => ({ group: hasOlder && this.isUnreviewed(id, ofTask) ? "older" : "done", lines: ofTask }),
    );
    const inOrder = all.concat(...["older", "done"].map((name) => rest.filter((task) => task.group === name)));

    const found = this.search.find(inOrder, search);
    const counts = { needs_you: 0, look: 0, ready: 0, running: 0, older: 0, done: 0 };
    for (const task of found) counts[task.group]++;
    const chosen = Object.hasOwn(counts, group) ? found.filter((task) => task.group === group) : found;
    const page = Math.max(0, Math.min(asked, Math.ceil(chosen.length / JOBS_PER_PAGE) - 1));
    const tasks: TaskEntry[] = [];
    for (const task of chosen.slice(page * JOBS_PER_PAGE, (page + 1) * JOBS_PER_PAGE))
      tasks.push(...(await (task.awaiting ? this.awaitingEntry(task.awaiting) : this.otherEntry(task))));
    return {
      tasks,
      page,
      counts,
      total: chosen.length,
      has_older: hasOlder,
      sources: [...new Set(this.catalog.of("").map((line) => line.source_root))].sort(),
      command: commandFor(this.store, "ui"),
    };
  }

  private async awaitingEntry(task: TaskRow): Promise<TaskEntry[]> {
    const { task_id, group, title, rounds, question, updated_at, ok, verdict, attention } = task;
    const state = { ok, verdict, attention, state: task.state, error_type: task.error_type ?? null };
    return (await pageRows([jobDir(this.store, task.job_id)])).map((row) => ({
      ...{ task_id, group, title, rounds, question, updated_at },
      row: { ...row, ...state, review: "pending", superseded_by: undefined, cost_usd: task.total_cost_usd },
      job_ids: task.history?.map((job) => job.job_id) ?? [],
      steps: task.steps?.total,
      source: task.source_root,
    }));
  }

  private async otherEntry({ group, lines }: Found): Promise<TaskEntry[]> {
    const task = lines[0] && this.taskOf(lines[0]);
    const first = task?.rounds[0];
    if (!task || !first) return [];
    const last = task.rounds.findLast((round) => !isReader(round)) ?? task.rounds.at(-1) ?? first;
    return (await pageRows([last.dir])).map((row) => ({
      task_id: task.id,
      group,
      title: firstTitle(first),
      row: { ...row, cost_usd: sumOf(lines.filter((line) => !line.composite)).total_cost_usd },
      job_ids: task.jobs.map(({ dir }) => dir.id),
      rounds: task.rounds.length,
      steps: task.steps?.length,
      source: last.record.source.root,
      updated_at: updatedAt(task),
    }));
  }

  /** A round that a retry replaced stays pending, so only a task of one job is told by the ledger alone. */
  private isUnreviewed(id: string, lines: LedgerLine[]): boolean {
    const pending = lines.find((line) => line.review === "pending");
    if (!pending || lines.length === 1) return pending !== undefined;
    const reviews = lines.map((line) => line.review).join();
    const known = this.awaits.get(id);
    if (known?.reviews === reviews) return known.answer;
    const task = this.taskOf(pending);
    const answer = Boolean(task && attempt(() => standingOf(task, new Set())));
    this.awaits.set(id, { reviews, answer });
    return answer;
  }

  private taskOf(line: LedgerLine): Task | undefined {
    return [...tasksOf(this.store, loadJobs(this.store, [line.job_id]), new Set())][0];
  }

  /** Most jobs are the first of their task, which the ledger tells without their files. */
  private taskIdOf(line: LedgerLine): string | null {
    if (line.lineage_action === null && line.part_of === null && !line.composite) return line.job_id;
    const known = this.taskIds.get(line.job_id);
    if (known !== undefined) return known;
    const task = this.taskOf(line);
    if (!task && hasEnded(line)) this.taskIds.set(line.job_id, null);
    for (const { dir, record } of task?.jobs ?? []) if (task && hasEnded(record)) this.taskIds.set(dir.id, task.id);
    return task?.id ?? null;
  }

  /** The task with the newest job comes first. */
  private linesByTask(source: string): Map<string, LedgerLine[]> {
    const tasks = new Map<string, LedgerLine[]>();
    for (const line of this.catalog.of(source)) {
      const id = this.taskIdOf(line);
      if (id !== null && !tasks.get(id)?.push(line)) tasks.set(id, [line]);
    }
    return tasks;
  }
}
