import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { customRandom } from "nanoid";
import { DelegateError, messageOf, refuse } from "../schema/errors.ts";
import { ignoring, namesIn } from "./files.ts";
import { markIntact } from "./indexes/intact.ts";
import { dropClaims } from "./locks/claims.ts";
import { makeFifos } from "./locks/fifo.ts";
import { JobLock } from "./locks/job-lock.ts";
import { ID_ALPHABET, ID_LENGTH, type JobDir, jobDir, jobsRoot, ledgerPath } from "./paths.ts";

export function newJobId(): string {
  return customRandom(ID_ALPHABET, ID_LENGTH, randomBytes)();
}

const HINT = "Name a folder of your own with --artifacts-root.";

/**
 * A new job's directory, which nobody else sees until its lock publishes it. To leave a job `unclaimed`, publish it
 * and release the lock.
 */
export function createJobDir(store: string, id = newJobId()): { dir: JobDir; lock: JobLock } {
  const dir = jobDir(store, id);
  try {
    openStore(store);
    mkdirSync(dirname(dir.path), { recursive: true, mode: 0o700 });
    mkdirSync(dir.path, { mode: 0o700 });
  } catch (error) {
    if (error instanceof DelegateError) throw error;
    refuse(`Cannot write to the job store ${store}: ${messageOf(error)}.`, HINT);
  }
  try {
    makeFifos(dir.lock, dir.control);
    for (const log of [dir.events, dir.stdout, dir.stderr]) writeFileSync(log, "", { mode: 0o600 });
    return { dir, lock: new JobLock(dir) };
  } catch (error) {
    discardJobDir(dir);
    return refuse(`Cannot make a job's files and named pipes in ${store}: ${messageOf(error).trim()}.`, HINT);
  }
}

/** Removes a job that was never published. */
export function discardJobDir(dir: JobDir): void {
  dropClaims(dir);
  rmSync(dir.path, { recursive: true, force: true });
}

export function openStore(store: string): void {
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const { uid } = statSync(store);
  if (uid !== process.geteuid?.()) refuse(`The job store ${store} belongs to another user (uid ${uid}).`, HINT);
  if (existsSync(jobsRoot(store))) return;
  // A folder that already holds the user's own files keeps its mode and stays visible to git.
  if (namesIn(store).every((name) => name === "tmp" || name === "locks" || name === "cache")) {
    chmodSync(store, 0o700);
    ignoring(["EEXIST"], () => writeFileSync(join(store, ".gitignore"), "*\n", { flag: "wx", mode: 0o600 }));
  }
  writeFileSync(ledgerPath(store), "", { flag: "a", mode: 0o600 });
  markIntact(store);
  mkdirSync(jobsRoot(store), { recursive: true, mode: 0o700 });
}
