// `--branch` and `--pr`. Of the user's repository, only its objects and that one branch change.
import { join } from "node:path";
import { admit, lastRounds, leftOut, requireCompletePatch } from "../../landing/admit.ts";
import { Bases } from "../../landing/bases.ts";
import {
  type Branch,
  defaultBranchName,
  jobsOnBranch,
  openBranch,
  requireNotCheckedOut,
  saveBranch,
} from "../../landing/branch/branch.ts";
import { readHooks } from "../../landing/hooks.ts";
import { transact } from "../../landing/journal.ts";
import { readNotes } from "../../landing/notes.ts";
import { patchFileWarnings } from "../../landing/patch-file.ts";
import { pushRemoteOf } from "../../landing/publish/remotes.ts";
import { jobFlags } from "../../landing/refusal.ts";
import { reviewedWith } from "../../landing/rounds.ts";
import { FORMAT } from "../../schema/job.ts";
import { shellQuote, someOf } from "../../schema/text.ts";
import { isIsolated } from "../../schema/workspace.ts";
import { isReader } from "../../store/family.ts";
import type { Job } from "../../store/jobs.ts";
import { forgetLandingFailure, landingFailureOf, recordLandingFailure } from "../../store/landing-failure.ts";
import { hasJournal } from "../../store/paths.ts";
import { removeTree } from "../../workspace/disk.ts";
import { openSite } from "../../workspace/merge/merge.ts";
import { requireSource } from "./accept.ts";
import { acceptAgain } from "./call-again.ts";
import type { Some } from "./exclusive.ts";
import type { AcceptOptions, Landed } from "./landed.ts";
import { newLandingFolder } from "./landing-folder.ts";
import { CleanCopy } from "./source-copy.ts";
import { type Incoming, Stack } from "./stack.ts";

/** The job's own patch, even if the checkout has it. Throws if the job may not land. */
async function patchOf(job: Job, forced: string, options: AcceptOptions): Promise<Incoming[]> {
  const { workspace, trees, review } = job.record;
  if (review !== "accepted") {
    admit(job, new Bases(""), options.force ?? false, forced);
    if (!options.force) await requireCompletePatch(job, forced);
  }
  if (!isIsolated(workspace) || !trees?.end || isReader(job)) return [];
  return [{ job, workspace, base: trees.base, end: trees.end }];
}

/** Moves the branch and marks the jobs, in one transaction. Returns the branch as it is then. */
async function land(branch: Branch, id: string, jobs: Job[], commits: Stack["commits"]): Promise<Branch> {
  const { store, root, name, ref, tip: before } = branch;
  const tip = commits.at(-1)?.commit;
  const moved = {
    ...branch,
    tip: tip ?? before,
    commits: [...new Set([...branch.commits, ...(before ? [before] : []), ...commits.map(({ commit }) => commit)])],
    jobs: [...branch.jobs, ...commits.map(({ job }) => job.dir.id)],
  };
  if (tip) {
    await requireNotCheckedOut(root, name);
    saveBranch(moved);
  }
  const reviewsBefore = new Map(jobs.flatMap(reviewedWith).map(({ dir, record }) => [dir.id, record.review]));
  await transact(store, "accept", {
    format: FORMAT,
    at: new Date().toISOString(),
    source_root: root,
    kept_by: id,
    jobs: jobs.map(({ dir }) => dir.id),
    settled: Array.from(reviewsBefore, ([job_id, was]) => ({ job_id, was })),
    moves: [],
    steps: [],
    commit: tip ? { id: tip, parent: before, ref, before: [], after: [] } : null,
    branch: {
      name,
      commits: commits.map(({ job, ...made }) => ({ ...made, rounds: reviewedWith(job).map(({ dir }) => dir.id) })),
    },
    tips: [],
  });
  return moved;
}

function uncheckedWarning(commits: Stack["commits"]): string[] {
  const ids = commits.filter(({ checked }) => checked === "no").map(({ job }) => job.dir.id);
  return ids.length > 0 ? [`No check has passed on the commit of ${someOf(ids)}.`] : [];
}

async function commitAll(
  jobs: Some<Job>,
  patches: Incoming[],
  branch: Branch,
  options: AcceptOptions,
  deadline: AbortSignal,
): Promise<[Branch, Landed]> {
  const { store, root, name } = branch;
  const { id, folder, scratch } = await newLandingFolder(jobs[0]);
  let isKept = false;
  try {
    let stack: Stack | undefined;
    const [first, ...rest] = patches;
    if (first) {
      const site = await openSite([first, ...rest], join(scratch, "site"), store);
      const copy = new CleanCopy(site, join(scratch, "copy"), store, deadline);
      const earlier = jobsOnBranch(branch).map(({ job }) => job);
      const order = { branch, earlier, patches, copy, hooks: await readHooks(root), options };
      stack = await Stack.build(order).finally(() => copy.remove());
    }
    const { commits = [], skipped = [], warnings = [], verification } = stack ?? {};
    const [made, left] = [new Set(stack?.jobs()), new Set(skipped.map(({ job }) => job))];
    const landing = jobs.filter((job) => made.has(job) || (!left.has(job) && job.record.review !== "accepted"));
    for (const job of made) warnings.push(...(await patchFileWarnings(job)));
    deadline.throwIfAborted();
    const moved = landing.length > 0 ? await land(branch, id, landing, commits) : branch;
    isKept = landing.length > 0;
    if (commits.length === 0)
      warnings.push(`No commit was made: ${branch.tip ? name : "HEAD"} lacks nothing of the jobs that fit.`);
    warnings.push(...uncheckedWarning(commits), ...landing.flatMap(leftOut));
    const next = commits.length > 0 ? [`--undo ${jobFlags(landing)}`] : undefined;
    return [moved, { steps: [], commit: null, verification, skipped, warnings, next }];
  } finally {
    if (!isKept && !hasJournal(store, root)) await removeTree(folder);
  }
}

/** The inbox no longer shows these tasks, so this reply has to say how they get to the remote. Any `job` stands for all. */
async function waysToPublish(branch: Branch, job: Job, { next = [] }: Landed): Promise<Pick<Landed, "next" | "push">> {
  const remote = await pushRemoteOf(branch);
  if (remote === undefined) return {};
  return {
    push: `git push ${shellQuote(remote)} ${shellQuote(branch.name)}`,
    next: [acceptAgain([job], { branch: branch.name, pr: true }), ...next],
  };
}

/** Each landing says anew whether the whole branch is to be published. */
function forgetFailuresOn(branch: Branch): void {
  for (const { job } of jobsOnBranch(branch))
    if (landingFailureOf(job)?.branch === branch.name) forgetLandingFailure(job.dir);
}

/** Commits each job that the branch lacks, and with `--pr` goes on to publish it. Call it through `exclusively`. */
export async function acceptOnBranch(named: Some<Job>, given: AcceptOptions, deadline: AbortSignal): Promise<Landed> {
  const [first = named[0], ...rest] = lastRounds(named);
  const jobs: Some<Job> = [first, ...rest];
  requireSource(jobs, given);
  const options = { ...given, branch: given.branch ?? (await defaultBranchName(first)) };
  const before = await openBranch(first.dir.store, first.record.source.root, options.branch);
  const forced = acceptAgain(named, { ...options, force: true });
  const patches: Incoming[] = [];
  for (const job of jobs) patches.push(...(await patchOf(job, forced, options)));
  const publish = options.pr ? await (await import("./publish.ts")).preparePublishing(before) : null;

  const [branch, landed] = await commitAll(jobs, patches, before, options, deadline);
  // Whatever branch an earlier landing failed on, this one takes its place.
  for (const job of jobs)
    if (!landed.skipped?.some((skip) => skip.job.dir.id === job.dir.id)) forgetLandingFailure(job.dir);
  const { tip, name } = branch;
  if (tip === null) return landed;
  const commits = jobs.flatMap(({ dir }) => {
    const commit = readNotes(dir).branches.findLast((note) => note.branch === name)?.commit;
    return commit && branch.commits.includes(commit) ? [{ job_id: dir.id, commit }] : [];
  });
  const onBranch = { ...landed, branch: name, tip, commits };
  const [patch] = patches;
  const last = jobs.find(({ dir }) => dir.id === commits.at(-1)?.job_id);
  if (!publish) forgetFailuresOn(branch);
  if (!publish && last) return { ...onBranch, ...(await waysToPublish(branch, last, landed)) };
  if (!publish || !patch) return onBranch;
  const { warnings, ...published } = await publish({ ...branch, tip }, patch, options, deadline);
  const { failure } = published;
  forgetFailuresOn(branch);
  if (failure) {
    const step = failure.step === "pull_request" ? failure.step : "push";
    recordLandingFailure((last ?? patch.job).dir, { step, message: failure.message, branch: name, pr: true });
  }
  const next = failure && [acceptAgain(named, options)];
  return { ...onBranch, ...published, warnings: [...landed.warnings, ...warnings], next };
}
