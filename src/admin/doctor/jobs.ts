// Only the live jobs and the newest unreviewed ones are read, so the size of the store does not matter.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { readNotes } from "../../landing/notes.ts";
import { recoverLostJobs } from "../../schedule/lost.ts";
import { awaitsDaemon, isDaemonRunning } from "../../schedule/queue/tickets.ts";
import { asWarning } from "../../schema/errors.ts";
import { Request } from "../../schema/request.ts";
import { someOf } from "../../schema/text.ts";
import { withWarnings } from "../../store/damage.ts";
import { namesIn, readHandoff, readJson, readOutcome, tryReadRecord } from "../../store/files.ts";
import { liveJobs } from "../../store/indexes/indexes.ts";
import { looksIntact } from "../../store/indexes/intact.ts";
import { openJobs } from "../../store/indexes/open-jobs.ts";
import { commandFor } from "../../store/job-name.ts";
import type { Job } from "../../store/jobs.ts";
import { isHeld } from "../../store/locks/holder.ts";
import type { JobDir } from "../../store/paths.ts";
import { journalsRoot } from "../../store/paths.ts";
import { type Check, type Finding, fine, problem, RUN_FIX, warning } from "./finding.ts";

const FROZEN_AFTER_MS = 120_000;
const MOST_READ = 50;

function idsOf(jobs: Job[]): string {
  return someOf(jobs.map(({ dir }) => dir.id));
}

function isLost({ dir, record }: Job): boolean {
  // Read again, since it may just have ended.
  return record.phase !== "unclaimed" && !record.remote && !isHeld(dir) && tryReadRecord(dir)?.finished_at === null;
}

function isFrozen({ dir }: Job): boolean {
  const beat = statSync(join(dir.path, "heartbeat.lock"), { throwIfNoEntry: false });
  return beat !== undefined && Date.now() - beat.mtimeMs > FROZEN_AFTER_MS && isHeld(dir);
}

function daemon(store: string, queued: Job[]): Finding {
  if (isDaemonRunning(store)) return fine("daemon", `A daemon is running; queued jobs: ${queued.length}.`);
  if (queued.length === 0) return fine("daemon", "No daemon is running, and no job waits for one.");
  const message = `No daemon is running, and these jobs wait for one: ${idsOf(queued)}.`;
  return problem("daemon", message, `Start ${commandFor(store, "--daemon")}, or --cancel them.`);
}

function faultsOf(dir: JobDir): string[] {
  const reads = [() => readJson(dir.request, Request), () => readNotes(dir)];
  const ended = [() => readOutcome(dir), () => readHandoff(dir)];
  return [...reads, ...(tryReadRecord(dir)?.phase === "ended" ? ended : [])].flatMap((read) => {
    try {
      read();
      return [];
    } catch (error) {
      // It may have been pruned meanwhile.
      return existsSync(dir.path) ? [asWarning(error)] : [];
    }
  });
}

function damage(store: string, live: Job[]): Finding[] {
  // To list the open jobs would rebuild a missing index, which only --fix may do.
  const [open, records] = withWarnings(() => (looksIntact(store) ? openJobs(store, null, MOST_READ) : []));
  const [first, ...more] = new Set([...records, ...[...live.map(({ dir }) => dir), ...open].flatMap(faultsOf)]);
  if (first === undefined) return [];
  const message = more.length > 0 ? `${first} ${more.length} more files of jobs cannot be read.` : first;
  return [warning("damaged_jobs", message, "Other jobs are not affected; fix these when you like.")];
}

/**
 * @finding lost_jobs Jobs whose supervisor is gone. `--fix` ends them, and keeps their patches.
 * @finding frozen_jobs Jobs whose supervisor has not run for 2 minutes.
 * @finding landings An `accept` or `undo` that was killed. `--fix` finishes it or rolls it back.
 * @finding damaged_jobs Files that cannot be read, of the live jobs and the 50 newest unreviewed ones.
 * @finding daemon Queued jobs that no daemon is there to run.
 */
export const checkJobs: Check = async ({ store }) => {
  const live = [...liveJobs(store)];
  const [lost, frozen] = [live.filter(isLost), live.filter(isFrozen)];
  const fix = (): unknown => recoverLostJobs(store);
  const findings: Finding[] = [
    lost.length === 0
      ? fine("lost_jobs", `No job is lost; live jobs: ${live.length}.`)
      : problem("lost_jobs", `These jobs have lost their supervisor: ${idsOf(lost)}.`, RUN_FIX, fix),
  ];
  if (frozen.length > 0) {
    const message = `The supervisors of these jobs have not run for minutes: ${idsOf(frozen)}.`;
    const remedy = "Send SIGCONT to the pid that --status --full shows, or SIGKILL to end the job and keep its work.";
    findings.push(warning("frozen_jobs", message, remedy));
  }
  if (namesIn(journalsRoot(store)).length > 0) {
    const message = "An --accept or --undo is under way, or was killed halfway.";
    findings.push(warning("landings", message, RUN_FIX, fix));
  }
  const queued = live.filter(({ record }) => awaitsDaemon(record));
  return [...findings, ...damage(store, live), daemon(store, queued)];
};
