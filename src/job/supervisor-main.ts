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
  const secrets = Secrets.parse(JSON.parse(handed || "{}"));
  if (!existsSync(dir.record)) discardJobDir(dir);
  else if (lock.record().composite) await (await import("./many/supervise.ts")).superviseWhole(lock, secrets);
  else await supervise(lock, secrets);
  await tidyAfterJob(dir.store);
}
