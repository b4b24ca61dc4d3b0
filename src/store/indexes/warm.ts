// The threads whose workspaces may still hold copies of dependencies: one file for each, with the time at which a call
// last used the workspace between jobs. Those whose copies had to stay lie apart, so that few are read after each job.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { JobRecord } from "../../schema/job.ts";
import { isIsolated } from "../../schema/workspace.ts";
import { ignoring, namesIn, removeFile, writeMark } from "../files.ts";
import { ID_PATTERN, indexDir } from "../paths.ts";

/** @limit The newest tasks of a repository, which keep their copies of dependencies. */
export const READY_THREADS = 3;

const warmDir = (store: string): string => indexDir(store, "warm");
const keptDir = (store: string): string => join(warmDir(store), "kept");
const threadsIn = (folder: string): string[] => namesIn(folder).filter((name) => ID_PATTERN.test(name));

export function noteIfWarm(store: string, { phase, workspace, thread_id: threadId }: JobRecord): void {
  if (phase !== "ended" || !isIsolated(workspace) || !existsSync(workspace.root)) return;
  writeMark(join(warmDir(store), threadId), "", "a");
}

/** Makes the thread the newest one. */
export function noteUsed(store: string, { workspace, thread_id: threadId }: JobRecord): void {
  // On a full disk, the call that uses the workspace still goes ahead.
  if (isIsolated(workspace))
    ignoring(["ENOSPC", "EDQUOT"], () => writeMark(join(warmDir(store), threadId), String(Date.now())));
}

/** 0 if no call has used the workspace. */
export function usedAt(store: string, threadId: string): number {
  const timeIn = (folder: string): number =>
    Number(ignoring(["ENOENT", "ENOTDIR", "EISDIR"], () => readFileSync(join(folder, threadId), "utf8"))) || 0;
  return Math.max(timeIn(warmDir(store)), timeIn(keptDir(store)));
}

export function warmThreads(store: string): string[] {
  return threadsIn(warmDir(store));
}

export function keptThreads(store: string): string[] {
  return threadsIn(keptDir(store));
}

export function noteKept(store: string, threadId: string): void {
  writeMark(join(keptDir(store), threadId), String(usedAt(store, threadId)));
  removeFile(join(warmDir(store), threadId));
}

export function forgetWarm(store: string, threadId: string): void {
  for (const folder of [warmDir(store), keptDir(store)]) removeFile(join(folder, threadId));
}
