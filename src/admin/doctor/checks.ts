// `--doctor --checks`: do the checks give the same results in a workspace as in the checkout?

import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { secretsIn } from "../../process/redact.ts";
import { requireSandbox } from "../../process/sandbox.ts";
import { withNewChecks } from "../../review/recheck.ts";
import { runCheck, runSetUp, setUpFailure } from "../../run/steps/commands.ts";
import { ignoredAndMissing } from "../../run/steps/differences.ts";
import { enter, leave, type Place } from "../../run/steps/place.ts";
import { verifyPatch } from "../../run/steps/verify-patch.ts";
import { DelegateError } from "../../schema/errors.ts";
import { Request } from "../../schema/request.ts";
import { clip, someOf } from "../../schema/text.ts";
import type { Workspace } from "../../schema/workspace.ts";
import { openStore } from "../../store/create.ts";
import { ignoring, readJson, uniqueName } from "../../store/files.ts";
import { type JobDir, jobDirAt, scratchRoot } from "../../store/paths.ts";
import { everyLineCounts } from "../../verify/every-line.ts";
import { withOwnRepository } from "../../workspace/fresh/repository.ts";
import { removeWorkspace } from "../../workspace/make/drop.ts";
import { prepareWorkspace } from "../../workspace/make/prepare.ts";
import { unmapText } from "../../workspace/paths.ts";
import { trialRequest } from "./configuration.ts";
import { type DoctorInput, type Finding, findingOf, fine, problem, warning } from "./finding.ts";

// Times and order vary between runs of a check, so only its result, test counts and failure lines are compared.
interface CheckResult {
  exitCode: number | null;
  timedOut: boolean;
  logPath: string;
  /** With the workspace's path replaced by the source's. */
  output: string;
}

const COUNT =
  /\b\d{1,9} (?:passing|passed|failing|failed|failures?|pending|skipped|ignored|examples?)\b|^[#ℹ] (?:pass|fail|skipped) \d+$|^Ran \d+ tests?/gm;
const FAILURE =
  /^\s*(?:not ok\b|FAIL|ERROR|--- FAIL|[✖✗×●]|\d+\) |[\w.]*Error\b|error\b)|\bFAILED\b|not found|No such file/;

/** The name of a passing test may contain a word such as "error". */
const PASSED = /[✔✓]|\bPASS(ED)?\b|^\s*ok\b/;

function resultOf({ exitCode, timedOut }: CheckResult): string {
  return timedOut ? "times out" : exitCode === 0 ? "passes" : `fails with exit code ${exitCode}`;
}

function countsIn(output: string): string[] {
  return (output.match(COUNT) ?? []).map((count) => count.replace(/^[#ℹ] /, "")).sort();
}

/** The failure lines, keyed by their text without numbers, addresses and temporary names. */
function failuresIn(output: string): Map<string, string> {
  const lines = output.split("\n").filter((line) => FAILURE.test(line.slice(0, 500)) && !PASSED.test(line));
  const stable = (line: string): string => line.replace(/\/(tmp|var\/folders)\/\S+|0x[0-9a-f]+|[\d.]+/gi, "").trim();
  return new Map(lines.map((line) => [stable(line), `"${clip(line.trim(), 120)}"`]));
}

/** Null where the two agree. */
function differenceOf(checkout: CheckResult, workspace: CheckResult): string | null {
  const [here = "", there = ""] = [checkout, workspace].map(({ output }) => stripVTControlCharacters(output));
  const sentences: string[] = [];
  if (resultOf(checkout) !== resultOf(workspace))
    sentences.push(`It ${resultOf(checkout)} in the checkout, and ${resultOf(workspace)} in a workspace.`);
  const [counted, countedThere] = [countsIn(here), countsIn(there)];
  if (counted.join() !== countedThere.join())
    sentences.push(
      `It counts ${someOf(counted) || "nothing"} in the checkout, and ${someOf(countedThere) || "nothing"} in a workspace.`,
    );
  const [failures, failuresThere] = [failuresIn(here), failuresIn(there)];
  const onlyIn = (place: string, one: Map<string, string>, other: Map<string, string>): void => {
    const lines = [...one].flatMap(([key, line]) => (other.has(key) ? [] : [line]));
    if (lines.length > 0) sentences.push(`Only in ${place}: ${someOf(lines, 3)}.`);
  };
  if (workspace.exitCode !== 0) onlyIn("a workspace", failuresThere, failures);
  if (checkout.exitCode !== 0) onlyIn("the checkout", failures, failuresThere);
  return sentences.join(" ") || null;
}

type Base = Pick<Place, "dir" | "request" | "secrets" | "signal">;

function readLog(path: string): string {
  return ignoring(["ENOENT"], () => readFileSync(path, "utf8")) ?? "";
}

/** Runs the checks as a job would whose worker changes nothing. `missing` is the ignored files that its workspace lacks. */
async function runInEmptyWorkspace(base: Base) {
  const { dir, request, signal } = base;
  const policy = request.execution_policy;
  const stateDir = join(dir.path, "workspace");
  const { workspace, tree } = await prepareWorkspace({
    source: request.source,
    mode: policy.workspace_mode === "shared" ? "auto" : policy.workspace_mode,
    stateDir,
    storeRoot: dir.store,
    excludeGlobs: policy.exclude_globs,
    onlyPaths: policy.only_paths,
    signal,
  });
  let place: Place | undefined;
  try {
    const entered = await enter({ ...base, workspace });
    place = entered;
    const { setup } = request;
    const ran =
      setup === null ? null : await withOwnRepository(workspace, tree, () => runSetUp(entered, setup, null, "setup"));
    if (ran && ran.exitCode !== 0) throw setUpFailure(ran);
    const unchanged = { base: tree, patch: tree, notInPatch: [] };
    const subject = { ...unchanged, remembersBase: false, wasSetUp: true, logPrefix: "workspace-" };
    const [{ verification, openRisks }, effects] = await verifyPatch(entered, subject, []);
    const runs = verification.runs.filter((run) => run.on === "patch");
    const results = runs.map(({ exit_code: exitCode, timed_out: timedOut = false, log_path }): CheckResult => {
      const logPath = log_path ?? "";
      return { exitCode, timedOut, logPath, output: unmapText(readLog(logPath), workspace) };
    });
    const missing = await ignoredAndMissing(workspace, results.map(({ output }) => output).join("\n"));
    return { workspace, results, missing, warnings: [...openRisks, ...effects.warnings] };
  } finally {
    if (place) await leave(place);
    await removeWorkspace(stateDir);
  }
}

/** With no set-up, sandbox or container: the checkout is as the user keeps it. */
async function runInCheckout(base: Base, isolated: Workspace): Promise<CheckResult[]> {
  const { source } = isolated;
  const workspace: Workspace = { ...isolated, mode: "shared", root: source.root, cwd: source.cwd };
  const place = await enter({ ...base, request: { ...base.request, sandbox: false, container: undefined }, workspace });
  const results: CheckResult[] = [];
  for (const [index, command] of base.request.verification_contract.commands.entries()) {
    const script = await everyLineCounts(command);
    const ran = await runCheck(place, {
      on: "checkout",
      command,
      script,
      selection: null,
      logName: `checkout-${index + 1}`,
    });
    results.push({ ...ran, output: readLog(ran.logPath) });
  }
  place.ports?.release();
  return results;
}

function compare(name: string, command: string, here: CheckResult, there: CheckResult, missing: string[]): Finding {
  const check = `\`${clip(command.replace(/\s+/g, " "), 80)}\``;
  const difference = differenceOf(here, there);
  if (difference) {
    const lacks = missing.length > 0 ? `The workspace lacks the ignored ${someOf(missing)}. ` : "";
    const remedy = `${lacks}Make what the check needs with --setup, or list it in .worktreeinclude. A flaky check differs too. Compare ${here.logPath} with ${there.logPath}.`;
    return problem(name, `${check} differs: ${difference}`, remedy);
  }
  const message = `${check} ${resultOf(here)} in the checkout and in a workspace: no difference.`;
  if (here.exitCode === 0) return fine(name, message);
  const remedy = `The project itself is red, so a job that does not fix it is broken_before. Give a narrower --verify, or --accept-verdict broken_before. See ${here.logPath}.`;
  return warning(name, message, remedy);
}

async function findings(input: DoctorInput, job: JobDir | null, signal: AbortSignal): Promise<Finding[]> {
  const { options, env, store } = input;
  const asked = job
    ? withNewChecks(readJson(job.request, Request), options)
    : await trialRequest(options, env, { launches: false });
  // With proof, a check that fails does not keep the next from running.
  const request = { ...asked, verification_contract: { ...asked.verification_contract, proof: true } };
  const { commands } = request.verification_contract;
  if (commands.length === 0) {
    const remedy = "Give one with --verify, or set verify_command in the project's settings.";
    return [warning("checks", "A job here would have no check.", remedy)];
  }
  if (request.sandbox && !request.container) await requireSandbox();
  // The logs stay there until the store is next tidied, an hour later at the earliest.
  const dir = { ...jobDirAt(join(scratchRoot(store), uniqueName())), store };
  openStore(store);
  mkdirSync(dir.path, { recursive: true, mode: 0o700 });
  const base = { dir, request, secrets: secretsIn(env), signal };
  // The workspace first, so that it has nothing of what the checks leave in the checkout.
  const { workspace, results, missing, warnings } = await runInEmptyWorkspace(base);
  const inCheckout = await runInCheckout(base, workspace);
  signal.throwIfAborted();
  const compared = commands.map((command, index): Finding => {
    const [name, here, there] = [`checks:${index + 1}`, inCheckout[index], results[index]];
    if (here && there) return compare(name, command, here, there, missing);
    return findingOf(name, "The check was not run, as one before it left a process that could not be ended.");
  });
  const remedy = "A job with these checks would report the same.";
  return [...compared, ...warnings.map((message) => warning("checks", message, remedy))];
}

/**
 * @finding checks With `--checks`: whether a job would have a check, and what that would be warned of.
 * @finding checks:N With `--checks`: the Nth check, in your checkout and in a workspace. It is a warning if it fails
 * in both in the same way, and a problem if they differ. A flaky test can differ too.
 */
export async function compareChecks(input: DoctorInput, job: JobDir | null, signal: AbortSignal): Promise<Finding[]> {
  return findings(input, job, signal).catch((error: unknown) => {
    if (signal.aborted) throw new DelegateError("cancelled", "The checks were stopped.");
    return [findingOf("checks", error)];
  });
}
