// The detached process behind a job. `JOB_PATH` runs it. A watchdog adds `--settle` when it finds the job lost, or
// `--end-checks` when a call that was running the job's checks again has died.
import { existsSync, writeSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../process/attempt.ts";
import { redactor, secretsIn } from "../process/redact.ts";
import { supervise } from "../run/supervise.ts";
import { Secrets } from "../schema/request.ts";
import { discardJobDir } from "../store/create.ts";
import { adoptLock, type JobLock } from "../store/locks/job-lock.ts";
import { type JobDir, jobDirAt } from "../store/paths.ts";

/** Whoever has just woken gets the processor before the tidying does. */
const WAITERS_FIRST_MS = 30;

let secrets: Secrets = {};

/** Stderr is the job's supervisor.log. Node's own report would not be redacted. */
function crash(error: unknown): never {
  const redact = redactor([...secretsIn(process.env), ...Object.values(secrets)]);
  try {
    writeSync(2, `${redact((error instanceof Error && error.stack) || `Error: ${String(error)}`)}\n`);
  } finally {
    process.exit(1);
  }
}

async function readSecrets(): Promise<Secrets> {
  const handed = await text(process.stdin);
  // The parser's message would quote them.
  const secrets = attempt(() => Secrets.parse(JSON.parse(handed || "{}")));
  if (!secrets) throw new Error("The submitter died while it handed over the job's secrets.");
  return secrets;
}

/** A job that was started with a slot in hand is `preparing` already. */
async function waitForSlot(lock: JobLock, asked: number | null, signal: AbortSignal): Promise<void> {
  if (lock.record().after) await (await import("../schedule/dependencies.ts")).requireDependencies(lock, signal);
  const limit = lock.record().max_parallel ?? asked;
  if (limit === null || lock.record().phase === "preparing") return;
  lock.update({ phase: "waiting", pid: process.pid });
  await (await import("../schedule/scheduler.ts")).scheduler.takeSlot(lock.dir, limit, signal);
}

async function run(dir: JobDir): Promise<void> {
  const lock = adoptLock(dir);
  secrets = await readSecrets();
  if (!existsSync(dir.record)) discardJobDir(dir);
  else if (lock.record().composite) await (await import("../compose/supervise.ts")).superviseParent(lock, secrets);
  else await supervise(lock, secrets, waitForSlot);
  await sleep(WAITERS_FIRST_MS);
  await (await import("./housekeeping/after-job.ts")).tidyAfterJob(dir.store);
}

process.on("uncaughtException", crash);
const [path = "", mode] = process.argv.slice(2);
const dir = jobDirAt(path);
if (mode === "--settle") void import("../schedule/recover.ts").then(({ recoverJob }) => recoverJob(dir));
else if (mode === "--end-checks")
  void import("../review/recheck.ts").then(({ endOrphanedChecks }) => endOrphanedChecks(dir));
else void run(dir);
