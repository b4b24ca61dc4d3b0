import { secretsIn } from "../../process/redact.ts";
import { endMarked } from "../../process/tree.ts";
import type { Request } from "../../schema/request.ts";
import type { Workspace } from "../../schema/workspace.ts";
import type { Job } from "../../store/indexes.ts";
import type { Place } from "../commands.ts";

/** Where the checks of an ended job run. Call it inside the thread's mutex. */
export async function placeFor(job: Job, request: Request, workspace: Workspace, signal: AbortSignal): Promise<Place> {
  // A call that was killed outright may have left its check running.
  await endMarked(job.dir.id, { since: new Date(job.record.created_at) });
  return { dir: job.dir, request, workspace, secrets: secretsIn(process.env), signal };
}
