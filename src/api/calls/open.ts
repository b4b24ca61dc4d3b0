import { dropOldCopies } from "../../admin/housekeeping/after-job.ts";
import { callerEnv } from "../../process/environment.ts";
import { refuseInHostSandbox } from "../../request/host-sandbox.ts";
import { type OpenOrder, open } from "../../review/open/open.ts";
import { describeStanding } from "../../review/view/describe.ts";
import { recoverThread } from "../../schedule/lost.ts";
import { clipStart } from "../../schema/text.ts";
import { type Caller, judged, namedJob, type Reply } from "../call.ts";
import type { Waiting } from "../inputs.ts";
import { waitFor } from "./wait.ts";

const TAIL_LENGTH = 500;

export async function openJob(options: Waiting & OpenOrder, caller: Caller): Promise<Reply> {
  refuseInHostSandbox(callerEnv());
  const named = namedJob(options, "open");
  await recoverThread(named);
  const { dir, isNew, path, ending, notTaken, warnings } = await open(named, options, {
    terminal: await caller.terminal?.(),
    signal: caller.signal ?? new AbortController().signal,
    onStarting: () => caller.onStarting?.(),
  });
  const tail = ending?.tail ? clipStart(ending.tail, TAIL_LENGTH) : undefined;
  const opened = { path, new_round: isNew, exit_code: ending?.exitCode, output_tail: tail };
  if (isNew) {
    caller.onStarted?.(dir);
    const reply = await waitFor(dir, options, caller);
    return { ...reply, body: { ...reply.body, opened } };
  }
  // No supervisor follows, and this workspace may have got its dependencies back.
  await dropOldCopies(dir.store);
  if (notTaken) return judged({ ...notTaken, opened, warnings: warnings.length > 0 ? warnings : undefined });
  const view = await describeStanding(dir, options.full);
  return judged({ ...view, opened, warnings: [view.warnings ?? [], warnings].flat() });
}
