// The detached process behind a job. `JOB_PATH` runs it; `JOB_PATH --settle` is its watchdog finding it lost.
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { Secrets } from "../schema/request.ts";
import { discardJobDir } from "../store/create.ts";
import { adoptLock } from "../store/job-lock.ts";
import { jobDirAt } from "../store/paths.ts";
import { tidyAfterJob } from "./housekeeping/after-job.ts";
import { settle } from "./settle.ts";
import { supervise } from "./supervise.ts";

const [path = "", mode] = process.argv.slice(2);
const dir = jobDirAt(path);

if (mode === "--settle") {
  await settle(dir);
} else {
  const lock = adoptLock(dir);
  const handed = await text(process.stdin);
  if (existsSync(dir.record)) await supervise(lock, Secrets.parse(JSON.parse(handed || "{}")));
  else discardJobDir(dir);
  await tidyAfterJob(dir.store);
}
