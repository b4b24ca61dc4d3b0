import { closeSync, constants, fstatSync, fsyncSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { ignoring } from "./files.ts";
import type { LedgerLine } from "./ledger-entry.ts";
import { outwaitMutexSync } from "./mutex.ts";
import { ledgerPath } from "./paths.ts";
import { ensureIndexed, LEDGER_MUTEX } from "./rebuild.ts";

const NEWLINE = 0x0a;

/**
 * Appends a line, then runs `commit`, which makes job.json agree with it. No lock is taken: if the ledger was
 * replaced meanwhile, the line is appended again, and a line that stands twice does no harm.
 */
export function appendToLedger(store: string, line: LedgerLine, durable: boolean, commit?: () => void): void {
  ensureIndexed(store);
  const path = ledgerPath(store);
  const fd = ignoring(["ENOENT"], () => openSync(path, constants.O_RDWR | constants.O_APPEND));
  if (fd === null) {
    commit?.();
    return;
  }
  try {
    const { size, ino } = fstatSync(fd);
    writeFileSync(fd, `${endsTorn(fd, size) ? "\n" : ""}${JSON.stringify(line)}\n`);
    if (durable) fsyncSync(fd);
    commit?.();
    outwaitMutexSync(store, LEDGER_MUTEX);
    if (statSync(path, { throwIfNoEntry: false })?.ino !== ino) appendToLedger(store, line, durable);
  } finally {
    closeSync(fd);
  }
}

function endsTorn(fd: number, size: number): boolean {
  const last = Buffer.alloc(1);
  return size > 0 && readSync(fd, last, 0, 1, size - 1) === 1 && last[0] !== NEWLINE;
}
