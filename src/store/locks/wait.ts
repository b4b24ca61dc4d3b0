import type { Stats } from "node:fs";
import { Socket } from "node:net";
import { callerEnv } from "../../process/environment.ts";
import { ignoring, tryReadRecord } from "../files.ts";
import type { JobDir } from "../paths.ts";
import { isFifoHeld, openIfHeld } from "./fifo.ts";
import { isHeld } from "./holder.ts";

/** Each sleeper takes a descriptor, and some systems allow a process 1,024. Further ones use the watcher. */
const MAX_SLEEPERS = 768;
const FIRST_PROBE_MS = 2;
const SLOW_PROBE_MS = 1000;
let sleepers = 0;

/** Sleeps until nobody holds the job: it has ended, is lost, or is unclaimed. Rejects with the signal's reason. */
export function untilReleased(dir: JobDir, signal: AbortSignal): Promise<void> {
  return untilFifoFree(dir.lock, dir.record, signal);
}

/** Sleeps until a job is held or is no longer `unclaimed`. Rejects with the signal's reason. */
export function untilClaimed(dir: JobDir, signal: AbortSignal): Promise<void> {
  return watchUntil(() => isHeld(dir) || tryReadRecord(dir)?.phase !== "unclaimed", dir.record, signal);
}

/**
 * Resolves once nobody holds `fifo`, whose holder changes `watched` just before it lets go. Rejects on abort.
 * @variable CLAUDE_DELEGATE_WAIT With `watch`, a wait watches `job.json`, as on macOS, and does not sleep on the
 * job's lock.
 */
export async function untilFifoFree(fifo: string, watched: string, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  // kqueue does not report that a FIFO's last writer has gone.
  const canSleep = process.platform === "linux" && callerEnv().CLAUDE_DELEGATE_WAIT !== "watch";
  if (!canSleep || sleepers >= MAX_SLEEPERS) return watchUntil(() => isFree(fifo), watched, signal);
  const fd = openIfHeld(fifo);
  if (fd === null) return;
  const socket = new Socket({ fd, readable: true, writable: false });
  sleepers++;
  try {
    await abortable(signal, (resolve, reject) => socket.once("end", resolve).once("error", reject).resume());
  } finally {
    sleepers--;
    socket.destroy();
  }
}

/** A process that is out of descriptors cannot tell, and asks again later. */
function isFree(fifo: string): boolean {
  return ignoring(["EMFILE"], () => isFifoHeld(fifo)) === false;
}

/** Tests `condition` whenever `path` changes, and once a second besides: a holder that dies changes no file. */
export async function watchUntil(condition: () => boolean, path: string, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  if (condition()) return;
  const { watch } = await import("chokidar");
  // On macOS, to watch a file is to open it, and opening a FIFO that nobody holds blocks the process for good.
  const ignored = (_path: string, stat?: Stats): boolean => stat?.isFIFO() ?? false;
  const watcher = watch(path, { ignoreInitial: true, atomic: false, depth: 0, ignored });
  let timer: NodeJS.Timeout | undefined;
  try {
    await abortable(signal, (resolve, reject) => {
      // The change comes a moment before the release, so probes start quickly after one and then slow down.
      function probe(nextMs: number): void {
        clearTimeout(timer);
        try {
          if (condition()) resolve();
          else timer = setTimeout(probe, nextMs, Math.min(nextMs * 2, SLOW_PROBE_MS));
        } catch (error) {
          reject(error);
        }
      }
      // One may also have come just before the watch began.
      for (const event of ["raw", "all", "ready"] as const) watcher.on(event, () => probe(FIRST_PROBE_MS));
      // If the system has run out of file watches, the slow probe still ends the wait.
      watcher.on("error", () => probe(SLOW_PROBE_MS));
      probe(SLOW_PROBE_MS);
    });
  } finally {
    const closed = watcher.close();
    watcher.on("error", () => {});
    clearTimeout(timer);
    await closed;
  }
}

function abortable(
  signal: AbortSignal | undefined,
  start: (resolve: () => void, reject: (error: unknown) => void) => void,
): Promise<void> {
  // Each wait listens to a signal of its own: Node warns at the eleventh listener on one.
  const own = signal && AbortSignal.any([signal]);
  let abort = (): void => {};
  return new Promise<void>((resolve, reject) => {
    signal?.throwIfAborted();
    abort = () => reject(signal?.reason);
    own?.addEventListener("abort", abort);
    start(resolve, reject);
  }).finally(() => own?.removeEventListener("abort", abort));
}
