// What unreviewed jobs leave on the disk, against one copy of the project's dependencies.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DONE, standInJob, writeFiles } from "./lab.mjs";

const JOBS = 25;
const AT_ONCE = 5;

/** Until the job's supervisor has also done what it does after the job. */
export async function untilTidied(lab, { job_path: path }) {
  const { pid } = JSON.parse(readFileSync(join(path, "job.json"), "utf8"));
  const isRunning = () =>
    lab.run(["ps", "-o", "stat=", "-p", String(pid)]).then(
      ({ stdout }) => /^\s*[^Z\s]/.test(stdout),
      () => false,
    );
  while (await isRunning()) await sleep(50);
}

/** In real blocks. */
async function megabytes(lab, folder) {
  return Number.parseInt((await lab.run(["du", "-sk", folder])).stdout, 10) / 1024;
}

export async function disk(lab) {
  const cwd = lab.repo("unreviewed", 10);
  writeFiles(join(cwd, "node_modules"), 4000);
  // The store and the workspaces both lie in this folder, and nothing else does.
  const home = join(lab.dir, "unreviewed-home");
  await lab.run(["mkdir", home]);
  const edit = standInJob([{ bash: "echo edited >> d0/e0/f1.js" }, DONE]);
  const run = async () => (await lab.cli(edit, { cwd, more: { HOME: home } })).json;
  const gitBefore = await megabytes(lab, join(cwd, ".git"));
  const jobs = [];
  while (jobs.length < JOBS - AT_ONCE) jobs.push(await run());
  jobs.push(...(await Promise.all(Array.from({ length: AT_ONCE }, run))));
  for (const job of jobs) {
    if (job.review !== "pending" || !job.execution_workspace.path.startsWith(home))
      throw new Error(`Job ${job.job_id} left no workspace to measure.`);
    await untilTidied(lab, job);
  }
  return [
    {
      name: `disk after ${JOBS} unreviewed jobs`,
      floor: "one copy of the project's dependencies",
      value: (await megabytes(lab, home)) + (await megabytes(lab, join(cwd, ".git"))) - gitBefore,
      base: await megabytes(lab, join(cwd, "node_modules")),
      limit: 4,
      unit: "MB",
    },
  ];
}
