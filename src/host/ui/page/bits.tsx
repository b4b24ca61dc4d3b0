import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hasEnded } from "../../../schema/job.ts";
import { printable } from "../../../schema/text.ts";
import { phaseText, type Row, timeText, toneOf, verdictText } from "../../watch/row.ts";
import type { PageRow } from "../api.ts";

export const MOST_ITEMS = 200;
const COPIED_MS = 2000;
/** A failure has its own badge. */
const ATTENTION_TONES: Record<string, string> = {
  question: "warn",
  conflict: "bad",
  landing_failed: "bad",
  high_finding: "bad",
  needs_review: "warn",
  findings: "warn",
  open_risks: "warn",
};

const OUTLAST_A_DECISION = ["high_finding", "landing_failed"];

export function count(amount: number): string {
  return amount.toLocaleString("en");
}

export function plural(amount: number, noun: string): string {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function spaced(name: string): string {
  return name.replaceAll("_", " ");
}

/** Under ten cents, two decimals would round much of the figure away. */
export function money(amount: number): string {
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: amount < 0.1 ? 4 : 2 })}`;
}

/** As much of the end of a checkout's path as tells it from the others. */
export function checkoutName(path: string, all: string[]): string {
  const names = path.split("/");
  const endings = names.map((_, at) => names.slice(-at - 1).join("/"));
  return printable(endings.find((end) => !all.some((other) => other !== path && other.endsWith(`/${end}`))) ?? path);
}

export function When({ at }: { at: string }): VNode {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? undefined : "medium";
  return <time dateTime={at}>{date.toLocaleString([], { dateStyle: day, timeStyle: "short" })}</time>;
}

/** A user's or a worker's words, as they were written. */
export function Prose({ text }: { text: string }): VNode {
  return <p class="prose">{printable(text).trim()}</p>;
}

/** A sentence of our own, which puts commands between backticks. */
export function Reason({ text, tone = "" }: { text: string; tone?: string }): VNode {
  const pieces = printable(text)
    .trim()
    .split(/`([^`\n]+)`/);
  return <p class={`prose ${tone}`}>{pieces.map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}</p>;
}

/** What may scroll is a stop for Tab, so that keys can scroll it. */
export const SCROLLS = { tabIndex: 0 };

export function Output({ text }: { text: string }): VNode {
  return (
    <pre class="output" {...SCROLLS}>
      {printable(text).trimEnd()}
    </pre>
  );
}

/** A command or a path. */
export function Copyable({ text }: { text: string }): VNode {
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return (
    <div class="copyable">
      <code>{printable(text)}</code>
      <button type="button" aria-label={`Copy ${printable(text)}`} onClick={copy}>
        {isCopied ? "Copied" : "Copy"}
      </button>
    </div>
  );
}

export function Commands({ commands }: { commands: string[] }): VNode {
  return (
    <>
      {commands.map((command) => (
        <Copyable key={command} text={command} />
      ))}
    </>
  );
}

/** For what the page does too. */
export function InATerminal({ commands }: { commands: string[] }): VNode | null {
  if (commands.length === 0) return null;
  return (
    <details class="terminal">
      <summary>In a terminal</summary>
      <Commands commands={commands} />
    </details>
  );
}

function marksOf({ attention = [], review, superseded_by: later }: PageRow): string[] {
  const isOpen = review === "pending" && !later;
  return attention.filter((mark) => mark in ATTENTION_TONES && (isOpen || OUTLAST_A_DECISION.includes(mark)));
}

/** A job that is ok is green only if nothing about it needs a look. */
export function toneFor(row: PageRow): string {
  const tone = toneOf(row);
  return tone === "good" && (marksOf(row).length > 0 || row.superseded_by) ? "quiet" : tone;
}

/** How the job ended, what needs attention, and what became of it. */
export function Badges({ row }: { row: PageRow }): VNode {
  const doing = row.tool ? `${phaseText(row)}: ${printable(row.tool)}` : phaseText(row);
  const marks = marksOf(row);
  const isOnlyAsking = marks.includes("question") && row.error_type === "worker_reported";
  return (
    <span class="badges">
      {!isOnlyAsking && (
        <span class={`badge ${toneFor(row)}`}>{hasEnded(row) ? spaced(verdictText(row) || row.state) : doing}</span>
      )}
      {marks.map((mark) => (
        <span key={mark} class={`badge ${ATTENTION_TONES[mark]}`}>
          {spaced(mark)}
        </span>
      ))}
      {(row.superseded_by || row.review === "accepted" || row.review === "rejected") && (
        <span class="badge outline">{row.superseded_by ? "superseded" : row.review}</span>
      )}
    </span>
  );
}

function Elapsed({ row }: { row: Row }): VNode {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (row.state !== "running") return;
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [row.state]);
  return <span>{timeText(row, Date.now())}</span>;
}

/** Model, time and cost, after whatever is given. */
export function Facts({ row, children }: { row: Row; children?: ComponentChildren }): VNode {
  const partName = row.parts_are?.slice(0, -1);
  return (
    <span class="facts">
      {children}
      <span class="shrinks">{partName ? plural(row.parts, partName) : printable(row.model ?? row.runtime)}</span>
      {row.started_at && <Elapsed row={row} />}
      {row.cost_usd !== null && <span>{money(row.cost_usd) + (hasEnded(row) ? "" : "+")}</span>}
    </span>
  );
}

export function Listed({ title, items }: { title: string; items: string[] }): VNode | null {
  if (items.length === 0) return null;
  return (
    <div class="listed">
      <h4>{title}</h4>
      <ul>
        {items.slice(0, MOST_ITEMS).map((item, at) => (
          <li key={at}>{printable(item)}</li>
        ))}
        {items.length > MOST_ITEMS && <li>and {count(items.length - MOST_ITEMS)} more</li>}
      </ul>
    </div>
  );
}

export function Pending({ error }: { error?: string }): VNode {
  return error ? (
    <p class="notice bad" role="alert">
      {printable(error)}
    </p>
  ) : (
    <p class="empty">Loading…</p>
  );
}

interface PagerProps {
  from: number;
  size: number;
  total: number;
  of: string;
  onMove(from: number): void;
}

/** Its buttons are never `disabled`, which would take the focus from whoever has just reached an end. */
export function Pager({ from, size, total, of, onMove }: PagerProps): VNode | null {
  if (total <= size && from === 0) return null;
  const hasMore = from + size < total;
  const button = (label: string, sign: string, to: number, can: boolean): VNode => (
    <button type="button" aria-label={`${label} ${of}`} aria-disabled={!can} onClick={() => can && onMove(to)}>
      {sign}
    </button>
  );
  return (
    <div class="pager">
      <span>
        {count(from + 1)}–{count(Math.min(from + size, total))} of {count(total)} {of}
      </span>
      {button("First", "«", 0, from > 0)}
      {button("Previous", "‹", Math.max(0, from - size), from > 0)}
      {button("Next", "›", from + size, hasMore)}
      {button("Last", "»", Math.floor((total - 1) / size) * size, hasMore)}
    </div>
  );
}
