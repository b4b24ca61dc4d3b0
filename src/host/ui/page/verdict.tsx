import type { VNode } from "preact";
import { printable } from "../../../schema/text.ts";
import { type ExtraRun, runNotes } from "../../../schema/verification.ts";
import type { Detail, Result } from "../api.ts";
import { Commands, Listed, Output, Prose, plural, Reason, spaced, When } from "./bits.tsx";
import { Tests } from "./tests.tsx";

const RUN_PLACES: Record<ExtraRun["on"], string> = {
  patch: "With the patch",
  base: "Without the patch",
  patch_with_original_tests: "Patch, original tests",
  base_with_patch_tests: "Patch's tests only",
  canary: "Code made to fail",
  round_base: "An earlier round",
  patch_with_round_base_tests: "Patch, last round's tests",
  round_base_with_patch_tests: "Last round, patch's tests",
  patch_with_earlier_tests: "Patch, earlier tests",
  mutant: "A small fault added",
  hidden_tests: "Patch, hidden tests",
};

function Run({ run, isTelling }: { run: ExtraRun; isTelling: boolean }): VNode {
  const failure = run.timed_out ? "timed out" : run.exit_code === null ? "stopped" : `exit ${run.exit_code}`;
  const silence = run.remembered ? "Remembered from an earlier run on the same files." : "No output.";
  const result = run.exit_code === 0 ? "passed" : run.setup_failed ? `set-up: ${failure}` : failure;
  // On the canary a failure is what is hoped for, and the line above the runs says what it showed.
  const tone = run.on === "canary" ? "quiet" : run.exit_code === 0 ? "good" : "bad";
  return (
    <details class="run" open={isTelling}>
      <summary>
        <span>{[RUN_PLACES[run.on], ...runNotes(run)].join(", ")}</span>
        <code>{printable(run.command)}</code>
        <span class={tone}>{result}</span>
      </summary>
      <Output text={run.output_tail.trim() ? run.output_tail : silence} />
    </details>
  );
}

/** What was measured. */
export function Verdict({ detail, result }: { detail: Detail; result: Result }): VNode {
  const { verification, boundary, error_message: error } = result;
  const { status, verdict, reason, runs, tests, mutation, reaches_patch: reaches, round_verdict: round } = verification;
  const { hidden_tests: hidden, extra_runs: extra = [] } = verification;
  const telling = status === "failed" ? runs.find((run) => run.exit_code !== 0 && run.on !== "base") : undefined;
  return (
    <section class="card" aria-label="Verdict">
      <h3>
        Verdict <span class="aside">{verdict ? spaced(verdict) : "not verified"}</span>
        {tests && <span class="aside">· {plural(tests.total, "test")}</span>}
        {round && <span class="aside">· this round alone: {spaced(round)}</span>}
        {detail.reverified_at && (
          <span class="aside">
            · verified again at <When at={detail.reverified_at} />
          </span>
        )}
      </h3>
      {error && <Reason text={error} tone="bad" />}
      {reason && !error?.includes(reason) && <Reason text={reason} />}
      <Commands commands={detail.advice} />
      {!reason && runs.length === 0 && <p class="quiet">No check was run.</p>}
      {reaches === true && <p class="good">The checks run the changed code.</p>}
      {reaches === false && <p class="bad">No check was seen to run the changed code.</p>}
      {hidden && (
        <p class={verdict === "hidden_tests_failed" ? "bad" : "good"}>
          Hidden tests: {hidden.passed} passed, {hidden.failed} failed. Their log is{" "}
          <code>{printable(hidden.log_path)}</code>
        </p>
      )}
      {mutation && mutation.tried > 0 && (
        <p class={mutation.survived.length > 0 ? "bad" : "good"}>
          The checks caught {mutation.tried - mutation.survived.length} of {plural(mutation.tried, "mutant")}.
        </p>
      )}
      {tests && <Tests tests={tests} />}
      <div>
        {runs.map((run, at) => (
          <Run key={at} run={run} isTelling={run === telling} />
        ))}
        {extra.length > 0 && (
          <details class="run">
            <summary>
              <span>Further runs</span>
              <code />
              <span class="quiet">{extra.length}</span>
            </summary>
            {extra.map((run, at) => (
              <Run key={at} run={run} isTelling={false} />
            ))}
          </details>
        )}
      </div>
      <Listed title="Out of scope" items={boundary.violations.map(({ path, kind }) => `${path}: ${spaced(kind)}`)} />
      <Listed title="Denied commands" items={boundary.denied_commands} />
      <Listed title="Not in the patch" items={result.not_in_patch.map(({ path, reason }) => `${path}: ${reason}`)} />
      <Listed title="Warnings" items={result.warnings} />
    </section>
  );
}

/** What was only said. The risks stand apart, since some of them are measured. */
export function Account({ words, result }: { words: string | null; result: Result }): VNode {
  return (
    <div class="stack">
      <section class="card" aria-label="The worker's account">
        <h3>The worker's account</h3>
        {words ? <Prose text={words} /> : <p class="quiet">It gave none.</p>}
      </section>
      {result.open_risks.length > 0 && (
        <div class="card">
          <Listed title="Open risks" items={result.open_risks} />
        </div>
      )}
    </div>
  );
}
