import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hasCode } from "../schema/errors.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

const MS_PER_TICK = 10;

function ifVisible(read: () => string): string | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM")) return undefined;
    throw error;
  }
}

function readStat(pid: number): (ProcessEntry & { alive: boolean }) | undefined {
  const text = ifVisible(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  if (!text) return undefined;
  // The name may itself hold spaces and brackets.
  const nameEnd = text.lastIndexOf(")");
  const fields = text.slice(nameEnd + 2).split(" ", 20);
  return {
    pid,
    parent: Number(fields[1]),
    group: Number(fields[2]),
    session: Number(fields[3]),
    started: Number(fields[19]) * MS_PER_TICK,
    hasTerminal: fields[4] !== "0",
    name: text.slice(text.indexOf("(") + 1, nameEnd),
    // A process whose main thread has ended shows as a zombie while its other threads run on.
    alive: !(fields[0] === "Z" || fields[0] === "X") || Number(fields[17]) > 1,
  };
}

function collect(pids: number[], read: (pid: number) => string | undefined): Map<number, string> {
  const values = new Map<number, string>();
  for (const pid of pids) {
    const value = read(pid);
    if (value !== undefined) values.set(pid, value);
  }
  return values;
}

/** Linux. The reads are synchronous because /proc touches no disk, and the thread pool is many times slower. */
export const procTable: ProcessTable = {
  list: async (skip) =>
    readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid > 0 && !skip?.has(pid))
      .flatMap((pid) => readStat(pid) ?? [])
      .filter((entry) => entry.alive),
  variable: async (pids, name) =>
    collect(pids, (pid) =>
      ifVisible(() => readFileSync(`/proc/${pid}/environ`, "utf8"))
        ?.split("\0")
        .find((pair) => pair.startsWith(`${name}=`))
        ?.slice(name.length + 1),
    ),
  workingFolders: async (pids) => collect(pids, (pid) => ifVisible(() => readlinkSync(`/proc/${pid}/cwd`))),
  startOfChild: (pid) => readStat(pid)?.started ?? 0,
  clockAt: (date) => (readStat(process.pid)?.started ?? 0) + date.getTime() - performance.timeOrigin,
  trackEveryMs: 200,
};
