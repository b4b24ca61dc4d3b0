import { existsSync } from "node:fs";
import { addNotes, readNotes } from "../landing/notes.ts";
import { dropIfReviewed } from "../landing/rounds.ts";
import { editsByHand } from "../landing/unsaved.ts";
import { checkHiddenTests } from "../request/hidden-tests.ts";
import { givenFolder } from "../request/policy.ts";
import { earlierRounds, rolesOwed, unpatchedInThread } from "../request/thread/earlier.ts";
import { requireNoRebase, requireNotOpen } from "../request/thread/in-hand.ts";
import { roundsOf, withThread } from "../request/thread/thread.ts";
import { faultOfCheck, faultOfCleanup, overallCleanup } from "../run/outcome/judge.ts";
import { runSetUp, setUpFailure } from "../run/steps/commands.ts";
import { verifyPatch } from "../run/steps/verify-patch.ts";
import type { CallOptions } from "../schema/call-options.ts";
import type { Cleanup } from "../schema/cleanup.ts";
import { DelegateError, refuse } from "../schema/errors.ts";
import { judgedBase } from "../schema/job.ts";
import type { Outcome } from "../schema/outcome.ts";
import { Request } from "../schema/request.ts";
import { someOf } from "../schema/text.ts";
import type { Verification } from "../schema/verification.ts";
import type { Fault } from "../schema/worker-run.ts";
import { type NotInPatch, worksInSource } from "../schema/workspace.ts";
import { readJson, readOutcome, readRecord } from "../store/files.ts";
import { hiddenKey } from "../store/hidden-tests.ts";
import { noteUsed } from "../store/indexes/warm.ts";
import { jobName } from "../store/job-name.ts";
import { type Job, readJob } from "../store/jobs.ts";
import type { JobDir } from "../store/paths.ts";
import { lostSetUp } from "../workspace/make/dropped.ts";
import { reviveWorkspace } from "../workspace/make/revive.ts";
import { liveRound, type NewChecks, stillLive, withNewChecks, withPlace } from "./recheck.ts";

type Options = NewChecks & Pick<CallOptions, "no_verify">;

/** Passing checks clear only `verification_failed`; any other error stays. */
function faultNow(outcome: Outcome, request: Request, verification: Verification, cleanup: Cleanup): Fault | null {
  if (outcome.error_type !== null && outcome.error_type !== "verification_failed") {
    return { type: outcome.error_type, message: outcome.error_message ?? "" };
  }
  return faultOfCleanup(cleanup) ?? faultOfCheck(verification, request.verification_contract);
}

function stepsNotRun(job: Job): Fault | null {
  const roles = rolesOwed(job, job.record.thread_id);
  if (roles.length === 0) return null;
  const message = `The checks pass now, but the workflow had ended at them and still owes its ${roles.join(", ")}. Go on with --resume-job ${jobName(job.dir)} and these checks.`;
  return { type: "verification_failed", message };
}

/** The rounds share one workspace, so any round is checked with the dependencies that the last worker left. */
function unpatchedIn(rounds: Job[]): NotInPatch[] {
  const last = rounds.findLast(({ record }) => !record.composite && record.trees?.start);
  return last ? unpatchedInThread(last.record, readOutcome(last.dir).not_in_patch) : [];
}

async function verifyAgain(job: Job, options: Options, signal: AbortSignal): Promise<void> {
  const live = liveRound(job);
  if (live) refuse(stillLive(job, live), `Wait for it with --wait --job ${jobName(live.dir)}.`);
  const { dir, record } = job;
  const { workspace, trees } = record;
  const outcome = readOutcome(dir);
  if (record.parts_are === "jobs")
    refuse(`Job ${dir.id} is a batch, which has no patch of its own.`, "Name one of its jobs.");
  if (!workspace || !trees?.end || outcome.artifacts.patch_path === null) {
    refuse(`Job ${dir.id} left no patch to verify.`, "Go on with --resume-job or --retry-job.");
  }
  if (!existsSync(record.source.root))
    refuse(`The source ${record.source.root} is gone.`, "--diff still has the patch.");
  await requireNoRebase(job);
  const rounds = roundsOf(job);
  const last = rounds.findLast((round) => round.record.trees?.start) ?? job;
  if (last.record.trees?.start && !last.record.trees.end) {
    refuse(`The workspace holds work of job ${last.dir.id} that is in no patch.`, "Go on with --resume-job first.");
  }
  const earlier = readNotes(dir).reverifications;
  const own = readJson(dir.request, Request);
  const { hidden_tests: hiddenBefore, mutate } = own.verification_contract;
  const hidden = givenFolder(options.hidden_tests) ?? earlier.at(-1)?.hidden_tests ?? hiddenBefore;
  const request = withNewChecks(own, { ...options, hidden_tests: hidden, mutate: options.mutate ?? mutate });
  if (options.no_verify) refuse("--reverify and --no-verify cannot be used together.", "Give one of them.");
  if (request.verification_contract.commands.length === 0)
    refuse("--reverify has no check to run: the job had none.", "Give one with --verify.");
  const hiddenWarnings = hidden ? await checkHiddenTests(dir.store, request) : [];
  const cleanups: Cleanup[] = [];
  // Files that were dropped come back from the patch alone.
  const hasAllFiles = existsSync(workspace.root) && !lostSetUp(workspace);
  const subject = {
    base: judgedBase(trees),
    patch: trees.end,
    rounds: earlierRounds(record),
    notInPatch: existsSync(workspace.root) ? unpatchedIn(rounds) : [],
    // The cached result for the base may be the very thing in doubt.
    remembersBase: false,
    wasSetUp: hasAllFiles && options.setup === undefined,
    logPrefix: `reverify-${earlier.length + 1}-`,
  };
  try {
    const edits = await editsByHand(job, workspace);
    await reviveWorkspace(workspace, last.record.trees?.end ?? trees.end, signal, { keepsFiles: true });
    // Also before the checks, in which this call may be killed.
    noteUsed(dir.store, record);
    const where = { request, workspace, signal };
    const [[{ verification, openRisks }, effects], warnings] = await withPlace(job, where, async (place) => {
      // The user's own folder is set up again only when they ask.
      if (worksInSource(workspace) && options.setup) {
        const ran = await runSetUp(place, options.setup, null, `${subject.logPrefix}setup`);
        cleanups.push(ran.cleanup);
        if (ran.exitCode !== 0) throw setUpFailure(ran);
      }
      return verifyPatch(place, subject, cleanups);
    });
    if (edits)
      warnings.push(
        `Your own edits to ${someOf(edits.paths, 3)} are kept in the workspace, and were not checked: they are not in the patch. --feedback takes them in.`,
      );
    signal.throwIfAborted();
    const fault = faultNow(outcome, request, verification, overallCleanup(cleanups)) ?? stepsNotRun(job);
    const entry = {
      at: new Date().toISOString(),
      ok: fault === null,
      error_type: fault?.type ?? null,
      error_message: fault?.message ?? null,
      setup: request.setup,
      container: request.container,
      sandbox: request.sandbox || undefined,
      commands: request.verification_contract.commands,
      must_pass: request.verification_contract.must_pass,
      test_report: request.verification_contract.test_report,
      hidden_tests: hiddenKey(dir.store, hidden),
      verification,
      open_risks: [...hiddenWarnings, ...warnings, ...effects.warnings, ...openRisks],
    };
    addNotes(dir, { reverifications: [...earlier, entry] });
  } finally {
    noteUsed(dir.store, record);
    await dropIfReviewed(job);
  }
}

/** Runs an ended job's checks again, and records the result beside its outcome. */
export async function reverify(dir: JobDir, options: Options, signal: AbortSignal): Promise<void> {
  requireNotOpen(readJob(dir));
  try {
    await withThread(dir.store, readRecord(dir).thread_id, () => verifyAgain(readJob(dir), options, signal), signal);
  } catch (error) {
    throw signal.aborted ? new DelegateError("cancelled", "The checks were stopped, and nothing was recorded.") : error;
  }
}
