import { closeSync, openSync, writeFileSync } from "node:fs";
import { streamRedactor } from "./redact-stream.ts";

const LOG_CAP_BYTES = 64 * 1024 * 1024;
const TAIL_BYTES = 16 * 1024;

export type Log = {
  write(chunk: Buffer | string): void;
  /** The last 16 KiB, redacted, even past the cap or on a full disk. */
  tail(): string;
  /** Lets go of an ending that was held back because it could have begun a secret. */
  flush(): void;
  close(): void;
};

/** A private, redacted log of at most `capBytes` (64 MiB) and one closing line. A log never fails its job. */
export function openLog(path: string, secrets: readonly string[], capBytes: number = LOG_CAP_BYTES): Log {
  let file = attempt(() => openSync(path, "w", 0o600));
  let total = 0;
  const tail = Buffer.alloc(TAIL_BYTES);

  function store(bytes: Buffer | string): void {
    const open = file;
    if (open === null) return;
    // After a failed write the log stops: one with a hole in it would mislead.
    if (attempt(() => writeFileSync(open, bytes)) === null) closeFile();
  }

  function closeFile(): void {
    const open = file;
    file = null;
    if (open !== null) attempt(() => closeSync(open));
  }

  const redacting = streamRedactor(secrets, (bytes) => {
    store(bytes.subarray(0, Math.max(0, capBytes - total)));
    total += bytes.length;
    if (total > capBytes && file !== null) {
      store(`\n[The log was cut here, at its limit of ${capBytes} bytes.]\n`);
      closeFile();
    }
    const newest = bytes.subarray(-TAIL_BYTES);
    tail.copyWithin(0, newest.length);
    newest.copy(tail, TAIL_BYTES - newest.length);
  });

  return {
    write: (chunk) => redacting.push(typeof chunk === "string" ? Buffer.from(chunk) : chunk),
    tail: () => tail.toString("utf8", Math.max(0, TAIL_BYTES - total)),
    flush: () => redacting.flush(),
    close(): void {
      redacting.flush();
      closeFile();
    },
  };
}

function attempt<Result>(action: () => Result): Result | null {
  try {
    return action();
  } catch {
    return null;
  }
}
