import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { landingInView, type Notes, readNotes, standing } from "../../landing/notes.ts";
import { withReviewNow } from "../../landing/review-now.ts";
import { attempt } from "../../process/attempt.ts";
import { callsToMend, childrenNow, failsTogether, flagToGoOn } from "../../schedule/parent/entry.ts";
import { awaitsDaemon, isDaemonRunning, noDaemonWarning } from "../../schedule/queue/tickets.ts";
import { hasEnded, type JobRecord } from "../../schema/job.ts";
import type { Outcome, Part } from "../../schema/outcome.ts";
import type { Remote } from "../../schema/team.ts";
import { shellQuote } from "../../schema/text.ts";
import { worksInSource } from "../../schema/workspace.ts";
import { isReader, ownersOf } from "../../store/family.ts";
import { readOutcome, readRecord, tryReadJson, tryReadRecord } from "../../store/files.ts";
import { jobName } from "../../store/job-name.ts";
import { loadJobs } from "../../store/jobs.ts";
import { type JobDir, jobDir } from "../../store/paths.ts";
import { workFiles } from "../../store/work-files.ts";
import { type Attention, attentionOf, attentionOfJob } from "./attention.ts";
import { batchView, endedView, liveView, planView, type View } from "./view.ts";

const MOST_CHILDREN = 5;

const Warned = z.object({ warnings: z.array(z.string()) });

/** Of a live job in the team's queue: its runner, why it waits, and what was sent with it. */
function whereItIs(dir: JobDir, { runner, notice }: Remote): object {
  const warnings = [notice ?? [], tryReadJson(dir.request, Warned)?.warnings ?? []].flat();
  return { runner: runner ?? undefined, ...(warnings.length > 0 && { warnings }) };
}

/** One job as it is on disk: its view or, with `full`, all that is known. */
export async function describeJob(dir: JobDir, full = false): Promise<View> {
  const record = readRecord(dir);
  if (!hasEnded(record)) {
    const notice = record.remote
      ? whereItIs(dir, record.remote)
      : awaitsDaemon(record) && !isDaemonRunning(dir.store) && { warnings: [noDaemonWarning(dir.store)] };
    const next = await nextCommands(dir, record, null);
    const viewWith = (beside: object): View => liveView(record, dir.path, beside, next);
    if (full) return { ...viewWith({}), ...record, ...(record.plan && { jobs: childrenNow(dir, record) }), ...notice };
    if (record.plan) return planView({ ...viewWith({}), ...notice }, childrenNow(dir, record));
    if (record.parts_are === "jobs") return { ...batchView(viewWith({}), childrenNow(dir, record)), ...notice };
    const parts = record.parts_are && { [record.parts_are]: childrenNow(dir, record).slice(-MOST_CHILDREN) };
    const running = record.running && (await (await import("./running.ts")).runningNow(record, record.running));
    return viewWith({ ...parts, ...running, ...notice });
  }
  return describeEnded(dir, record, full, false);
}

/** An ended job with its latest verification in place of its own, so that `ok` is current. */
export function describeStanding(dir: JobDir, full = false): Promise<View> {
  return describeEnded(dir, readRecord(dir), full, true);
}

function withAttention(store: string, jobs: Part[]): (Part & { attention?: Attention[] })[] {
  return jobs.map((job) => ({ ...job, attention: attentionOfJob(jobDir(store, job.job_id)) }));
}

/** What became of a job after it ended. */
function besideOutcome(record: JobRecord, notes: Notes, full: boolean): object {
  const latest = notes.reverifications.at(-1);
  const { status, verdict, reason } = latest?.verification ?? {};
  return {
    name: record.name,
    ref: record.trees?.ref,
    after: record.after,
    review: record.review,
    late_result: record.remote?.late,
    reverification: full ? latest : latest && { ok: latest.ok, at: latest.at, status, verdict, reason },
    landing: landingInView(notes),
    rolled_back: notes.rolled_back ?? undefined,
  };
}

/** Most workspaces have dropped nothing, and their view should not pay for loading the code that tells. */
async function workspaceNote(dir: JobDir, { workspace, review }: JobRecord): Promise<string | undefined> {
  if (review !== "pending" || !workspace || !existsSync(join(workspace.state_dir, "dropped.json"))) return undefined;
  const { lacksDependencies } = await import("../../workspace/make/dropped.ts");
  if (!attempt(() => lacksDependencies(workspace))) return undefined;
  return `Its dependencies were dropped to save disk. \`claude-delegate open ${jobName(dir)}\` brings them back.`;
}

async function describeEnded(dir: JobDir, stored: JobRecord, full: boolean, showsLatestChecks: boolean): Promise<View> {
  const record = await withReviewNow(dir, stored);
  const notes = readNotes(dir);
  const outcome = readOutcome(dir);
  const now = standing(outcome, notes);
  const shown = showsLatestChecks ? now : outcome;
  const beside = { ...besideOutcome(record, notes, full), workspace_note: await workspaceNote(dir, record) };
  const next = await nextCommands(dir, record, now);
  const jobs = shown.jobs && withAttention(dir.store, shown.jobs);
  const ofJobs = [...new Set(jobs?.flatMap((job) => job.attention ?? []))];
  const attention = ofJobs.length > 0 ? ofJobs : attentionOf(shown);
  if (full) return { ...shown, jobs, attention, ...beside, next };
  const view = { ...endedView(shown, beside, next), attention };
  return jobs ? (record.plan ? planView : batchView)(view, jobs) : view;
}

/** Most jobs are alone in their thread, and their view should not pay for loading the index. */
async function threadOf(dir: JobDir, record: JobRecord): Promise<JobDir[]> {
  if (record.iteration === 1 && !record.composite && !existsSync(workFiles(dir).resumed)) return [dir];
  const { lookUp } = await import("../../store/indexes/lookup.ts");
  return [...lookUp(dir.store, { threadId: record.thread_id })].map((id) => jobDir(dir.store, id));
}

/** To retry a step that asks a question would pay for it again, and get the same question. */
async function answerFirst({ store }: JobDir, steps: Part[]): Promise<string[]> {
  const asks = (step: JobDir): boolean => Boolean(attentionOfJob(step)?.includes("question"));
  const asked = steps.map(({ job_id: id }) => id).filter((id) => asks(jobDir(store, id)));
  if (asked.length === 0) return [];
  const { currentRound } = await import("../../request/thread/current.ts");
  const open = [...loadJobs(store, asked)]
    .map(currentRound)
    .find(({ dir, record }) => record.review === "pending" && asks(dir));
  return open ? [`--feedback 'your answer' --job ${jobName(open.dir)}`] : [];
}

async function afterEnd(dir: JobDir, record: JobRecord, outcome: Outcome): Promise<string[]> {
  const job = jobName(dir);
  const diff = outcome.changed_files?.length ? [`--diff --job ${job}`] : [];
  if (!existsSync(record.source.root)) return diff;
  if (outcome.jobs) {
    if (record.plan && failsTogether(outcome)) return callsToMend(dir, outcome);
    const stopped = outcome.jobs.find(({ error_type: type }) => type === "paused" || type === "cancelled");
    const one = stopped ? [`--resume-job ${jobName(jobDir(dir.store, stopped.job_id))}`] : [];
    const goOn = outcome.ok ? [] : [`${flagToGoOn(outcome.jobs)} ${job}`];
    const resume = record.plan ? [...(await answerFirst(dir, outcome.jobs)), ...goOn] : one;
    const goodIds = outcome.jobs.filter(({ ok }) => ok).map((child) => child.job_id);
    const good = [...loadJobs(dir.store, goodIds)];
    // A patch that was made in the user's own folder is there already, and a landing with it would be refused.
    const canLand = good.every((child) => !worksInSource(child.record.workspace) || isReader(child));
    if (good.length === 0) return resume;
    return [...resume, `--diff --job ${job}`, ...(canLand ? [`--accept --job ${job}`] : [])];
  }
  if (outcome.ok && !outcome.question && (diff.length === 0 || record.review === "not_needed")) return [];
  // A parent job may still resume this one, so nobody else may until the parent has ended.
  const owner = ownersOf(dir.store, record).findLast((parentJob) => !hasEnded(parentJob.record));
  if (owner) return [`--wait --job ${jobName(owner.dir)}`];
  const rounds = await threadOf(dir, record);
  // While a later round is at work, the thread can be neither landed nor resumed.
  const live = rounds.find((round) => round.id !== dir.id && tryReadRecord(round)?.finished_at === null);
  if (live) return [`--wait --job ${jobName(live)}`];
  // An answer uses up no round of feedback, so it is offered even where those are spent.
  if (outcome.question && (outcome.ok || outcome.error_type === "worker_reported"))
    return [`--feedback 'your answer' --job ${job}`, ...diff];
  if (!outcome.ok) return (await import("./next-after-failure.ts")).afterFailure(dir, record, outcome, rounds, diff);
  const branch = record.trees?.rebased?.branch;
  const accept = `--accept${branch === undefined ? "" : ` --branch ${shellQuote(branch)}`} --job ${job}`;
  return worksInSource(record.workspace) || isReader({ dir, record }) ? diff : [...diff, accept];
}

/** The one or two commands that make sense now. */
export async function nextCommands(dir: JobDir, record: JobRecord, outcome: Outcome | null): Promise<string[]> {
  if (record.review === "accepted" || record.review === "rejected") return [];
  const calls = outcome ? await afterEnd(dir, record, outcome) : [`--wait --job ${jobName(dir)}`];
  return calls.map((flags) => `claude-delegate ${flags}`);
}
