import * as z from "zod/mini";
import type { Outcome } from "../../schema/outcome.ts";
import { printable } from "../../schema/text.ts";

const text = z.nullish(z.string());

/** A line of events.jsonl. */
const Event = z.object({
  at: z.string(),
  kind: z.string(),
  id: text,
  phase: text,
  tool: text,
  detail: text,
  failed: z.nullish(z.boolean()),
  call: text,
  text,
  message: text,
  fault: z.nullish(z.object({ type: z.string(), message: z.string() })),
});
type Event = z.infer<typeof Event>;

const LABEL_WIDTH = 9;

/** Further lines are indented, so that a worker's words cannot pass for an event. */
function entry(at: string, label: string, words: string | null | undefined): string {
  const head = `${new Date(at).toTimeString().slice(0, 8)} ${printable(label).replace(/\s/g, " ").padEnd(LABEL_WIDTH)} `;
  const body = printable(words ?? "").trim();
  return `${(head + body.replaceAll("\n", `\n${" ".repeat(head.length)}`)).trimEnd()}\n`;
}

function parse(line: string): Event | undefined {
  try {
    return Event.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

/** Turns the lines of events.jsonl, in order, into text for a person. A line that says nothing gives "". */
export function logFormatter(): (line: string) => string {
  const running = new Map<Event["id"], string>();
  let lastWords: Event["text"];
  return (line) => {
    const event = parse(line);
    // Such as the note that the log was cut, or a line that a kill tore.
    if (!event) return line.trim() && `${" ".repeat(LABEL_WIDTH)}${printable(line)}\n`;
    const { at, kind, id, fault } = event;
    if (fault) return entry(at, "error", `${fault.type}: ${fault.message}`);
    switch (kind) {
      case "guard_loaded":
        return "";
      case "phase":
        return entry(at, "phase", event.phase);
      case "session":
        return entry(at, "session", id);
      case "tool_started":
        running.set(id, event.tool ?? "tool");
        return entry(at, event.tool ?? "tool", event.detail);
      case "tool_ended": {
        const tool = running.get(id);
        running.delete(id);
        return event.failed ? entry(at, "failed", tool) : "";
      }
      case "message":
      case "final": {
        const isNew = event.text && event.text !== lastWords;
        lastWords = event.text;
        return isNew ? entry(at, "says", event.text) : "";
      }
      default:
        return entry(at, kind, event.call ?? event.message ?? event.text ?? event.detail);
    }
  };
}

export function closingLine(at: string, outcome: Outcome): string {
  const { verdict } = outcome.verification;
  const how = outcome.ok ? `ok${verdict ? `, ${verdict}` : ""}` : `${outcome.error_type}: ${outcome.error_message}`;
  return entry(at, outcome.state, how);
}
