import { createWriteStream } from "node:fs";
import { Writable } from "node:stream";

/**
 * Where a sandbox forbids asking what kind of socket stdout is, as Codex's does, Node silently throws away all that is
 * written to it. The descriptor itself still works.
 */
export function reopenDiscardedStdout(): void {
  if (Object.getPrototypeOf(process.stdout) !== Writable.prototype) return;
  Object.defineProperty(process, "stdout", { value: createWriteStream("", { fd: 1, autoClose: false }) });
}
