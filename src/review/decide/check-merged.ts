import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { failsWithoutPatches, failsWithPatches, recordFailedChecks } from "../../landing/explain.ts";
import { readNotes, standing } from "../../landing/notes.ts";
import { Refusal } from "../../landing/refusal.ts";
import { verifyPatch } from "../../run/steps/verify-patch.ts";
import { DelegateError } from "../../schema/errors.ts";
import { Request } from "../../schema/request.ts";
import type { Verification } from "../../schema/verification.ts";
import type { TreeId, Workspace } from "../../schema/workspace.ts";
import { readJson, readOutcome } from "../../store/files.ts";
import type { Job } from "../../store/jobs.ts";
import { removeWorkspace } from "../../workspace/make/drop.ts";
import { prepareWorkspace } from "../../workspace/make/prepare.ts";
import { borrowSnapshots, type Site } from "../../workspace/merge/merge.ts";
import { carryOver } from "../../workspace/snapshots/snapshot.ts";
import { withNewChecks, withPlace } from "../recheck.ts";
import { acceptAgain } from "./call-again.ts";
import type { AcceptOptions } from "./landed.ts";
import { seenBy } from "./source-copy.ts";

/** The job's request with the checks that it passed last, or with the call's in their place. */
export function checksOf({ dir }: Job, options: AcceptOptions): Request {
  const request = readJson(dir.request, Request);
  const notes = readNotes(dir);
  const latest = notes.reverifications.at(-1);
  const { runs, tests } = standing(readOutcome(dir), notes).verification;
  // A check whose failure was accepted says nothing about the other patches, unless its tests can be told apart.
  const red = runs.filter((run) => run.on === "patch" && run.exit_code !== 0 && !run.excused).map((run) => run.command);
  const { commands, must_pass: mustPass, test_report: reports } = latest ?? request.verification_contract;
  const contract = {
    ...request.verification_contract,
    commands: commands.filter((one) => !red.includes(one)),
    must_pass: red.length === 0 && !options.verify ? mustPass : undefined,
    allow_old_failures: request.verification_contract.allow_old_failures || Boolean(tests?.old_failures.length),
    test_report: reports,
    proof: false,
  };
  const last = {
    ...request,
    setup: latest?.setup ?? request.setup,
    container: latest?.container ?? request.container,
    sandbox: latest?.sandbox ?? request.sandbox,
    // They run on a copy of the whole source, whatever the worker was shown.
    execution_policy: { ...request.execution_policy, only_paths: null },
    verification_contract: contract,
  };
  return withNewChecks(last, options);
}

function distinct<T>(items: T[], keyOf: (item: T) => unknown[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(keyOf(item)), item])).values()];
}

/** Whether the call asks for the checks in other surroundings than the job's own. */
export function changesPlace({ setup, sandbox, container }: AcceptOptions): boolean {
  return setup !== undefined || Boolean(sandbox || container);
}

/** Whether the call asks for other checks than the job's own, or for them in another place. */
export function asksForOtherChecks(options: AcceptOptions): boolean {
  return options.verify !== undefined || changesPlace(options);
}

export function hasChecks(job: Job, options: AcceptOptions): boolean {
  return checksOf(job, options).verification_contract.commands.length > 0;
}

/** Runs every job's checks on `patch`, in a copy of the source. Equal checks run once. */
export async function checkTree(
  jobs: Job[],
  workspace: Workspace,
  trees: { base: TreeId; patch: TreeId },
  options: AcceptOptions,
  signal: AbortSignal,
): Promise<Verification> {
  const all = jobs.map((job) => ({ job, request: checksOf(job, options) }));
  const setUps = distinct(all, ({ request }) => [request.source.cwd, request.setup, request.container]);
  const checked = distinct(
    all.filter(({ request }) => request.verification_contract.commands.length > 0),
    ({ request: { source, sandbox, container, verification_contract: contract } }) => [
      source.cwd,
      sandbox,
      container,
      contract.commands,
      contract.must_pass,
    ],
  );
  const subject = { ...trees, notInPatch: [], remembersBase: false, wasSetUp: false, logPrefix: "together-" };
  const runs: Verification["runs"] = [];
  const warnings: string[] = [];
  for (const { job, request } of checked) {
    const where = { ...seenBy(request, workspace), signal };
    const [[{ verification }, effects], more] = await withPlace(job, where, (place) => {
      const inSameImage = setUps.filter((other) => other.request.container?.image === request.container?.image);
      const places = inSameImage.map((other) => ({ ...place, ...seenBy(other.request, workspace) }));
      return verifyPatch(place, { ...subject, setUps: places, excusesFailures: true }, []);
    });
    signal.throwIfAborted();
    runs.push(...verification.runs);
    warnings.push(...effects.warnings, ...more);
    if (verification.status === "failed") return { ...verification, runs };
  }
  return { status: "passed", verdict: null, reason: warnings.join(" ") || null, runs };
}

/** The same, on a copy of the source as it is now, with all the patches merged in. */
async function verifyTogether(
  jobs: Job[],
  { site, merged, stateDir }: { site: Site; merged: TreeId; stateDir: string },
  options: AcceptOptions,
  signal: AbortSignal,
): Promise<Verification> {
  const first = jobs.find((job) => hasChecks(job, options));
  if (!first) return { status: "skipped", verdict: null, reason: "The jobs have no checks.", runs: [] };
  const order = { source: site.workspace.source, stateDir, storeRoot: first.dir.store, signal, excludeGlobs: [] };
  const { workspace, tree: base } = await prepareWorkspace({ ...order, mode: "copy" });
  try {
    borrowSnapshots(workspace, site.workspace);
    const patch = await carryOver(workspace, { from: site.tree, to: merged, onto: base });
    return await checkTree(jobs, workspace, { base, patch }, options, signal);
  } finally {
    await removeWorkspace(stateDir);
  }
}

/** The next run of the same checks would write over their logs. */
export function withLogsRenamed(verification: Verification): Verification {
  const runs = verification.runs.map((run) => {
    if (run.log_path === null) return run;
    const aside = run.log_path.replace(/(\.log)?$/, "-merged.log");
    if (existsSync(run.log_path)) renameSync(run.log_path, aside);
    return { ...run, log_path: aside };
  });
  return { ...verification, runs };
}

/** Checks the source with the patches merged in. Where that fails, refuses, saying whether the patches are the cause. */
export async function checkMerged(
  jobs: Job[],
  { site, merged, scratch }: { site: Site; merged: TreeId; scratch: string },
  options: AcceptOptions,
  signal: AbortSignal,
): Promise<Verification> {
  const unchecked = acceptAgain(jobs, { ...options, no_verify: true });
  const check = (tree: TreeId, name: string): Promise<Verification> =>
    verifyTogether(jobs, { site, merged: tree, stateDir: join(scratch, name) }, options, signal);
  const first = await check(merged, "together").catch((error: unknown) => {
    // Whatever a stopped step throws comes of the stop.
    signal.throwIfAborted();
    if (!(error instanceof DelegateError) || error.type !== "workspace_error") throw error;
    throw new Refusal(error.message, "Nothing was changed. Fix that, or land unchecked.", { next: [unchecked] });
  });
  if (first.status !== "failed") return first;
  const failed = withLogsRenamed(first);
  const alone = await check(site.tree, "alone").catch(() => null);
  signal.throwIfAborted();
  const step = alone?.status === "failed" ? "source" : "checks";
  const refusal = step === "source" ? failsWithoutPatches(jobs, failed, unchecked) : failsWithPatches(jobs, failed);
  const [only, another] = jobs;
  // Of several jobs, each may still land alone. A plain retry would skip the checks that only this call asked for.
  if (only && !another && !asksForOtherChecks(options)) recordFailedChecks(only, refusal.facts, failed, { step });
  throw refusal;
}
