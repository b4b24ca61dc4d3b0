import { DelegateError, refuse } from "../../schema/errors.ts";
import { LIMITS } from "../../schema/limits.ts";
import type { Ask } from "../../schema/request.ts";
import { readUserJson } from "../../schema/user-input.ts";
import type { Drafter } from "../admit.ts";
import { mergePackets } from "../request/inherit.ts";
import { readPacket } from "../request/read-ask.ts";
import { type Plan, planJob, wholeOf } from "./plan.ts";

const MOST_PACKETS = 1000;

/** Checks every packet of a batch. The flags beside `--batch-file` apply to each. */
export async function planBatch(file: string, ask: Ask, draftOf: Drafter): Promise<Plan> {
  if (ask.packet.goal !== undefined)
    refuse("--batch-file takes its goals from its packets.", "Leave --prompt, and any other goal, out.");
  const packets = await readUserJson(file, "--batch-file", LIMITS.packet);
  if (!Array.isArray(packets) || packets.length > MOST_PACKETS) {
    refuse(
      `--batch-file ${file} must be a JSON array of at most ${MOST_PACKETS} task packets.`,
      'Write it as [{"goal": "…"}, …].',
    );
  }
  const parts: Plan[] = [];
  for (const [at, value] of packets.entries()) {
    const what = `--batch-file ${file}, packet ${at + 1}`;
    const packet = mergePackets(readPacket(value, what), ask.packet);
    try {
      parts.push(await planJob({ ...ask, packet }, draftOf));
    } catch (error) {
      throw error instanceof DelegateError ? new DelegateError(error.type, `${what}: ${error.message}`) : error;
    }
  }
  const writers = parts.map(({ draft }) => draft.request.execution_policy).filter((policy) => policy.allow_edits);
  if (writers.filter((policy) => policy.workspace_mode === "shared").length > 1) {
    refuse(
      `--batch-file ${file} has several jobs that would edit your own folder at once.`,
      "Leave the workspace mode shared out.",
    );
  }
  const [first] = parts;
  if (!first) refuse(`--batch-file ${file} has no packet.`, "Add one.");
  return wholeOf(
    { request: { ...first.draft.request, goal: `A batch of ${parts.length} jobs`, asked: ask }, carried: {} },
    "jobs",
    parts,
  );
}
