// Finding tasks by any words that their rows show.
import type { TaskRow } from "../../review/tasks/row.ts";
import { attentionOfJob } from "../../review/view/attention.ts";
import { hasEnded } from "../../schema/job.ts";
import type { LedgerLine } from "../../store/ledger/entry.ts";
import { jobDir } from "../../store/paths.ts";

/** A task before its own files are read. */
export interface Searchable {
  /** Newest first. */
  lines: LedgerLine[];
  awaiting?: TaskRow;
}

/** The words of the badges that the ledger does not have. */
const OF_OUTCOMES = ["question", "needs", "review", "high", "finding"];

/** Badges have spaces where the store has underscores. */
function plain(text: string): string {
  return text.toLowerCase().replaceAll("_", " ");
}

export class TaskSearch {
  private readonly store: string;
  private readonly attention = new WeakMap<LedgerLine, string[]>();

  constructor(store: string) {
    this.store = store;
  }

  find<Task extends Searchable>(tasks: Task[], search: string): Task[] {
    const words = plain(search).split(/\s+/).filter(Boolean);
    if (words.length === 0) return tasks;
    const readsOutcomes = words.some((word) => OF_OUTCOMES.includes(word));
    return tasks.filter((task) => {
      const text = this.textOf(task, readsOutcomes);
      return words.every((word) => text.includes(word));
    });
  }

  private textOf({ lines, awaiting: task }: Searchable, readsOutcomes: boolean): string {
    const ofJobs = lines.map((job) => [job.job_id, job.title, job.model, job.runtime, job.role, job.field]);
    const last = lines.find((line) => line.part_of === null) ?? lines[0];
    const { state, verdict, error_type: error, ok } = task ?? last ?? {};
    const own = task
      ? [task.title, task.name, task.question, task.attention, task.phase]
      : [last?.review, last && readsOutcomes && this.attentionOf(last)];
    return plain([ofJobs, own, state, verdict, error, ok && "ok"].flat(2).filter(Boolean).join(" "));
  }

  private attentionOf(line: LedgerLine): string[] {
    if (!hasEnded(line)) return [];
    const all = this.attention.get(line) ?? attentionOfJob(jobDir(this.store, line.job_id)) ?? [];
    this.attention.set(line, all);
    return all.filter((mark) => line.review === "pending" || mark === "high_finding");
  }
}
