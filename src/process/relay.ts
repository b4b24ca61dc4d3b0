import { PassThrough, type Readable } from "node:stream";
import { countOutput } from "./garbage.ts";
import { awakeTimer } from "./timer.ts";

const DRAIN_SECONDS = 1;
/** Far more than a pipe holds, so only a writer that is still alive can reach it. */
const DRAIN_BYTES = 16 * 1024 * 1024;

export type Relay = {
  output: Readable;
  /** Delivers what is in the pipe and ends `output`. False if some process still held the pipe open. */
  finish(): Promise<boolean>;
};

/** Passes a child's pipe on through a stream that we can end, whoever holds the pipe. */
export function relay(pipe: Readable): Relay {
  const output = new PassThrough();
  let room: number | null = null;
  pipe.on("data", (chunk: Buffer) => {
    countOutput(chunk.length);
    const wantsMore = output.destroyed || output.write(chunk);
    if (room !== null) room -= chunk.length;
    if (room === null ? !wantsMore : room < 0) pipe.pause();
  });
  output.on("drain", () => pipe.resume()).on("close", () => pipe.resume());
  // A pipe that fails also closes, and its reader sees the end of the output.
  pipe.on("error", () => {});
  const closed = new Promise<void>((resolve) => pipe.once("close", resolve)).then(() => void output.end());

  async function finish(): Promise<boolean> {
    // From here on a slow reader must not hold the pipe back, or it would look held.
    room = DRAIN_BYTES;
    pipe.resume();
    let released = true;
    const timer = awakeTimer(DRAIN_SECONDS, () => {
      released = false;
      pipe.destroy();
    });
    await closed;
    timer.clear();
    return released;
  }
  return { output, finish };
}
