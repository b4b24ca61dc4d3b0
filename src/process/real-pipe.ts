import { execFile } from "node:child_process";
import { constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import { promisify } from "node:util";

export type RealPipe = { reader: Readable; writeFd: number };

/**
 * Node gives a child sockets for pipes, and on Linux `> /dev/stdout` and `tee /dev/stderr` fail on a socket.
 * This makes a true pipe, by way of a FIFO that lives at `path` for a moment. Null where a socket has to do.
 */
export async function openRealPipe(path: string): Promise<RealPipe | null> {
  if (process.platform !== "linux") return null;
  try {
    await promisify(execFile)("mkfifo", ["-m", "600", "--", path]);
  } catch {
    return null;
  }
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writeFd = openSync(path, constants.O_WRONLY);
  rmSync(path);
  return { reader: new Socket({ fd, readable: true, writable: false }), writeFd };
}
