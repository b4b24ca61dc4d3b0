import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { printable } from "../../../schema/text.ts";
import type { Action, Detail } from "../api.ts";
import { LABELS } from "../labels.ts";
import { ActButton } from "./act-button.tsx";
import { Commands, InATerminal, Listed, Output, plural, Reason, When } from "./bits.tsx";
import { linkTo } from "./place.ts";
import type { Acting, Done } from "./use-act.ts";

function doneText({ action: { action }, answer }: Done, { row, has_patch: hasPatch }: Detail): string {
  const files = answer.changed_files?.length ?? 0;
  const changed = `${answer.truncated ? "over " : ""}${plural(files, "file")} changed in the checkout`;
  switch (action) {
    case "accept":
      if (answer.pull_request_url) return "The pull request is open. Your checkout is as it was.";
      if (answer.branch) return "It is on the branch. Your checkout is as it was.";
      if (files > 0) return `Accepted: ${changed}.`;
      return hasPatch ? "Accepted. The checkout had these changes already." : "Marked as read.";
    case "undo":
      return files > 0 ? `Undone: ${changed}.` : "Undone.";
    case "reject":
      return "Rejected. The record and the patch are kept, and Undo takes this back.";
    case "cancel":
      return row.state === "cancelled" ? "Cancelled. The patch so far is kept." : "The job had ended already.";
    case "reverify":
      return "The checks pass now.";
    case "steer":
      return answer.summary ?? "Sent.";
    case "open":
      return answer.job_id === row.job_id ? "The workspace is as it was before." : "Checking the result…";
    default:
      return "Starting a new round…";
  }
}

/** A conflict and a failed landing have panels of their own, which stay. */
function isInAPanel({ action, isDone, answer }: Done, { conflict, landing_failure: failure }: Detail): boolean {
  if (isDone) return false;
  if (failure && answer.error_message?.startsWith(failure.message)) return true;
  const isOfConflict = action.action === "accept" || (action.action === "open" && action.rebase);
  return Boolean(isOfConflict && answer.conflicts?.length && conflict);
}

/** The refused accept again, with what the refusal says would let it through. */
function overridesOf({ action, isDone, answer: { next = [], error_message: message } }: Done): [string, Action][] {
  if (isDone || action.action !== "accept") return [];
  const flags = { force: / --force\b/, unchecked: / --no-verify\b/ };
  return (["force", "unchecked"] as const)
    .filter((name) => !action[name])
    .filter((name) => message?.includes(LABELS[name]) || next.some((command) => flags[name].test(command)))
    .map((name) => [LABELS[name], { ...action, [name]: true }]);
}

/** The reply to the last action. */
export function Notice({ detail, acting }: { detail: Detail; acting: Acting }): VNode | null {
  const { last } = acting;
  const box = useRef<HTMLDivElement>(null);
  // Comments are sent from far down the diff.
  useLayoutEffect(() => box.current?.scrollIntoView({ block: "nearest" }), [last]);
  if (!last) return null;
  const { action, isDone, answer } = last;
  const overrides = overridesOf(last);
  // Without a word, an Accept that meets a conflict which is shown already would seem not to have been heard.
  if (isInAPanel(last, detail))
    return action.action === "accept" && detail.conflict ? (
      <p class="bad" role="alert">
        Not accepted. Resolve the conflict first.
      </p>
    ) : null;
  const next = isDone || action.action === "reverify" ? [] : (answer.next ?? []);
  const failedRuns = isDone ? [] : (answer.verification?.runs ?? []).filter((run) => run.output_tail !== undefined);
  return (
    <div ref={box} class={`notice ${isDone ? "good" : "bad"}`} role={isDone ? "status" : "alert"}>
      <Reason text={isDone ? doneText(last, detail) : (answer.error_message ?? "Refused.")} />
      <Listed title="Conflicts" items={answer.conflicts ?? []} />
      <Listed title="Warnings" items={answer.warnings ?? []} />
      {failedRuns.map((run) => (
        <Output key={run.command} text={`$ ${run.command}\n${run.output_tail}`} />
      ))}
      <Commands commands={answer.advice ?? []} />
      {overrides.map(([label, again]) => (
        <ActButton key={label} label={label} action={again} acting={acting} />
      ))}
      {overrides.length > 0 ? <InATerminal commands={next} /> : <Commands commands={next} />}
    </div>
  );
}

/** What became of the job, or stands in its way. Unlike a notice, this comes from the job as it is now. */
export function Standing({ detail }: { detail: Detail }): VNode {
  const { row, task, landings, obstacle, has_patch: hasPatch } = detail;
  const at = task.rounds.findIndex((round) => round.job_id === row.job_id);
  const later = row.superseded_by ?? (at >= 0 && at < task.rounds.length - 1 ? task.rounds.at(-1)?.job_id : undefined);
  return (
    <div class="standing">
      {later && (
        <p>
          {row.superseded_by ? "This round's patch never landed: a later one did. " : "This is not the latest round. "}
          <a href={linkTo({ job: later })}>Open that round</a>
        </p>
      )}
      {obstacle && <p>{printable(obstacle)}</p>}
      {hasPatch &&
        !row.superseded_by &&
        landings.map(({ at: time, branch, pull_request_url: url }) => (
          <p key={time}>
            Landed {branch ? "on the branch" : "in"} <code>{printable(branch ?? detail.source)}</code> at{" "}
            <When at={time} />.{" "}
            {url && /^https?:/.test(url) && (
              <a href={url} target="_blank" rel="noreferrer">
                Open the pull request
              </a>
            )}
          </p>
        ))}
    </div>
  );
}
