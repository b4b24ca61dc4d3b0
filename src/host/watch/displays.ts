import type { Writable } from "node:stream";
import type { WriteStream } from "node:tty";
import { costText, phaseText, timeText, verdictText } from "./row.ts";
import { drawTable, linesOf, oneLine, type Room, type Sight } from "./table.ts";

export interface Display {
  show(sight: Sight): void;
  /** With `keep`, the last table stays in sight. */
  close(keep: boolean): void;
}

const CSI = "\u001b[";
// The second screen, with no cursor, and no wrapping where the terminal thinks a character wider than we do.
const ENTER = `${CSI}?1049h${CSI}?25l${CSI}?7l`;
const LEAVE = `${CSI}?7h${CSI}?25h${CSI}?1049l`;
const QUIT_KEYS = ["q", "Q", "\u0003", "\u0004"];

export function screen(out: WriteStream, quit: () => void): Display {
  const keys = process.stdin.isTTY ? process.stdin : null;
  // A terminal that was never given a size reports 0.
  const room = (): Room => ({ columns: out.columns || 80, rows: out.rows || 24, colour: out.hasColors() });
  let sight: Sight | undefined;
  let drawn = "";

  function draw(): void {
    if (!sight) return;
    const size = room();
    const lines = drawTable(sight, size, Date.now(), keys ? "q quits" : undefined);
    const below = lines.length < size.rows ? `\r\n${CSI}J` : "";
    const frame = `${CSI}H${lines.map((line) => `${CSI}2K${line}`).join("\r\n")}${below}`;
    if (frame !== drawn) out.write(frame);
    drawn = frame;
  }
  function redraw(): void {
    drawn = "";
    draw();
  }
  function restore(): void {
    out.write(LEAVE);
  }

  out.on("resize", redraw).write(ENTER);
  process.once("exit", restore);
  keys?.setRawMode(true).on("data", (typed) => QUIT_KEYS.some((key) => typed.includes(key)) && quit());
  keys?.on("error", quit);
  return {
    show(latest): void {
      sight = latest;
      draw();
    },
    close(keep): void {
      out.off("resize", redraw);
      process.off("exit", restore);
      keys?.setRawMode(false).pause();
      restore();
      if (keep && sight) out.write(`${drawTable(sight, room(), Date.now()).join("\n")}\n`);
    },
  };
}

/** For a pipe or a file: a line of tab-separated fields whenever a job has changed. The clock alone is no change. */
export function plainLines(out: Writable): Display {
  let before = new Map<string, string>();
  return {
    show({ families }): void {
      const now = new Map<string, string>();
      for (const { row, depth } of linesOf(families)) {
        const lineAt = (time: string): string =>
          ["  ".repeat(depth) + row.job_id, phaseText(row), row.tool, time, costText(row), verdictText(row), row.title]
            .map((field) => oneLine(field || "-"))
            .join("\t");
        now.set(row.job_id, lineAt(""));
        if (before.get(row.job_id) !== lineAt("")) out.write(`${lineAt(timeText(row, Date.now()))}\n`);
      }
      before = now;
    },
    close(): void {},
  };
}
