import type { VNode } from "preact";
import { printable } from "../../../schema/text.ts";
import type { FailedLanding } from "../api.ts";
import { LABELS } from "../labels.ts";
import { ActButton } from "./act-button.tsx";
import { Commands, Output, Reason } from "./bits.tsx";
import type { Acting } from "./use-act.ts";

/** It says where the buttons below it would land the patch. */
function headingOf({ step, branch, pr }: FailedLanding): string {
  if (step === "push") return `The branch ${branch} was not pushed`;
  if (step === "pull_request") return `The branch ${branch} was pushed, but has no pull request`;
  const where = branch === undefined ? "in the checkout" : `${pr ? "as a pull request from" : "on"} ${branch}`;
  return `The checks failed, so it did not land ${where}`;
}

interface Props {
  job: string;
  failure: FailedLanding;
  acting: Acting;
}

function WaysOn({ job, failure: { step, branch, pr, onto }, acting }: Props): VNode {
  const again = { action: "accept", job, branch, pr } as const;
  return step === "checks" ? (
    <div class="line">
      {!branch && <ActButton label="Have the worker redo it" action={{ action: "redo", job }} acting={acting} isMain />}
      <ActButton
        label={`Rebase on ${printable(onto ?? "the checkout")}`}
        action={{ action: "open", job, rebase: true, onto }}
        acting={acting}
      />
      <ActButton label="Try again" action={again} acting={acting} />
      <ActButton label={LABELS.unchecked} action={{ ...again, unchecked: true }} acting={acting} />
    </div>
  ) : (
    <div class="line">
      <ActButton label="Try again" action={again} acting={acting} isMain />
      <ActButton label="Leave it on the branch" action={{ ...again, pr: false }} acting={acting} />
    </div>
  );
}

export function LandingFailurePanel(props: Props): VNode {
  const { message, output, commands } = props.failure;
  return (
    <section class="notice bad" aria-label="Failed landing">
      <h3>
        <span role="status">{printable(headingOf(props.failure))}</span>
      </h3>
      <Reason text={message} />
      {output?.trim() && <Output text={output} />}
      <Commands commands={commands} />
      <WaysOn {...props} />
    </section>
  );
}
