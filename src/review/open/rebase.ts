// Starts a task's rebase, goes on with it, or gives it up.

import { Bases } from "../../landing/bases.ts";
import { openBranch } from "../../landing/branch/branch.ts";
import { buildsOnBranch, lackedBy, pastGivenChange } from "../../landing/branch/start.ts";
import { requireDependenciesLanded } from "../../landing/dependencies.ts";
import { Landings, threadsOf } from "../../landing/gone.ts";
import { describeSaved, save, unsavedIn, withEditsByHand } from "../../landing/unsaved.ts";
import { earlierJobs, roundsLeftBy, unpatchedInThread } from "../../request/thread/earlier.ts";
import { moveThread, readPosition, roundsOf } from "../../request/thread/thread.ts";
import { refuse } from "../../schema/errors.ts";
import { someOf } from "../../schema/text.ts";
import { decodeLeftOut, type TreeId } from "../../schema/workspace.ts";
import { conflictOf, forgetConflict } from "../../store/conflict.ts";
import { readOutcome } from "../../store/files.ts";
import { statOf } from "../../workspace/disk.ts";
import { pathsBetween } from "../../workspace/git/trees.ts";
import { commitNamed, findCommit } from "../../workspace/given/commits.ts";
import { labelOf } from "../../workspace/given/conflicts.ts";
import { type PendingRebase, pendingRebase } from "../../workspace/given/pending-rebase.ts";
import { abortRebase, finishRebase, layOutRebase, planRebase, type RebaseOrder } from "../../workspace/given/rebase.ts";
import { dependenciesOf, dropDependencies } from "../../workspace/make/drop.ts";
import { reviveWorkspace } from "../../workspace/make/revive.ts";
import { toText } from "../../workspace/raw-path.ts";
import { holdsWholeSource } from "../../workspace/snapshots/records.ts";
import type { Task } from "./task.ts";

const THE_SOURCE = "the source as it is now";
const LISTS_DEPENDENCIES =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|bun|uv|poetry|Pipfile)\.lockb?|pyproject\.toml|requirements[^/]*\.txt)$/;

/** Where an accept would start the patch: after the rounds that have landed, and are still in the source. */
async function baseOf({ latest, trees }: Task): Promise<TreeId> {
  const [bases, landings] = [new Bases(""), new Landings(latest.dir.store)];
  for (const id of threadsOf(latest)) for (const { before } of await landings.goneOf(id)) bases.assume(id, before);
  return bases.baseOf(latest) ?? trees.base;
}

/** What the caller named, else the branch that the task last conflicted with, else the source. */
async function targetOf(
  { latest }: Task,
  onto: string | undefined,
): Promise<Pick<RebaseOrder, "target" | "commit" | "branch">> {
  const { root, git_common_dir: repository } = latest.record.source;
  if (onto !== undefined && repository === null)
    refuse(`--onto needs a git repository, and ${root} is none.`, "Leave it out.");
  const met = lastConflict(latest)?.branch;
  const target = onto ?? met;
  if (target === undefined) return { target: THE_SOURCE, commit: null, branch: undefined };
  const landFirst = target === met && landingToWaitFor(latest);
  if (landFirst) refuse(`The branch ${target} lacks the jobs that this one conflicts with.`, landFirst);
  // The branch was deleted since.
  if (onto === undefined && !(await commitNamed(root, target)))
    return { target: THE_SOURCE, commit: null, branch: undefined };
  const commit = await findCommit(root, target, "--onto");
  const ours = await openBranch(latest.dir.store, root, target).catch(() => null);
  return { target, commit, branch: ours?.tip === commit ? target : undefined };
}

/** Advice, where the conflict is with jobs that have not landed themselves. */
function landingToWaitFor(latest: Task["latest"]): string | null {
  const [first, ...rest] = lastConflict(latest)?.next ?? [];
  return rest.length > 0 ? `Land them first: \`claude-delegate ${first}\`.` : null;
}

/** A parent job has its last child's files, and the landing may have named either. */
function withSameFiles(latest: Task["latest"]): Task["latest"][] {
  return roundsOf(latest).filter(({ record }) => record.trees?.end === latest.record.trees?.end);
}

function lastConflict(latest: Task["latest"]): ReturnType<typeof conflictOf> {
  const conflicts = withSameFiles(latest).flatMap((job) => conflictOf(job) ?? []);
  return conflicts.sort((a, b) => a.at.localeCompare(b.at)).at(-1) ?? null;
}

/** The source may have installed more since the workspace was made. Returns warnings. */
async function renewDependencies({ latest, workspace }: Task, rebase: PendingRebase): Promise<string[]> {
  if (!holdsWholeSource(workspace)) return [];
  const moved = await pathsBetween(workspace, rebase.base, rebase.rebased.onto).catch(() => []);
  const lists = moved.filter((path) => LISTS_DEPENDENCIES.test(path)).map(toText);
  if (lists.length === 0) return [];
  const unpatched = unpatchedInThread(latest.record, readOutcome(latest.dir).not_in_patch);
  // What the source lacks, such as what a set-up installed, could not be copied again.
  const hasOwnFolder = (await dependenciesOf(workspace)).some((path) => !statOf(workspace.source.root, path));
  if (hasOwnFolder || unpatched.some((entry) => decodeLeftOut(entry).kind === "dependency folder"))
    return [
      `The rebase changes ${someOf(lists, 3)}, and the workspace keeps what the job installed. You may have to install again there.`,
    ];
  await dropDependencies(workspace);
  await reviveWorkspace(workspace, rebase.tree, undefined, { keepsFiles: true });
  return [];
}

/** The rebase that an earlier call left unfinished, if any. */
export async function unfinishedRebase({ workspace, trees }: Task): Promise<PendingRebase | null> {
  const rebase = pendingRebase(workspace);
  if (!rebase) return null;
  if (rebase.rebased.at !== trees.rebased?.at) return rebase.times ? rebase : layOutRebase(workspace, rebase);
  // Its round was made, and was stopped before it began.
  await finishRebase(workspace, rebase);
  return null;
}

function nothingToRebase({ latest }: Task, target: string): string {
  const landFirst = landingToWaitFor(latest);
  if (landFirst)
    return `The jobs that it conflicts with have not landed, so there was nothing to rebase onto. ${landFirst}`;
  if (target === THE_SOURCE) for (const { dir } of withSameFiles(latest)) forgetConflict(dir);
  return `The patch is on ${target} already, so there was nothing to rebase.`;
}

/** Puts the merged files in the workspace. `rebase` is null where the patch is on that target already. */
export async function startRebase(
  task: Task,
  onto: string | undefined,
): Promise<{ rebase: PendingRebase | null; warnings: string[] }> {
  const { latest, editor, workspace, trees } = task;
  const { dir, record } = latest;
  const { target, commit, branch } = await targetOf(task, onto);
  await requireDependenciesLanded(latest, branch);
  const base = commit === null ? await baseOf(task) : trees.base;
  const { tree: end } = await withEditsByHand(editor, workspace, trees.end);
  const planned = await planRebase(workspace, {
    ...{ store: dir.store, label: labelOf(dir.id), target, commit, branch, base, end },
    edited: await pathsBetween(workspace, trees.end, end),
    // As a landing in that place would decide it.
    async lackedBy(site, tree) {
      const place = commit === null ? { site, tree, commit: "HEAD" } : { site, tree, commit, branch: target };
      const whole = { workspace, base, end: trees.end };
      const lacked = commit !== null || buildsOnBranch(latest) ? await lackedBy(place, latest, whole) : whole;
      const { base: start } = await pastGivenChange(place, latest, lacked);
      const jobs = [{ ...latest, outcome: readOutcome(dir) }, ...earlierJobs(record)];
      const left = roundsLeftBy(jobs, { ...trees, base: start, judged_base: undefined });
      return { base: start, rounds: Object.fromEntries(left.map((round) => [round.id, round.tree])) };
    },
  });
  if (!planned) return { rebase: null, warnings: [nothingToRebase(task, target)] };
  // Otherwise the undoing of a later landing would leave the new base as that of the rounds so far.
  if (!readPosition(dir.store, record.thread_id))
    moveThread(dir.store, record.thread_id, { base: trees.base, landed: null });
  const rebase = await layOutRebase(workspace, planned);
  return { rebase, warnings: await renewDependencies(task, rebase) };
}

/** Returns warnings. */
export async function giveUpRebase({ latest, workspace }: Task, rebase: PendingRebase | null): Promise<string[]> {
  const { id, path } = latest.dir;
  if (!rebase) refuse(`Job ${id} has no unfinished rebase.`, "Leave --abort out.");
  const { entries, edits } = await unsavedIn(workspace, roundsOf(latest), true);
  const lost = new Set(edits ? await pathsBetween(workspace, ...edits) : []);
  const saved = await save(workspace, { entries: entries.filter((entry) => lost.has(entry.path)), edits }, id, path);
  await abortRebase(workspace, rebase);
  return ["The rebase was given up, and the workspace is as it was before.", ...(saved ? [describeSaved(saved)] : [])];
}
