// Before a workspace is deleted, files that exist only there are copied to a job's folder or reported as deleted.

import { readFileSync, statSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import * as z from "zod/mini";
import { roundsOf } from "../request/thread/thread.ts";
import { FORMAT } from "../schema/job.ts";
import { someOf } from "../schema/text.ts";
import { WorkerRun } from "../schema/worker-run.ts";
import { decodeLeftOut, NotInPatch, type TreeId, type Workspace, worksInSource } from "../schema/workspace.ts";
import { isReader } from "../store/family.ts";
import { namesIn, tryReadJson, tryReadOutcome, writeJson } from "../store/files.ts";
import type { Job } from "../store/jobs.ts";
import { workFiles } from "../store/work-files.ts";
import { editTree, entriesBetween, NO_FILE_MODE, pathsOf } from "../workspace/git/trees.ts";
import { addedFiles } from "../workspace/given/own-repository.ts";
import { pendingRebase } from "../workspace/given/pending-rebase.ts";
import { toRaw, toText } from "../workspace/raw-path.ts";
import { readRecord, tryReadRecord } from "../workspace/snapshots/records.ts";
import { carryOver, peekSnapshot } from "../workspace/snapshots/snapshot.ts";
import { copyUnsaved, type Findings, findEdits, findUnsaved } from "../workspace/snapshots/unsaved.ts";
import { type History, isByProduct, type Period, type Unsaved } from "../workspace/snapshots/unsaved-judge.ts";
import { readNotes } from "./notes.ts";

const MOST_LISTED = 50;

/** For a reply: how many files are in no patch, and the first of them. */
const Listing = z.object({ job_id: z.string(), count: z.number(), files: z.array(NotInPatch) });
export type Listing = z.infer<typeof Listing>;
export type Saved = Listing & { path: string };

export function listingOf(id: string, entries: Unsaved[]): Listing {
  const workFirst = entries.toSorted((a, b) => Number(b.isWork) - Number(a.isWork));
  const files = workFirst.slice(0, MOST_LISTED).map(({ path, reason }) => ({ path: toText(path), reason }));
  return { job_id: id, count: entries.length, files };
}

export function namesOf({ count, files }: Listing): string {
  const names = files.slice(0, 5).map(({ path }) => path);
  return someOf(names) + (count > names.length ? ` and ${count - names.length} more` : "");
}

export function describeSaved(saved: Saved): string {
  return `No patch holds ${namesOf(saved)}, from the workspace of job ${saved.job_id}. A copy is kept in ${saved.path}.`;
}

export function describeDeleted(listing: Listing): string {
  return `No patch holds ${namesOf(listing)}, deleted along with the workspace of job ${listing.job_id}.`;
}

const REDIRECT = />[>|]?\s*(["']?)([^\s"'<>|;&()]+)\1/g;
const WRITER = /(?:^|[\s;&|(])(tee|touch|cp|mv|ln|sed\s+-i\S*)\s([^\n;&|<>]*)/g;
const MOST_SEARCHED_BYTES = 16 * 1024 * 1024;

/** The files that a command's text says it writes. What a program writes by itself is not among them. */
function targetsOf(command: string): string[] {
  const operands = Array.from(command.matchAll(WRITER), ([, program = "", rest = ""]) => {
    const words = rest.replace(/["']/g, "").trim().split(/\s+/);
    return program === "tee" || program === "touch" ? words : words.slice(-1);
  });
  return [...Array.from(command.matchAll(REDIRECT), ([, , path = ""]) => path), ...operands.flat()];
}

/** The patch's text without changes to ignore files, which name a file without using it. */
function searchedText(patch: string): string {
  const size = statSync(patch, { throwIfNoEntry: false })?.size;
  if (size === undefined || size > MOST_SEARCHED_BYTES) return "";
  const files = readFileSync(patch, "utf8").split(/^diff --git /m);
  return files.filter((file) => !/^.*\/\.\w+ignore"?\n/.test(file)).join("");
}

/** From the time of one file to that of the first of `ends` that exists. */
function periodOf(start: string, ...ends: string[]): Period[] {
  const timeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
  const [from, to] = [timeOf(start), ends.map(timeOf).find((time) => time !== undefined)];
  return from === undefined || to === undefined ? [] : [[from, to]];
}

/** Who wrote in a thread's workspace, and when, from what its jobs left in their folders. */
function historyOf(workspace: Workspace, rounds: Job[]): History {
  const dirs = rounds.filter(({ record }) => !record.composite).map(({ dir }) => dir);
  const runs = dirs.flatMap((dir) => tryReadJson(workFiles(dir).workerRun, WorkerRun) ?? []);
  const inside = (paths: string[]): string[] =>
    [...new Set(paths)]
      .map((path) => (isAbsolute(path) ? relative(workspace.root, path) : join(path)))
      .filter((path) => !path.startsWith("../"))
      .map(toRaw);
  const setUps = rounds.flatMap(({ dir }) => readNotes(dir).reverifications).filter(({ setup }) => setup !== null);
  const patch = rounds.at(-1)?.dir.patch;
  const restored = tryReadRecord(workspace, "restored");
  let patchText: string | undefined;
  return {
    jobs: [
      ...dirs.flatMap((dir) => periodOf(dir.request, dir.outcome)),
      // `open` and `reverify` copy from the source as a job does.
      ...(restored?.periods ?? []),
    ],
    workers: dirs.flatMap((dir) => periodOf(workFiles(dir).guardPolicy, workFiles(dir).workerRun, dir.outcome)),
    setUpAt: Math.max(0, ...setUps.map(({ at }) => Date.parse(at))),
    setUps: restored?.set_ups ?? [],
    reported: dirs
      .flatMap((dir) => tryReadOutcome(dir)?.not_in_patch ?? [])
      .map(decodeLeftOut)
      .map(({ path, change }) => ({ path: toRaw(path), isNew: change === "new" })),
    edited: inside(runs.flatMap(({ written }) => written)),
    targets: inside(runs.flatMap(({ commands }) => commands.flatMap(targetsOf))),
    patchMentions(text: string): boolean {
      patchText ??= patch === undefined ? "" : searchedText(patch);
      return patchText.includes(text);
    },
  };
}

/** `rounds` are those of the workspace's thread, oldest first. */
export async function unsavedIn(
  workspace: Workspace,
  rounds: Job[],
  workOnly = false,
): Promise<Findings & { history: History }> {
  const history = historyOf(workspace, rounds);
  const found = await findUnsaved(workspace, history, workOnly);
  // A rebase has put them in the latest snapshot, and still no patch has them.
  const rebased = (pendingRebase(workspace)?.edited ?? [])
    .filter((path) => !found.entries.some((entry) => entry.path === path))
    .map((path) => ({ path, reason: "changed by hand", byHand: true, isWork: true }));
  return { ...found, entries: [...found.entries, ...rebased], history };
}

/** Copies what was found to a new folder in `parent`. Null where that is nothing. */
export async function save(workspace: Workspace, found: Findings, id: string, parent: string): Promise<Saved | null> {
  if (found.entries.length === 0) return null;
  const path = join(parent, `unsaved-${copiesIn(parent).length + 1}`);
  await copyUnsaved(workspace, found, path);
  const listing = listingOf(id, found.entries);
  writeJson(join(path, "list.json"), { format: FORMAT, ...listing });
  return { ...listing, path };
}

/** All that was ever copied to the folders of these jobs. */
export function savedWith(jobs: Job[]): Saved[] {
  return [...new Set(jobs.map(({ dir }) => dir.path))].flatMap(copiesIn).flatMap((path) => {
    const listing = tryReadJson(join(path, "list.json"), Listing);
    return listing ? [{ ...listing, path }] : [];
  });
}

function copiesIn(parent: string): string[] {
  return namesIn(parent).flatMap((name) => (/^unsaved-\d+$/.test(name) ? join(parent, name) : []));
}

/**
 * What the user changed in the workspace since its last snapshot, as two trees. Call it before `job` revives the
 * workspace: what that would delete, or put in a patch that never lands, is copied to the job's folder.
 */
export async function editsByHand(job: Job, workspace: Workspace) {
  if (worksInSource(workspace)) return null;
  const { id, path: folder } = job.dir;
  const rounds = roundsOf(job);
  const { entries, edits } = await findEdits(workspace, historyOf(workspace, rounds));
  const byHand = entries.filter((entry) => entry.byHand);
  // A workspace that has moved with its store is made anew.
  if (readRecord(workspace, "settings").root !== workspace.root)
    await save(workspace, await unsavedIn(workspace, rounds), id, folder);
  else if (isReader(job)) await save(workspace, { entries: byHand, edits }, id, folder);
  if (!edits || byHand.length === 0) return null;
  const [from] = edits;
  const paths = new Set(byHand.map(({ path }) => path));
  const edited = (await entriesBetween(workspace, ...edits)).filter(({ path }) => paths.has(path));
  return { from, to: await editTree(workspace, from, edited), paths: [...paths].map(toText) };
}

/**
 * `onto`, with what the user changed in the workspace. A new file such as a log is left out, unless they gave it to
 * `git add`.
 */
export async function withEditsByHand(job: Job, workspace: Workspace, onto: TreeId) {
  const edits = await editsByHand(job, workspace);
  const edited = edits ? await carryOver(workspace, { ...edits, onto }) : onto;
  const now = await peekSnapshot(workspace);
  const missing = (await entriesBetween(workspace, now, edited)).filter(({ mode }) => mode === NO_FILE_MODE);
  const byProducts = new Set(pathsOf(missing).filter(isByProduct));
  if (byProducts.size === 0) return { tree: edited, leftOut: [] };
  const added = await addedFiles(workspace);
  const wanted = (await entriesBetween(workspace, edited, now)).filter(
    ({ path }) => byProducts.has(path) && added.has(path),
  );
  return {
    tree: await editTree(workspace, edited, wanted),
    leftOut: [...byProducts].filter((path) => !added.has(path)).map(toText),
  };
}
