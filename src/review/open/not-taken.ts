// Why the edits in a workspace are not a round yet. They stay where they are.
import { takeEditsCommand } from "../../request/thread/in-hand.ts";
import { someOf } from "../../schema/text.ts";
import type { TreeId, Workspace } from "../../schema/workspace.ts";
import { jobName } from "../../store/job-name.ts";
import type { JobDir } from "../../store/paths.ts";
import { type Hunk, hunkOf, MOST_HUNKS } from "../../workspace/given/conflicts.ts";
import type { PendingRebase } from "../../workspace/given/pending-rebase.ts";
import { openConflicts } from "../../workspace/given/rebase.ts";

const MOST_LISTED = 50;

/**
 * @refusal command_failed The command of `open` failed or was interrupted, so no round was made. Your edits stay.
 * @refusal unresolved_conflict `open` left a conflict in the files of `conflicts`. Your edits stay; `open` again, or
 * add `--abort`.
 */
export interface NotTaken {
  ok: false;
  error_type: "unresolved_conflict" | "command_failed";
  error_message: string;
  job_id: string;
  job_path: string;
  conflicts?: string[];
  hunks?: Hunk[];
  next: string[];
}

function notTaken(dir: JobDir, type: NotTaken["error_type"], message: string, next: string[]): NotTaken {
  const commands = next.map((words) => `claude-delegate ${words}`);
  return { ok: false, error_type: type, error_message: message, job_id: dir.id, job_path: dir.path, next: commands };
}

/** What is left to resolve in `edited`, or null. */
export async function conflictsLeft(workspace: Workspace, rebase: PendingRebase, edited: TreeId) {
  const all: Hunk[] = [];
  for (const file of await openConflicts(workspace, rebase, edited)) {
    const [now, first] = [await hunkOf(workspace, edited, file), await hunkOf(workspace, rebase.tree, file)];
    // Only some of the markers may be left.
    all.push(now.kind === "content" ? now : first);
  }
  if (all.length === 0) return null;
  const pathsOf = (hasMarkers: boolean): string[] =>
    all.filter(({ kind }) => (kind === "content") === hasMarkers).map(({ path }) => path);
  const [marked, unmarked] = [pathsOf(true), pathsOf(false)];
  const told = [
    ...(marked.length > 0 ? [`Conflict markers are in ${someOf(marked, 10)}.`] : []),
    ...(unmarked.length > 0
      ? [
          `No marker can show the conflict in ${someOf(unmarked, 10)}: change or delete each, or keep it as it is with \`git add\` or \`touch\`.`,
        ]
      : []),
  ];
  return { told, conflicts: all.slice(0, MOST_LISTED).map(({ path }) => path), hunks: all.slice(0, MOST_HUNKS) };
}

export function unresolved(
  dir: JobDir,
  { root }: Workspace,
  { told, conflicts, hunks }: NonNullable<Awaited<ReturnType<typeof conflictsLeft>>>,
): NotTaken {
  const message = `${told.join(" ")} No round was made. The files stay in ${root}: resolve them there, and open the job again.`;
  const open = `open ${jobName(dir)}`;
  return { ...notTaken(dir, "unresolved_conflict", message, [open, `${open} --abort`]), conflicts, hunks };
}

export function commandFailed(dir: JobDir, { root }: Workspace, exitCode: number | null, hasEdits: boolean): NotTaken {
  const how = exitCode === null ? "was interrupted" : `failed with exit code ${exitCode}`;
  const rest = hasEdits ? `, so no round was made. The edits stay in ${root}.` : ", and changed nothing.";
  const next = [`open ${jobName(dir)}`, ...(hasEdits ? [takeEditsCommand(dir)] : [])];
  return notTaken(dir, "command_failed", `The command ${how}${rest}`, next);
}
