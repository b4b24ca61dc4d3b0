// The detached process behind a job. `JOB_PATH` runs it; `JOB_PATH --settle` is its watchdog finding it lost.
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { Secrets } from "../schema/request.ts";
import { discardJobDir } from "../store/create.ts";
import { adoptLock } from "../store/job-lock.ts";
import { type JobDir, jobDirAt } from "../store/paths.ts";
import { supervise } from "./supervise.ts";

async function run(dir: JobDir): Promise<void> {
  const lock = adoptLock(dir);
  const secrets = Secrets.parse(JSON.parse((await text(process.stdin)) || "{}"));
  if (!existsSync(dir.record)) discardJobDir(dir);
  else if (lock.record().composite) await (await import("./many/supervise.ts")).superviseWhole(lock, secrets);
  else await supervise(lock, secrets);
  await (await import("./housekeeping/after-job.ts")).tidyAfterJob(dir.store);
}

const [path = "", mode] = process.argv.slice(2);
const dir = jobDirAt(path);
void (mode === "--settle" ? import("./settle.ts").then(({ settle }) => settle(dir)) : run(dir));
