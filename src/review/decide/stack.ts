// One commit for each job, each on the one before. No ref moves here.
import { requireOk } from "../../landing/admit.ts";
import { StepFailed } from "../../landing/as-user.ts";
import { type Branch, requireNotCheckedOut } from "../../landing/branch/branch.ts";
import { lackedBy, pastGivenChange } from "../../landing/branch/start.ts";
import { entryUnder } from "../../landing/dependencies.ts";
import { doesNotMerge, recordFailedChecks } from "../../landing/explain.ts";
import type { Hooks } from "../../landing/hooks.ts";
import { commitMessage, withTitle } from "../../landing/message.ts";
import { type BranchNote, readNotes, standing } from "../../landing/notes.ts";
import { Refusal } from "../../landing/refusal.ts";
import type { Verification } from "../../schema/verification.ts";
import type { TreeId } from "../../schema/workspace.ts";
import { rebaseCommand } from "../../store/conflict.ts";
import { readOutcome } from "../../store/files.ts";
import type { Job } from "../../store/jobs.ts";
import { recordLandingFailure } from "../../store/landing-failure.ts";
import { inSnapshots } from "../../workspace/git/git.ts";
import { pathsBetween, treeOf } from "../../workspace/git/trees.ts";
import { copyObjects } from "../../workspace/merge/commit.ts";
import { mergePatch, type Patch } from "../../workspace/merge/merge.ts";
import { Conflict } from "../../workspace/merge/steps.ts";
import { acceptAgain } from "./call-again.ts";
import { asksForOtherChecks, checkTree, hasChecks, withLogsRenamed } from "./check-merged.ts";
import type { AcceptOptions, Skipped } from "./landed.ts";
import { commitAsUser, rewriteWarning } from "./run-hooks.ts";
import type { CleanCopy } from "./source-copy.ts";

/** The last commit runs the checks of every job on the branch. If each did, a long plan would take quadratic time. */
const CHECKS_OF_EARLIER_JOBS = 5;

export type Incoming = Patch & { job: Job };

interface Order {
  branch: Branch;
  /** The jobs that are on it already. */
  earlier: Job[];
  patches: Incoming[];
  copy: CleanCopy;
  hooks: Hooks;
  options: AcceptOptions;
}

/** A job that does not fit on the commits before it. What to do depends on whether those get to land. */
class Misfit extends Error {
  constructor(readonly explain: (notLanded: Job[], onto: string) => Refusal | Promise<Refusal>) {
    super("The job does not fit.");
  }
}

export class Stack {
  readonly commits: { job: Job; commit: string; checked: BranchNote["checked"] }[] = [];
  readonly skipped: Skipped[] = [];
  readonly warnings: string[] = [];
  /** The latest that ran. */
  verification: Verification | undefined;

  private constructor(
    private readonly order: Order,
    private head: { commit: string | null; tree: TreeId },
  ) {}

  /** Throws if a job does not fit; under `--skip-conflicts`, only if none does. */
  static async build(order: Order): Promise<Stack> {
    const { branch, patches, copy, options } = order;
    const commit = branch.tip ?? branch.start;
    const { site } = copy;
    const stack = new Stack(order, { commit, tree: await treeOf(site.workspace, commit) });
    // A rename is followed to these, though the user's index lacks them.
    site.touched = [...site.touched, ...(await pathsBetween(site.workspace, site.tree, stack.head.tree))];
    const onto = (): string => (branch.tip !== null || stack.commits.length > 0 ? branch.name : "HEAD");
    const misfits = new Map<Job, Misfit>();
    for (const patch of patches) {
      try {
        const blocker = entryUnder(patch.job, misfits);
        if (blocker) throw blocker;
        await stack.add(patch, patch === patches.at(-1));
      } catch (error) {
        if (!(error instanceof Misfit)) throw error;
        if (!options.skip_conflicts) throw await error.explain(stack.jobs(), onto());
        misfits.set(patch.job, error);
      }
    }
    for (const [job, misfit] of misfits) stack.skipped.push({ job, refusal: await misfit.explain([], onto()) });
    if (misfits.size === patches.length) throw stack.skipped[0]?.refusal;
    return stack;
  }

  jobs(): Job[] {
    return this.commits.map(({ job }) => job);
  }

  private async add({ job, ...whole }: Incoming, isLast: boolean): Promise<void> {
    const { branch, copy, hooks, options, patches } = this.order;
    const { site } = copy;
    const { workspace } = site;
    const { head } = this;
    const target = { site, ...head, branch: branch.name };
    const patch = await pastGivenChange(target, job, await lackedBy(target, job, whole));
    if (patch.base === patch.end) return;
    const tree = await mergePatch(site, head.tree, patch).catch((error: unknown) => {
      if (!(error instanceof Conflict)) throw error;
      const merge = { ...patch, workspace, onto: head.tree };
      throw new Misfit((notLanded, onto) => doesNotMerge(job, notLanded, error, { ...merge, branch: onto }));
    });
    if (tree === head.tree) return;
    // A round that failed is marked accepted with the round that mended it.
    if (!options.force)
      requireOk(
        job,
        acceptAgain(
          patches.map((one) => one.job),
          { ...options, force: true },
        ),
      );
    if (this.commits.length === 0) await requireNotCheckedOut(branch.root, branch.name);
    // The checks come first, since a post-commit hook may tell others of the commit.
    let checked = await this.check(job, tree, isLast);
    await copyObjects(inSnapshots(workspace), branch.root, tree, head.tree);
    const { message: given } = options;
    const message = commitMessage([job], given && patches.length > 1 ? withTitle(given, job) : given);
    const draft = { tree, parent: head.commit, ref: branch.ref, message };
    const made = await commitAsUser({ copy, hooks, job, options }, draft).catch((error: unknown) => {
      if (error instanceof StepFailed)
        recordLandingFailure(job.dir, { step: "commit", message: error.message, branch: branch.name, pr: options.pr });
      throw error;
    });
    if (made.tree !== tree) {
      const rewrite = await rewriteWarning(workspace, job, tree, made.tree);
      checked = await this.check(job, made.tree, isLast, rewrite);
      this.warnings.push(rewrite);
    }
    this.commits.push({ job, commit: made.id, checked });
    this.head = { commit: made.id, tree: made.tree };
  }

  private async check(job: Job, tree: TreeId, isLast: boolean, rewrite = ""): Promise<BranchNote["checked"]> {
    const { earlier, copy, options } = this.order;
    const { ok, verification: own } = standing(readOutcome(job.dir), readNotes(job.dir));
    const isAsked = asksForOtherChecks(options);
    if (!isAsked && ok && own.status === "passed" && tree === job.record.trees?.end) return "by_job";
    const jobs = [...[...earlier, ...this.jobs()].slice(isLast ? 0 : -CHECKS_OF_EARLIER_JOBS), job];
    const isWaived = options.verify === undefined && (options.no_verify || !ok);
    if (isWaived || !jobs.some((one) => hasChecks(one, options))) return "no";
    const trees = { base: this.head.tree, patch: tree };
    const workspace = await copy.on(this.head.commit, trees.base);
    const verification = await checkTree(jobs, workspace, trees, options, copy.signal);
    if (verification.status === "passed") {
      this.verification = verification;
      return "again";
    }
    const failed = withLogsRenamed(verification);
    throw new Misfit((notLanded, onto) => {
      const where = onto === "HEAD" ? "HEAD, which lacks your uncommitted work" : `the branch ${onto}`;
      const fails = `The commit of job ${job.dir.id} fails the checks on ${where}.`;
      const facts = [rewrite, fails, failed.reason].filter(Boolean).join(" ");
      // With jobs before it that did not land either, the fault may be theirs. A plain retry would skip
      // the checks that only this call asked for.
      if (notLanded.length === 0 && !isAsked)
        recordFailedChecks(job, facts, failed, { branch: options.branch, pr: options.pr, onto });
      return new Refusal(
        facts,
        "Nothing was changed. Commit what it relies on, or fix it by hand; --no-verify commits it unchecked.",
        {
          verification: failed,
          next: [...(notLanded.length > 0 ? [acceptAgain(notLanded, options)] : []), rebaseCommand(job.dir, onto)],
        },
      );
    });
  }
}
