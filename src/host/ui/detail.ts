import { createReadStream, existsSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { stripVTControlCharacters } from "node:util";
import { createGunzip } from "node:zlib";
import * as z from "zod/mini";
import { readNotes, standing } from "../../landing/notes.ts";
import { withReviewNow } from "../../landing/review-now.ts";
import { currentRound } from "../../request/thread/current.ts";
import { roundsOf } from "../../request/thread/thread.ts";
import { logReader } from "../../review/log-lines.ts";
import { firstTitle } from "../../review/tasks/row.ts";
import { recoverIfLost } from "../../schedule/recover.ts";
import { refuse } from "../../schema/errors.ts";
import { hasEnded } from "../../schema/job.ts";
import type { Outcome } from "../../schema/outcome.ts";
import { Request } from "../../schema/request.ts";
import { clip } from "../../schema/text.ts";
import { tryReadJson, tryReadOutcome } from "../../store/files.ts";
import { jobName } from "../../store/job-name.ts";
import { type Job, loadJobs } from "../../store/jobs.ts";
import type { JobDir } from "../../store/paths.ts";
import { tailOf } from "../../store/tail.ts";
import { type Family, readFamilies } from "../watch/read-row.ts";
import { type Brief, type Detail, type Log, type PageRow, Result, type Step } from "./api.ts";
import { markReplaced, pageRowOf, pageRows } from "./page-row.ts";
import { situationOf, taskAround } from "./situation.ts";
import { commandsFor, inPageWords } from "./wording.ts";

const PROSE_LENGTH = 20_000;
const MOST_LOG_LINES = 1000;

const Instruction = z.pick(Request, { goal: true, delta_prompt: true });

function outcomeNow({ dir, row }: Family): Outcome | null {
  const outcome = hasEnded(row) ? tryReadOutcome(dir) : null;
  return outcome && standing(outcome, readNotes(dir));
}

function wordsOf({ summary, structured_output: typed, result }: Outcome): string | null {
  return summary ?? (typed === null || typed === undefined ? result : JSON.stringify(typed, null, 2));
}

function briefOf(family: Family, outcome = outcomeNow(family)): Brief {
  const asked = tryReadJson(family.dir.request, Instruction);
  const words = outcome && wordsOf(outcome);
  const reason = outcome && (outcome.error_message ?? outcome.verification.reason);
  return {
    row: pageRowOf(family),
    instruction: asked && clip(asked.delta_prompt ?? asked.goal, PROSE_LENGTH),
    words: words && clip(words, PROSE_LENGTH),
    reason: reason && inPageWords(reason),
    diff_summary: outcome?.changed_files?.length ? outcome.diff_summary : null,
  };
}

/** A batch lists its jobs by their rows alone: it may have a thousand. */
function bare(family: Family): Brief {
  return { row: pageRowOf(family), instruction: null, words: null, reason: null, diff_summary: null };
}

function resultOf(outcome: Outcome): Result {
  const { verification, error_message: message } = outcome;
  const runs = verification.runs.map((run) => ({ ...run, output_tail: stripVTControlCharacters(run.output_tail) }));
  return Result.parse({
    ...outcome,
    error_message: message && inPageWords(message),
    warnings: outcome.warnings.map(inPageWords),
    verification: { ...verification, runs, reason: verification.reason && inPageWords(verification.reason) },
  });
}

/** Each step as its latest round. Undefined for a job that is no plan, or has lost a step to a prune. */
async function planOf({ dir, record: { plan, parts } }: Job): Promise<Step[] | undefined> {
  if (!plan) return undefined;
  const jobs = [...loadJobs(dir.store, parts)];
  const rows = await pageRows(jobs.map((job) => currentRound(job).dir));
  if (rows.length !== plan.length) return undefined;
  const titles = jobs.map(firstTitle);
  return rows.map((row, at) => ({ row, title: titles[at] ?? row.title, after: plan[at]?.after ?? [] }));
}

/** A plan's own outcome knows nothing of later rounds of its steps. */
function asItsSteps(row: PageRow, steps: Step[]): PageRow {
  const attention = [...new Set(steps.flatMap((step) => step.row.attention ?? []))];
  const isMended = hasEnded(row) && steps.every((step) => step.row.ok);
  return { ...row, attention, ...(isMended && { ok: true, state: "finished", error_type: null }) };
}

export async function detailOf(dir: JobDir): Promise<Detail> {
  const record = await recoverIfLost(dir);
  const notes = readNotes(dir);
  const [family] = await readFamilies([dir]);
  if (!family) refuse(`Job ${dir.id} cannot be read.`, "Was it pruned?");
  const outcome = outcomeNow(family);
  const thread = roundsOf({ dir, record }).filter((round) => !round.record.composite);
  const rounds = await readFamilies(thread.map((round) => round.dir));
  const { review } = await withReviewNow(dir, record);
  const plan = await planOf({ dir, record });
  const brief = briefOf({ ...family, row: { ...family.row, review } }, outcome);
  const around = taskAround({ dir, record });
  const mark = markReplaced(around.task);
  const marked = (one: Brief): Brief => ({ ...one, row: mark(one.row) });
  brief.row = plan ? asItsSteps(brief.row, plan) : mark(brief.row);
  const parts = family.parts.map((part) => (record.parts_are === "jobs" ? bare(part) : marked(briefOf(part))));
  const members = (plan ?? parts).map(({ row }) => row);
  const situation = await situationOf({ dir, record }, around, brief.row, outcome, members);
  // Such a message quotes the worker, whose words must not become our advice.
  const told = outcome?.error_type === "worker_reported" ? null : outcome?.error_message;
  return {
    ...brief,
    ...situation,
    plan,
    source: record.source.root,
    result: outcome && resultOf(outcome),
    advice: told && situation.next.length > 0 ? commandsFor(told, { dir, record }) : [],
    reverified_at: notes.reverifications.at(-1)?.at ?? null,
    can_undo: review === "accepted" && situation.offers.undo === true,
    rounds: rounds.map((round) => marked(briefOf(round))),
    parts,
  };
}

async function lastLines(path: string, most: number): Promise<string[]> {
  let lines: string[] = [];
  for (const line of tailOf(path, [])) if (lines.unshift(line) === most) break;
  if (lines.length > 0 || !existsSync(`${path}.gz`)) return lines;
  await pipeline(createReadStream(`${path}.gz`), createGunzip().setEncoding("utf8"), async (chunks) => {
    for await (const chunk of chunks) {
      const unfinished = lines.pop() ?? "";
      lines = lines.concat(`${unfinished}${chunk}`.split("\n")).slice(-most - 1);
    }
  });
  return lines.filter(Boolean);
}

export async function logOf(dir: JobDir): Promise<Log> {
  const lines = await lastLines(dir.events, MOST_LOG_LINES + 1);
  const read = logReader();
  return {
    entries: lines.slice(-MOST_LOG_LINES).flatMap((line) => read(line) ?? []),
    has_earlier: lines.length > MOST_LOG_LINES,
    command: `claude-delegate logs ${jobName(dir)}`,
  };
}
