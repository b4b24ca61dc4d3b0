// A call that is still at work when its request has to be answered goes on, and a later request picks it up.
import { once } from "node:events";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { within } from "../../job/wait.ts";
import type { JobDir } from "../../store/paths.ts";

/** How long an answer waits to be picked up. After that, the same call means doing it again. */
const KEEP_MS = 5 * 60 * 1000;

export interface Errand {
  tool: string;
  /** The same for a repetition of the call. */
  key: string;
  jobs: JobDir[];
  stop: AbortController;
  /** Never rejects. */
  answer: Promise<CallToolResult>;
}

export class Errands {
  private readonly running = new Set<Errand>();
  private readonly parked = new Set<Errand>();

  add(errand: Errand): Errand {
    this.running.add(errand);
    void errand.answer.then(() => this.running.delete(errand));
    return errand;
  }

  /** Takes an errand that no request is waiting for. */
  pickUp(fits: (errand: Errand) => boolean): Errand | undefined {
    const errand = [...this.parked].find(fits);
    if (errand) this.parked.delete(errand);
    return errand;
  }

  /** Its answer, or null where it goes on after `seconds`. A cancelled request stops it, as Ctrl-C does. */
  async attend(errand: Errand, seconds: number, request: AbortSignal): Promise<CallToolResult | null> {
    const answer = await within({ seconds, signal: request }, async (signal) => {
      signal.throwIfAborted();
      return Promise.race([errand.answer, once(signal, "abort").then(() => null)]);
    });
    if (request.aborted) errand.stop.abort();
    else if (!answer) this.park(errand);
    return answer;
  }

  async stopAll(): Promise<void> {
    for (const errand of this.running) errand.stop.abort();
    await Promise.all([...this.running].map((errand) => errand.answer));
  }

  private park(errand: Errand): void {
    this.parked.add(errand);
    void errand.answer.then(() => setTimeout(() => this.parked.delete(errand), KEEP_MS).unref());
  }
}
