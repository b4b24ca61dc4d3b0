// A thread is a job and its resumes: one workspace, one session, and one patch that grows.
import { join } from "node:path";
import * as z from "zod/mini";
import { FORMAT, type JobRecord, type Trees } from "../schema/job.ts";
import { TreeId } from "../schema/workspace.ts";
import { tryReadJson } from "../store/files.ts";
import { withMutex } from "../store/mutex.ts";
import { type JobDir, threadDir } from "../store/paths.ts";
import { latestJobOf } from "../store/sessions.ts";

const ThreadFile = z.object({ format: z.literal(FORMAT), base: TreeId });

function threadFile(store: string, threadId: string): string {
  return join(threadDir(store, threadId), "thread.json");
}

/** Where the thread's next patch starts: at what was landed last, else at the source as the thread found it. */
export function threadBase(store: string, threadId: string, trees: Trees): TreeId {
  return tryReadJson(threadFile(store, threadId), ThreadFile)?.base ?? trees.base;
}

export function latestOfThread(dir: JobDir, record: JobRecord): JobDir {
  return latestJobOf(dir.store, { threadId: record.thread_id }) ?? dir;
}

/** Whoever adds a job to a thread, or uses its workspace between jobs, does so in here. */
export function withThread<T>(store: string, threadId: string, action: () => Promise<T>): Promise<T> {
  return withMutex(store, `thread:${threadId}`, action);
}
