// A person works in a job's workspace, and what they change becomes the task's next round. Until that round exists,
// their edits are just files that differ from the latest snapshot, so no ending of this call can lose them.
import { readNotes } from "../../landing/notes.ts";
import { dropIfReviewed } from "../../landing/rounds.ts";
import { editsByHand, withEditsByHand } from "../../landing/unsaved.ts";
import { draftByHand } from "../../request/by-hand.ts";
import { rolesOwed } from "../../request/thread/earlier.ts";
import { openMutex, openNow } from "../../request/thread/in-hand.ts";
import { threadBase, withThread } from "../../request/thread/thread.ts";
import { checkDraft } from "../../schedule/admit.ts";
import { scheduler } from "../../schedule/scheduler.ts";
import { refuse } from "../../schema/errors.ts";
import { isByHand } from "../../schema/given-change.ts";
import type { Trees } from "../../schema/job.ts";
import { someOf } from "../../schema/text.ts";
import type { TreeId } from "../../schema/workspace.ts";
import { ownersOf } from "../../store/family.ts";
import { readOutcome } from "../../store/files.ts";
import { noteUsed } from "../../store/indexes/warm.ts";
import { readJob } from "../../store/jobs.ts";
import { tryMutex } from "../../store/locks/mutex.ts";
import type { JobDir } from "../../store/paths.ts";
import { pathsBetween } from "../../workspace/git/trees.ts";
import { type PendingRebase, pendingRebase } from "../../workspace/given/pending-rebase.ts";
import { dependencyWarnings, missingCopies } from "../../workspace/make/dropped.ts";
import { reviveWorkspace } from "../../workspace/make/revive.ts";
import { toText } from "../../workspace/raw-path.ts";
import { type NewChecks, withNewChecks } from "../recheck.ts";
import { commandFailed, conflictsLeft, type NotTaken, unresolved } from "./not-taken.ts";
import { giveUpRebase, startRebase, unfinishedRebase } from "./rebase.ts";
import { setUpAgain } from "./set-up-again.ts";
import { type Task, taskOf } from "./task.ts";
import { type Ending, type Terminal, visit } from "./visit.ts";

export interface OpenOrder extends NewChecks {
  command?: string[];
  rebase?: boolean;
  onto?: string;
  abort?: boolean;
}

export interface Visitor {
  terminal: Terminal | undefined;
  signal: AbortSignal;
  /** The round is about to be published. */
  onStarting(): void;
}

export interface OpenResult {
  /** The new round, or else the task's latest. */
  dir: JobDir;
  isNew: boolean;
  /** Where the person works. */
  path: string;
  ending?: Ending;
  notTaken?: NotTaken;
  /** A new round has them in its outcome. */
  warnings: string[];
}

/** A round by hand that was stopped before its verdict is made again, though nothing has changed since. */
function awaitsVerdict({ latest }: Task): boolean {
  return isByHand(latest.record) && readOutcome(latest.dir).termination_reason !== "normal";
}

function treesOfRound({ latest, trees }: Task, rebase: PendingRebase | null, end: TreeId): Trees {
  if (rebase) {
    const { onto } = rebase.rebased;
    return { base: onto, origin: onto, start: onto, end, ref: rebase.ref, rebased: rebase.rebased };
  }
  const base = threadBase(latest.dir.store, latest.record.thread_id, trees);
  return { ...trees, base, origin: trees.end, start: trees.end, end };
}

async function submitRound(
  task: Task,
  { rebase, end, warnings }: { rebase: PendingRebase | null; end: TreeId; warnings: string[] },
  checks: NewChecks,
  visitor: Visitor,
): Promise<JobDir> {
  const { latest, editor } = task;
  const { store } = latest.dir;
  const workspace = rebase ? { ...task.workspace, git_head: rebase.git_head } : task.workspace;
  const changed = [...(rebase?.edited ?? []), ...(await pathsBetween(workspace, rebase?.tree ?? task.trees.end, end))];
  const paths = [...new Set(changed)].map(toText);
  const trees = treesOfRound(task, rebase, end);
  const draft = draftByHand({ latest, editor, workspace, trees, paths, target: rebase?.target });
  const { hidden_tests: hidden, mutate } = draft.request.verification_contract;
  const hiddenNow = readNotes(editor.dir).reverifications.at(-1)?.hidden_tests ?? hidden;
  const request = withNewChecks(draft.request, { ...checks, hidden_tests: hiddenNow, mutate });
  const owed = ownersOf(store, latest.record).flatMap((owner) => rolesOwed(owner, latest.record.thread_id));
  request.warnings = [
    ...warnings,
    ...(owed.length > 0
      ? [`The workflow ended before its ${owed.join(", ")}, which this round does not replace.`]
      : []),
  ];
  const checked = await checkDraft({ ...draft, request }, {}, store);
  visitor.onStarting();
  return scheduler.submit(store, checked, {});
}

/** Brings the files back if they were dropped, and starts a rebase or finds the one that is under way. */
async function makeReady(task: Task, order: OpenOrder, signal: AbortSignal) {
  const { editor, workspace, trees } = task;
  await editsByHand(editor, workspace);
  const needsSetUp = missingCopies(workspace).some((copy) => copy.needs_setup);
  await reviveWorkspace(workspace, trees.end, signal, { keepsFiles: true });
  // Laying out the patch for a set-up would undo a rebase that is under way.
  const warnings = needsSetUp && !pendingRebase(workspace) ? await setUpAgain(task, order, signal) : [];
  const rebase = await unfinishedRebase(task);
  if (rebase && order.onto !== undefined && order.onto !== rebase.target)
    refuse(`A rebase onto ${rebase.target} is not finished.`, "Leave --onto out to go on, or give it up with --abort.");
  if (rebase || !(order.rebase || order.onto !== undefined)) return { rebase, warnings, isStarted: false };
  const started = await startRebase(task, order.onto);
  return { rebase: started.rebase, warnings: [...warnings, ...started.warnings], isStarted: true };
}

async function openTask(task: Task, order: OpenOrder, visitor: Visitor): Promise<OpenResult> {
  const { named, latest, editor, workspace, trees } = task;
  // A parent job is what the user knows, and ends after its last child.
  const dir =
    named.record.composite && ownersOf(latest.dir.store, latest.record).some((owner) => owner.dir.id === named.dir.id)
      ? named.dir
      : latest.dir;
  const result = { dir, isNew: false, path: workspace.cwd };
  if (order.abort) return { ...result, warnings: await giveUpRebase(task, await unfinishedRebase(task)) };
  const { rebase, warnings, isStarted } = await makeReady(task, order, visitor.signal).finally(() =>
    noteUsed(dir.store, latest.record),
  );
  const before = rebase?.tree ?? trees.end;
  const look = async () => {
    const { tree, leftOut } = await withEditsByHand(editor, workspace, before);
    return { tree, leftOut, open: rebase && (await conflictsLeft(workspace, rebase, tree)) };
  };

  const command = order.command?.length ? order.command : null;
  const open = rebase && (await look()).open;
  // A rebase that met no conflict needs nobody.
  const wantsShell = visitor.terminal?.isInteractive && (!isStarted || Boolean(open));
  let ending: Ending | undefined;
  if (command || wantsShell) {
    const welcome = `This shell is in the workspace of job ${dir.id}, ${workspace.cwd}. When you exit, what you changed is judged as its next round.`;
    const notice = [...(open?.told ?? []), ...(command ? [] : [welcome])];
    const [ended, more] = await visit(editor, workspace, { command, notice, hunks: open?.hunks ?? [] }, visitor);
    // A shell's exit code is only that of the last command typed in it.
    ending = command || ended.exitCode === null ? ended : { exitCode: 0 };
    warnings.push(...more);
    noteUsed(dir.store, latest.record);
  } else warnings.push(...dependencyWarnings(workspace));

  const { tree: end, leftOut, open: left } = await look();
  if (leftOut.length > 0)
    warnings.push(`Left out, as a by-product: ${someOf(leftOut)}. \`git add\` in the workspace takes such a file in.`);
  const hasWork = end !== before || rebase !== null;
  if (left) return { ...result, ending, warnings, notTaken: unresolved(dir, workspace, left) };
  if (ending && ending.exitCode !== 0)
    return { ...result, ending, warnings, notTaken: commandFailed(dir, workspace, ending.exitCode, hasWork) };
  if (hasWork || awaitsVerdict(task)) {
    // The round warns of its dependencies by itself.
    const repeated = dependencyWarnings(workspace);
    const own = warnings.filter((warning) => !repeated.includes(warning));
    const round = await submitRound(task, { rebase, end, warnings: own }, order, visitor);
    return { ...result, dir: round, isNew: true, ending, warnings: [] };
  }
  if (ending) await dropIfReviewed(latest);
  const note = ending
    ? "Nothing was changed, so no round was made."
    : `Nothing is changed in ${workspace.cwd} yet. Edit the files there, and open the job again to have them judged.`;
  return { ...result, ending, warnings: [...warnings, ...(isStarted ? [] : [note])] };
}

/** Returns once the round is started, or it is clear that there will be none. */
export async function open(dir: JobDir, order: OpenOrder, visitor: Visitor): Promise<OpenResult> {
  if (order.abort && (order.onto !== undefined || order.command?.length))
    refuse("--abort only gives a rebase up.", "Leave the rest out.");
  const job = readJob(dir);
  const threadId = job.record.thread_id;
  taskOf(job);
  const mutex = tryMutex(dir.store, openMutex(threadId));
  if (!mutex) refuse(...openNow(job));
  try {
    return await withThread(dir.store, threadId, () => openTask(taskOf(readJob(dir)), order, visitor), visitor.signal);
  } finally {
    mutex.release();
  }
}
