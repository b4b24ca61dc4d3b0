// What killed processes leave behind. A store may share its folder with the user's files, so only our own names go.
import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { type Saved, save } from "../../landing/unsaved.ts";
import { messageOf } from "../../schema/errors.ts";
import type { Workspace } from "../../schema/workspace.ts";
import { namesIn } from "../../store/files.ts";
import { lookUp } from "../../store/indexes/lookup.ts";
import { dropClaims } from "../../store/locks/claims.ts";
import { isFifoHeld } from "../../store/locks/fifo.ts";
import { isHeld } from "../../store/locks/holder.ts";
import { cacheDir, ID_PATTERN, indexRoot, jobDir, jobsRoot, scratchRoot, threadDir } from "../../store/paths.ts";
import { removeTree, statOf } from "../../workspace/disk.ts";
import { outerDirsOf } from "../../workspace/make/location.ts";
import { readRecord, recordPath } from "../../workspace/snapshots/records.ts";
import { findUnsaved } from "../../workspace/snapshots/unsaved.ts";
import type { Period } from "../../workspace/snapshots/unsaved-judge.ts";
import { HOUR_MS } from "./in-use.ts";
import { removeThreadDir } from "./prune.ts";
import { type Report, sizeOf, sizeOfThread } from "./report.ts";

/** Anything younger may belong to a process that has not taken its lock yet. */
const GRACE_MS = HOUR_MS;
const CACHE_MS = 30 * 24 * GRACE_MS;
const UNIQUE_NAME = /^\d+-[0-9a-z]+$/;
const TEMPORARY_NAME = /\.(\d+-[0-9a-z]+|[0-9a-f-]{36})\.tmp$|^index-[0-9a-f-]{36}(\.lock)?$/;
const HASH_NAME = /^[0-9a-f]{24,}(\.json)?$/;

interface Leftover {
  path: string;
  measure?(path: string): number;
  remove?(): Promise<void>;
}

function isOlder(path: string, ms: number): boolean {
  return Date.now() - (statOf(path, "")?.mtimeMs ?? Date.now()) > ms;
}

function* oldIn(folder: string, pattern: RegExp, ms = GRACE_MS): Generator<Leftover> {
  for (const name of namesIn(folder)) {
    if (pattern.test(name) && isOlder(join(folder, name), ms)) yield { path: join(folder, name) };
  }
}

function* ofJobs(store: string): Generator<Leftover> {
  for (const shard of namesIn(jobsRoot(store)).filter((name) => name.length === 2)) {
    for (const id of namesIn(join(jobsRoot(store), shard)).filter((name) => ID_PATTERN.test(name))) {
      const dir = jobDir(store, id);
      // Check the lock first: a submitter writes job.json before it releases the lock.
      if (isHeld(dir)) continue;
      // A job that ran and has lost its job.json still holds somebody's work.
      if (existsSync(dir.record) || existsSync(dir.patch)) yield* oldIn(dir.path, TEMPORARY_NAME);
      else if (isOlder(dir.path, GRACE_MS)) {
        const remove = (): Promise<void> => {
          dropClaims(dir);
          return removeTree(dir.path);
        };
        yield { path: dir.path, remove };
      }
    }
  }
}

// An orphan is a thread whose jobs were deleted by hand. Its workspace may hold the only copy of some work.
async function saveOrphan(store: string, threadId: string): Promise<Saved | null> {
  const place = { state_dir: threadDir(store, threadId) };
  if (!(["settings", "latest", "start"] as const).every((name) => existsSync(recordPath(place, name)))) return null;
  const settings = readRecord(place, "settings");
  // A shared workspace is the user's own folder, and stays.
  if (!settings.outer && !settings.root.includes(`/${threadId}/work/`)) return null;
  // The store may have moved.
  const here = (path: string): string =>
    path.replace(new RegExp(`^.*/${threadId}(?=/work(/|$))`, "s"), () => place.state_dir);
  const root = here(settings.root);
  // Only the jobs knew the source.
  const source = { root: join(place.state_dir, "no-source"), cwd: root, git_common_dir: null };
  const workspace: Workspace = {
    ...place,
    mode: "copy",
    root,
    outer_dir: settings.outer && here(settings.outer.dir),
    cwd: root,
    source,
    source_was_dirty: false,
    git_head: null,
  };
  const workers: Period[] = [[statSync(recordPath(place, "start")).mtimeMs, Number.POSITIVE_INFINITY]];
  const history = {
    jobs: [],
    workers,
    setUpAt: 0,
    setUps: [],
    reported: [],
    edited: [],
    targets: [],
    patchMentions: () => false,
  };
  return save(workspace, await findUnsaved(workspace, history), threadId, join(store, "unsaved", threadId));
}

/** Deletes the thread's folder, having copied what only its workspace holds to `<store>/unsaved/<thread id>`. */
export async function removeOrphan(store: string, threadId: string): Promise<Saved | null> {
  const saved = await saveOrphan(store, threadId);
  await removeThreadDir(store, threadId);
  return saved;
}

function* ofThreads(store: string, { saved }: Report): Generator<Leftover> {
  for (const id of namesIn(threadDir(store, "")).filter((name) => ID_PATTERN.test(name))) {
    const folder = threadDir(store, id);
    const snapshots = join(folder, "snapshots");
    // A job is published before its folder is made, and only a job of the thread can be followed by another.
    if ([id, ...lookUp(store, { threadId: id })].some((job) => existsSync(jobDir(store, job).path))) {
      yield* oldIn(folder, TEMPORARY_NAME);
      yield* oldIn(snapshots, TEMPORARY_NAME, 24 * GRACE_MS);
    } else if (existsSync(snapshots) || namesIn(folder).every((name) => name === "work" || name.includes(".json"))) {
      const remove = async (): Promise<void> => {
        const copy = await removeOrphan(store, id);
        if (copy) saved.push(copy);
      };
      yield { path: folder, measure: sizeOfThread, remove };
    }
  }
}

function* leftovers(store: string, report: Report): Generator<Leftover> {
  yield* ofJobs(store);
  yield* ofThreads(store, report);
  yield* oldIn(indexRoot(store), TEMPORARY_NAME);
  for (const scratch of oldIn(scratchRoot(store), UNIQUE_NAME)) {
    // A process may wait for a mutex indefinitely. While it does, it holds a FIFO named after its folder.
    if (!isFifoHeld(join(scratch.path, basename(scratch.path)))) yield scratch;
  }
  for (const name of namesIn(cacheDir(store, ""))) yield* oldIn(cacheDir(store, name), HASH_NAME, CACHE_MS);
}

/**
 * Workspaces outside the store whose snapshots are gone. Nothing tells what in them is work, and they may belong to a
 * store that has moved from this path, so they are only named.
 */
function strayWorkspaces(store: string): string[] {
  return [...outerDirsOf(store, threadDir(store, ""))]
    .filter(([id, folder]) => !existsSync(threadDir(store, id)) && isOlder(folder, 24 * GRACE_MS))
    .map(([, folder]) => folder);
}

export async function sweepLeftovers(store: string, dryRun: boolean, report: Report): Promise<void> {
  const { warnings } = report;
  try {
    for (const { path, measure = sizeOf, remove = (): Promise<void> => removeTree(path) } of leftovers(store, report)) {
      try {
        const size = measure(path);
        if (!dryRun) await remove();
        report.freed_bytes += size;
      } catch (error) {
        warnings.push(`${path} could not be removed: ${messageOf(error)}`);
      }
    }
    for (const folder of strayWorkspaces(store))
      warnings.push(`${folder} is a workspace that this store no longer knows. Delete it if you need nothing in it.`);
  } catch (error) {
    warnings.push(`The search for leftovers stopped: ${messageOf(error)}`);
  }
}
