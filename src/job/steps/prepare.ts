import type { Cleanup } from "../../schema/cleanup.ts";
import { DelegateError } from "../../schema/errors.ts";
import type { Trees } from "../../schema/job.ts";
import type { Request } from "../../schema/request.ts";
import { clipStart } from "../../schema/text.ts";
import type { TreeId, Workspace } from "../../schema/workspace.ts";
import { readRecord } from "../../store/files.ts";
import type { JobLock } from "../../store/job-lock.ts";
import { jobDirAt, threadDir } from "../../store/paths.ts";
import { reviveWorkspace } from "../../workspace/drop.ts";
import { prepareWorkspace } from "../../workspace/prepare.ts";
import { peekSnapshot } from "../../workspace/snapshot.ts";
import { type Place, runInWorkspace } from "../commands.ts";
import { threadBase } from "../thread.ts";
import { workFiles } from "../work-files.ts";

const SETUP_TIMEOUT_SECONDS = 3600;

/** The files that a fork starts on, and the base that its patch keeps. */
function forkPoint({ lineage }: Request): { workspace: Workspace; tree: TreeId; base: TreeId } | undefined {
  if (lineage?.action !== "fork") return undefined;
  const parent = jobDirAt(lineage.parent_job_path);
  const { workspace, trees, thread_id: threadId } = readRecord(parent);
  if (!workspace || workspace.mode === "shared" || !trees?.end) return undefined;
  return { workspace, tree: trees.end, base: threadBase(parent.store, threadId, trees) };
}

async function revive(request: Request, workspace: Workspace, trees: Trees, signal: AbortSignal): Promise<Trees> {
  const parent = request.lineage && readRecord(jobDirAt(request.lineage.parent_job_path));
  // No patch could be taken of the parent's work, so it is only in the files: they must not be put back.
  const isUncaptured = parent?.trees?.start && !parent.trees.end;
  const origin = isUncaptured ? await peekSnapshot(workspace) : trees.origin;
  await reviveWorkspace(workspace, origin, signal);
  return { ...trees, origin };
}

/** Makes the job's workspace, or brings back its thread's. `isFresh` says that the files are exactly `origin`. */
export async function prepare(
  lock: JobLock,
  request: Request,
  signal: AbortSignal,
): Promise<{ workspace: Workspace; trees: Trees; isFresh: boolean }> {
  const record = lock.record();
  if (record.workspace && record.trees) {
    return {
      workspace: record.workspace,
      trees: await revive(request, record.workspace, record.trees, signal),
      isFresh: false,
    };
  }
  const policy = request.execution_policy;
  const startFrom = forkPoint(request);
  const { workspace, tree } = await prepareWorkspace({
    source: request.source,
    mode: policy.workspace_mode,
    stateDir: threadDir(lock.dir.store, record.thread_id),
    storeRoot: lock.dir.store,
    excludeGlobs: policy.exclude_globs,
    signal,
    startFrom,
  });
  return { workspace, trees: { base: startFrom?.base ?? tree, origin: tree, start: null, end: null }, isFresh: true };
}

/** Runs `--setup`. Its cleanup joins `cleanups` whether or not it passes. */
export async function setUp(place: Place, command: string, cleanups: Cleanup[], logName = "setup"): Promise<void> {
  const logPath = workFiles(place.dir).logOf(logName);
  const ran = await runInWorkspace(place, command, logPath, { timeoutSeconds: SETUP_TIMEOUT_SECONDS });
  cleanups.push(ran.cleanup);
  place.signal.throwIfAborted();
  if (ran.exitCode === 0) return;
  const how = ran.timedOut ? `ran for over ${SETUP_TIMEOUT_SECONDS} seconds` : `failed with exit code ${ran.exitCode}`;
  throw new DelegateError(
    "workspace_error",
    `--setup ${how}; its log is ${logPath}. ${clipStart(ran.tail.trim(), 400)}`,
  );
}
