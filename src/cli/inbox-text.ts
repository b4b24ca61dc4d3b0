import type { Inbox } from "../api/replies.ts";
import { GROUPS, type Group, type TaskRow } from "../review/tasks/row.ts";
import { someOf } from "../schema/text.ts";
import { ago, counted, diskSize, findingText, type Line, labelled, money, oneLine, table } from "./format.ts";

const HEADINGS: Record<Group, string> = { needs_you: "Needs you", look: "Look", ready: "Ready", running: "Running" };
const MARGIN = "    ";

type Spell = (text: string) => string;

function factsOf(task: TaskRow): string {
  const size = task.diff_summary ?? "no patch";
  const facts = [
    ...(task.phase ? [task.state === "queued" ? task.state : task.phase] : [task.verdict ?? "no verdict", size]),
    money(task.total_cost_usd, task.jobs_of_unknown_cost) || (task.jobs_of_unknown_cost && "cost unknown"),
    task.steps && `${task.steps.ok} of ${counted(task.steps.total, "step")} ok`,
    task.rounds > 1 && counted(task.rounds, "round"),
    ago(task.updated_at),
  ];
  return facts.filter(Boolean).join("; ");
}

function taskText(task: TaskRow, showsSource: boolean, spell: Spell): string {
  const { attention = [], history = [] } = task;
  const rounds = history.map((job) => [
    job.job_id,
    job.part_of ? "part" : (job.action ?? "first"),
    job.state,
    oneLine(job.title),
  ]);
  const lines: Line[] = [
    ["in", showsSource && task.source_root],
    [task.group === "running" ? "state" : "result", factsOf(task)],
    ["waits for", task.waiting_for],
    ["builds on", task.builds_on && `${someOf(task.builds_on)}, not landed yet`],
    ["step", task.step_title],
    ["question", task.question],
    ["not ok", attention.includes("failure") && `${task.error_type}: ${oneLine(spell(task.error_message ?? ""))}`],
    ["conflict", task.conflicts && someOf(task.conflicts)],
    ["landing", task.landing_error && oneLine(spell(task.landing_error))],
    attention.includes("needs_review")
      ? ["review", `the worker asks for one: ${oneLine(task.summary ?? "")}`]
      : ["summary", task.summary && oneLine(task.summary)],
    ...(task.findings ?? []).map((finding): Line => ["finding", oneLine(findingText(finding))]),
    ...(task.open_risks ?? []).map((risk): Line => ["risk", oneLine(risk)]),
    ["rounds", table(rounds)],
    ["next", task.next.map(spell).join("\n")],
  ];
  return `  ${task.job_id}  ${oneLine(task.title)}${task.name ? ` (${oneLine(task.name)})` : ""}\n${labelled(lines, MARGIN)}`;
}

function lastLine(inbox: Inbox): string {
  const count = GROUPS.reduce((sum, group) => sum + inbox.counts[group], 0);
  const unknown = inbox.jobs_of_unknown_cost ?? 0;
  const known = money(inbox.total_cost_usd ?? (unknown > 0 ? null : 0));
  const cost = known
    ? `${known}${unknown > 0 ? ` and ${counted(unknown, "job")} of unknown cost` : ""}`
    : "cost unknown";
  return `${counted(count, "task")}, ${cost}, ${inbox.disk_is_partial ? "at least " : ""}${diskSize(inbox.disk_bytes)} on disk\n`;
}

export function inboxText(inbox: Inbox, spell: Spell): string {
  const showsSource = new Set(inbox.tasks.map((task) => task.source_root)).size > 1;
  const groups = GROUPS.filter((group) => inbox.counts[group] > 0).map((group) => {
    const tasks = inbox.tasks.filter((task) => task.group === group);
    const count = tasks.length < inbox.counts[group] ? `${tasks.length} of ${inbox.counts[group]} shown` : tasks.length;
    return `${HEADINGS[group]} (${count})\n${tasks.map((task) => taskText(task, showsSource, spell)).join("")}`;
  });
  const closing = labelled([
    ["older", Boolean(inbox.older_jobs) && `${counted(inbox.older_jobs ?? 0, "unreviewed job")}, not read`],
    ...(inbox.warnings ?? []).map((warning): Line => ["warning", spell(warning)]),
    ["next", inbox.next.map(spell).join("\n")],
  ]);
  const nothing = `Nothing awaits you${inbox.since ? " from that time" : ""}.\n`;
  return [...(groups.length > 0 ? groups : [nothing]), closing + lastLine(inbox)].join("\n");
}
