import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  linkSync,
  mkdtempSync,
  rmSync,
  statfsSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { queueRoot } from "../../schedule/queue/tickets.ts";
import { messageOf } from "../../schema/errors.ts";
import { looksIntact } from "../../store/indexes/intact.ts";
import { ensureIndexed } from "../../store/ledger/rebuild.ts";
import { makeFifos } from "../../store/locks/fifo.ts";
import { indexRoot, jobsRoot, ledgerPath, threadDir } from "../../store/paths.ts";
import { type Check, type Finding, fine, problem, RUN_FIX, warning } from "./finding.ts";

const MIB = 1024 * 1024;
const LOW_SPACE_MIB = 512;
const OTHERS = 0o077;
const ELSEWHERE =
  "Name a folder of your own, on a local disk, with --artifacts-root or CLAUDE_DELEGATE_ARTIFACTS_ROOT.";

function nearestThere(path: string): string {
  return existsSync(path) ? path : nearestThere(dirname(path));
}

/** Does what a job's lock needs, in a folder that is then removed. */
function tryLocks(store: string): void {
  const folder = mkdtempSync(join(store, "doctor-"));
  try {
    makeFifos(join(folder, "pipe"));
    linkSync(join(folder, "pipe"), join(folder, "link"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function whyUnusable(store: string): string | null {
  try {
    const there = nearestThere(store);
    const stats = statSync(there);
    if (!stats.isDirectory()) return `${there} is a file`;
    if (there !== store) accessSync(there, constants.W_OK | constants.X_OK);
    else if (stats.uid !== process.geteuid?.()) return `it belongs to another user (uid ${stats.uid})`;
    else tryLocks(store);
    return null;
  } catch (error) {
    return messageOf(error).trim();
  }
}

/** A store may share its folder with the user's files, so only our own entries have to be private. */
function exposure(store: string): Finding[] {
  const modeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
  if ((modeOf(store) & OTHERS) === 0) return [];
  const parts = [
    jobsRoot(store),
    threadDir(store, ""),
    indexRoot(store),
    ledgerPath(store),
    queueRoot(store),
    join(store, "homes"),
  ];
  const open = parts.filter((path) => modeOf(path) & OTHERS);
  const isWritable = (modeOf(store) & 0o002) !== 0 && (modeOf(store) & 0o1000) === 0;
  if (isWritable) open.unshift(store);
  if (open.length === 0) return [];
  const fix = (): void => {
    for (const path of open) chmodSync(path, modeOf(path) & 0o700);
  };
  return [problem("store:privacy", `Other users can reach ${open.join(", ")}.`, RUN_FIX, fix)];
}

function space(store: string): Finding[] {
  const { bavail, bsize } = statfsSync(nearestThere(store));
  const free = Math.floor((bavail * bsize) / MIB);
  if (free >= LOW_SPACE_MIB) return [];
  const remedy = "Free some space, for one with --prune-terminal-older-than-hours 168.";
  return [warning("store:space", `The store's disk has ${free} MiB free.`, remedy)];
}

function index(store: string): Finding[] {
  if (!existsSync(jobsRoot(store)) || looksIntact(store)) return [];
  const message = "The ledger or an index is missing, so a lost job may be overlooked here.";
  return [warning("store:index", message, RUN_FIX, () => ensureIndexed(store))];
}

/**
 * @finding store Whether it is yours, and can have named pipes and hard links.
 * @finding store:space Whether 512 MiB are free.
 * @finding store:privacy Whether other users can reach its files. `--fix` takes their rights away.
 * @finding store:index A missing ledger or index. `--fix` rebuilds them.
 */
export const checkStore: Check = async ({ store }) => {
  const why = whyUnusable(store);
  if (why) return [problem("store", `The store ${store} cannot be used: ${why}.`, ELSEWHERE)];
  const usable = fine("store", existsSync(store) ? `${store} can be used.` : `${store} will be made by the first job.`);
  return [usable, ...exposure(store), ...space(store), ...index(store)];
};
