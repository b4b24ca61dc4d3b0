import type { VNode } from "preact";
import { printable } from "../../../schema/text.ts";
import type { Action, FailedLanding } from "../api.ts";
import { LABELS } from "../labels.ts";
import { ActButton } from "./act-button.tsx";
import { Commands, Output, Reason } from "./bits.tsx";
import type { Acting } from "./use-act.ts";

/** It says where the buttons below it would land the patch. */
function headingOf({ step, branch, pr }: FailedLanding): string {
  if (step === "source") return "The checkout fails the checks by itself, so the patch did not land";
  if (step === "push") return `The branch ${branch} was not pushed`;
  if (step === "pull_request") return `The branch ${branch} was pushed, but has no pull request`;
  const where = branch === undefined ? "in the checkout" : `${pr ? "as a pull request from" : "on"} ${branch}`;
  return `The ${step} failed, so it did not land ${where}`;
}

interface Props {
  job: string;
  failure: FailedLanding;
  acting: Acting;
}

type Way = [label: string, action: Action];

/** The likeliest first. */
function waysOn(job: string, { step, branch, pr, onto }: FailedLanding): Way[] {
  const accept = { action: "accept", job, branch, pr } as const;
  const again: Way = ["Try again", accept];
  const unchecked: Way = [LABELS.unchecked, { ...accept, unchecked: true }];
  const redo: Way = ["Have the worker redo it", { action: "redo", job }];
  const rebase: Way = [`Rebase on ${printable(onto ?? "the checkout")}`, { action: "open", job, rebase: true, onto }];
  switch (step) {
    case "checks":
      return [...(branch ? [] : [redo]), rebase, again, unchecked];
    case "source":
      return [again, unchecked, redo];
    case "commit":
      return [again];
    default:
      return [again, ["Leave it on the branch", { ...accept, pr: false }]];
  }
}

export function LandingFailurePanel({ job, failure, acting }: Props): VNode {
  const { message, output, commands } = failure;
  return (
    <section class="notice bad" aria-label="Failed landing">
      <h3>
        <span role="status">{printable(headingOf(failure))}</span>
      </h3>
      <Reason text={message} />
      {output?.trim() && <Output text={output} />}
      <Commands commands={commands} />
      <div class="line">
        {waysOn(job, failure).map(([label, action], at) => (
          <ActButton key={label} label={label} action={action} acting={acting} isMain={at === 0} />
        ))}
      </div>
    </section>
  );
}
