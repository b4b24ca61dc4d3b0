import type { VNode } from "preact";
import { hasEnded } from "../../../schema/job.ts";
import { printable } from "../../../schema/text.ts";
import type { Detail } from "../api.ts";
import { Actions } from "./actions.tsx";
import { Badges, Facts, InATerminal, Pending } from "./bits.tsx";
import { Diff } from "./diff.tsx";
import type { Note } from "./diff-file.tsx";
import { Findings, isGrave } from "./findings.tsx";
import { Parts } from "./parts.tsx";
import { linkTo, type Place } from "./place.ts";
import { Plan } from "./plan.tsx";
import { useData } from "./server.ts";
import { Timeline } from "./timeline.tsx";
import { Account, Verdict } from "./verdict.tsx";

const PART_NAMES = { attempts: "Attempts", steps: "Steps", jobs: "Jobs" };

function notesOf({ findings, result }: Detail): Note[] {
  const found = findings.map((finding): Note => {
    const { file, line, severity, issue } = finding;
    const tone = isGrave(finding) ? "bad" : "warn";
    return { file: file ?? "", line: line ?? 0, tone, label: `Finding, ${severity}`, text: issue };
  });
  const survivors = (result?.verification.mutation?.survived ?? []).map(
    ({ file, line, change }): Note => ({
      file,
      line,
      tone: "warn",
      label: "No test notices this mutant",
      text: change,
    }),
  );
  return [...found, ...survivors];
}

function Review({ detail }: { detail: Detail }): VNode {
  const { row, result, next } = detail;
  return (
    <>
      <Findings findings={detail.findings} />
      {result && (
        <div class="pair">
          <Verdict detail={detail} result={result} />
          <Account words={detail.words} result={result} />
        </div>
      )}
      {row.parts_are !== "jobs" && (
        <Diff row={row} summary={detail.diff_summary} notes={notesOf(detail)} takesComments={detail.offers.feedback} />
      )}
      <InATerminal commands={next} />
    </>
  );
}

function Header({ detail }: { detail: Detail }): VNode {
  const { row, task, findings, conflict } = detail;
  const marks = [
    conflict && "conflict",
    detail.landing_failure && "landing_failed",
    findings.length > 0 && (findings.some(isGrave) ? "high_finding" : "findings"),
    Boolean(detail.result?.open_risks.length) && "open_risks",
  ];
  const attention = [...new Set([...(row.attention ?? []), ...marks.filter((mark) => typeof mark === "string")])];
  const parent = task.plan_id ?? row.part_of;
  return (
    <header>
      <h2>{printable(task.title)}</h2>
      <div class="line">
        <Badges row={{ ...row, attention }} />
        <Facts row={row}>
          <code>{row.job_id}</code>
          <span>{printable(row.role)}</span>
        </Facts>
        {parent && parent !== row.job_id && (
          <a href={linkTo({ job: parent, tab: "parts" })}>Part of {task.plan_id ? "a plan" : parent}</a>
        )}
      </div>
      <p class="hint">
        {detail.offers.accept && detail.has_patch ? "Accept changes" : "Checkout:"}{" "}
        <code>{printable(detail.source)}</code>
      </p>
    </header>
  );
}

function Rounds({ detail: { row, task } }: { detail: Detail }): VNode | null {
  if (task.rounds.length < 2) return null;
  return (
    <nav class="rounds" aria-label="Rounds">
      {task.rounds.map((round, at) => (
        <a
          key={round.job_id}
          href={linkTo({ job: round.job_id })}
          title={printable(round.title)}
          aria-current={round.job_id === row.job_id}
        >
          Round {at + 1} <Badges row={round} />
        </a>
      ))}
    </nav>
  );
}

/** With no tab chosen: what there is to see of such a job now. */
function firstTab({ row }: Detail): string {
  if (row.parts_are === "jobs") return "parts";
  if (hasEnded(row)) return "review";
  return row.parts_are ? "parts" : "timeline";
}

export function Job({ place }: { place: Place }): VNode {
  const { data: detail, error, reload } = useData("job", { job: place.job }, { on: "change", restMs: 300 });
  if (!detail) return <Pending error={error} />;
  const { row, rounds, plan } = detail;
  const tabs = new Map<string, string>();
  // A parent job has no patch until it ends.
  if (hasEnded(row) || !row.parts_are) tabs.set("review", "Review");
  if (rounds.length > 0) tabs.set("timeline", "Timeline");
  if (row.parts_are) tabs.set("parts", plan ? "Plan" : PART_NAMES[row.parts_are]);
  const tab = tabs.has(place.tab) ? place.tab : firstTab(detail);
  return (
    <article class="job">
      <Header detail={detail} />
      <Actions detail={detail} reload={reload} />
      <Rounds detail={detail} />
      <nav class="tabs" aria-label="This job">
        {[...tabs].map(([name, label]) => (
          <a key={name} href={linkTo({ job: row.job_id, tab: name })} aria-current={name === tab && "page"}>
            {label}
          </a>
        ))}
      </nav>
      {tab === "review" && <Review detail={detail} />}
      {tab === "timeline" && <Timeline detail={detail} />}
      {tab === "parts" && (plan ? <Plan steps={plan} /> : <Parts detail={detail} />)}
    </article>
  );
}
