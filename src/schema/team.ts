import * as z from "zod/mini";
import { boolean, number, optionalBoolean, optionalString, string, stringOrNull } from "./fields.ts";
import { NotInPatch } from "./workspace.ts";

/** @variable CLAUDE_DELEGATE_QUEUE_URL The Postgres URL of [a team's queue](team.md). */
export const QUEUE_URL = "CLAUDE_DELEGATE_QUEUE_URL";

/** Undefined where there is no team. A blank value counts as none. */
export function queueUrlIn(env: NodeJS.ProcessEnv): string | undefined {
  return env[QUEUE_URL]?.trim() || undefined;
}

/** In the git directory of a checkout that a runner made from what it was sent. */
export const RECEIVED_MARK = "received-source";

export const labelName = () =>
  string.check(
    z.trim(),
    z.toLowerCase(),
    z.regex(/^\w[\w.=:-]{0,63}$/, "must be a word of up to 64 letters, digits, _, ., =, : or -"),
  );

/** In the record of a mirror: this store's copy of a job that runs, or ran, on a runner of the team's queue. */
export const Remote = z.object({
  /** The id of the queue, which another database does not share. */
  queue: string,
  /** The id of its row, where that is not the job's own. */
  row: optionalString,
  /** The version of the job's row that was last copied. */
  version: number,
  runner: stringOrNull,
  /** The uploaded patch that was last copied. */
  pack: stringOrNull,
  /** Why the job waits, or why this copy may be behind. */
  notice: stringOrNull,
  /** False: the job was fetched outside any clone of its repository, so `source` is a path with nothing there. */
  has_clone: boolean,
  /** Its runner fell silent, and may still send a result. */
  lost: optionalBoolean,
  /** The round that holds that result. */
  late: optionalString,
  /** Work in the runner's workspace that the patch cannot carry. */
  unsaved: z.optional(z.array(NotInPatch)),
});
export type Remote = z.infer<typeof Remote>;
