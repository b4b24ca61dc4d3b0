// What a job's set-up installed cannot be copied from the source, so `open` runs that again.
import { checkedTrees } from "../../run/steps/checker.ts";
import { setUpFailure } from "../../run/steps/commands.ts";
import type { Place } from "../../run/steps/place.ts";
import { messageOf } from "../../schema/errors.ts";
import { Request } from "../../schema/request.ts";
import { type IsolatedWorkspace, isIsolated } from "../../schema/workspace.ts";
import { readJson } from "../../store/files.ts";
import { FreshTrees } from "../../workspace/fresh/fresh-trees.ts";
import { putBack } from "../../workspace/fresh/set-aside.ts";
import { dropCopies } from "../../workspace/make/drop.ts";
import { dependencyWarnings, missingCopies } from "../../workspace/make/dropped.ts";
import { noteSetUp } from "../../workspace/make/restore.ts";
import { clockNow } from "../../workspace/snapshots/stamps.ts";
import { type NewChecks, withNewChecks, withPlace } from "../recheck.ts";
import type { Task } from "./task.ts";

/** Only the dependencies stay: anything else that the set-up writes would pass for an edit by hand. */
async function install(place: Place, workspace: IsolatedWorkspace, { base, end }: Task["trees"]): Promise<void> {
  const from = await clockNow(workspace);
  try {
    const trees = checkedTrees(await FreshTrees.open(workspace), [place], { base, patch: end, logPrefix: "" }, []);
    const failed = await trees.layOut(end, "open");
    if (failed) throw setUpFailure(failed);
  } finally {
    await putBack(workspace);
    await noteSetUp(workspace, [from, await clockNow(workspace)]);
  }
}

/** Returns warnings. A failure is one too, since the person may have come to fix it. */
export async function setUpAgain({ editor, workspace, trees }: Task, order: NewChecks, signal: AbortSignal) {
  const request = withNewChecks(readJson(editor.dir.request, Request), order);
  if (request.setup === null || !isIsolated(workspace)) return [];
  const missing = missingCopies(workspace);
  try {
    const where = { request, workspace, signal };
    const [, warnings] = await withPlace(editor, where, (place) => install(place, workspace, trees));
    // The visit that follows gives these itself.
    const repeated = dependencyWarnings(workspace);
    return warnings.filter((warning) => !repeated.includes(warning));
  } catch (error) {
    // Half an install would pass for a whole one, and the next call would not try again.
    await dropCopies(workspace, missing);
    signal.throwIfAborted();
    return [messageOf(error)];
  }
}
