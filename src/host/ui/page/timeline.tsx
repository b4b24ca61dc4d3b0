import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasEnded } from "../../../schema/job.ts";
import { printable } from "../../../schema/text.ts";
import type { Row } from "../../watch/row.ts";
import type { Brief, Detail } from "../api.ts";
import { Badges, Copyable, Facts, Pending, Prose, Reason, toneFor, When } from "./bits.tsx";
import { linkTo } from "./place.ts";
import { useData } from "./server.ts";

const TONES = new Map(
  Object.entries({ phase: "quiet", session: "quiet", error: "bad", failed: "bad", denied: "bad", retry: "bad" }),
);

function Events({ row }: { row: Row }): VNode {
  const { data, error } = useData("log", { job: row.job_id }, hasEnded(row) ? "once" : { on: "change", restMs: 500 });
  if (!data) return <Pending error={error} />;
  return (
    <>
      {data.has_earlier && (
        <>
          <p class="quiet">For earlier events:</p>
          <Copyable text={data.command} />
        </>
      )}
      {data.entries.length === 0 && <p class="quiet">No events.</p>}
      <table class="events">
        <tbody>
          {data.entries.map(({ at, label, words }, index) => (
            <tr key={index} class={TONES.get(label)}>
              <td class="quiet">{at && new Date(at).toTimeString().slice(0, 8)}</td>
              <th scope="row">{printable(label)}</th>
              <td>{printable(words).trim()}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

function Round({ round, number, startsOpen }: { round: Brief; number: number; startsOpen: boolean }): VNode {
  const { row, instruction, words, reason } = round;
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <li>
      <div class="line">
        <span class={`dot ${toneFor(row)}`} />
        <h3>
          <a href={linkTo({ job: row.job_id, tab: "review" })}>Round {number}</a>
        </h3>
        <Badges row={row} />
        <Facts row={row}>
          <When at={row.created_at} />
        </Facts>
      </div>
      {instruction && (
        <blockquote>
          <Prose text={instruction} />
        </blockquote>
      )}
      <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>What the worker did</summary>
        {isOpen && <Events row={row} />}
      </details>
      {words && <Prose text={words} />}
      {reason && <Reason text={reason} tone={row.ok ? "quiet" : "bad"} />}
    </li>
  );
}

export function Timeline({ detail: { row, rounds, task } }: { detail: Detail }): VNode {
  const open = rounds.find((round) => round.row.job_id === row.job_id) ?? rounds.at(-1);
  // An attempt is no round of the task, and has only its number in the thread.
  const numberOf = ({ job_id: id, iteration }: Row): number =>
    task.rounds.findIndex((round) => round.job_id === id) + 1 || iteration;
  return (
    <ol class="timeline" aria-label="Timeline">
      {rounds.map((round) => (
        <Round key={round.row.job_id} round={round} number={numberOf(round.row)} startsOpen={round === open} />
      ))}
    </ol>
  );
}
