// What a large source adds to a job, against what git and cp take for the same files.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { root } from "../setup.mjs";
import { untilTidied } from "./disk.mjs";
import { DONE, inTurns, standInJob, writeFiles } from "./lab.mjs";

const USUAL_COUNT = 10_000;
const EDIT = standInJob([{ bash: "echo edited >> d0/e0/f1.js" }, DONE]);

/** What a job must do with each file, by git, cp and find alone: see the source, make the files, and see both again. */
const look = (folder) => `find ${folder} -name .git -prune -o -size +1000 -print`;
const LOOK_AT_BOTH = `{ ${look(".")} & ${look('"$0"')}; wait $!; }`;
const LEAST = {
  clean: `git status && git -c checkout.workers=0 worktree add --detach "$0" && ${LOOK_AT_BOTH}`,
  // A copy is compared with its source before the worker starts, too.
  dirty: `git status && mkdir "$0" && cp -R -- * "$0" && ${LOOK_AT_BOTH} && ${LOOK_AT_BOTH}`,
};

/** Each measure starts with nothing waiting to be written, or it would pay for the one before. */
function timers(lab) {
  let made = 0;
  const flushed = async (measure) => {
    await lab.run(["sync"]);
    return (await measure()).ms;
  };
  return {
    job: (cwd) => () => flushed(() => lab.cli(EDIT, { cwd })),
    floor: (cwd, argv) => () =>
      flushed(() => lab.run([...argv, join(lab.dir, `floor-${process.hrtime.bigint()}-${made++}`)], { cwd })),
  };
}

/** The most memory that a job's supervisor ever had, in MB. It says so itself as it exits, so no peak is missed. */
async function peakMemory(lab, cwd) {
  const hook = join(lab.dir, "peak.cjs");
  const report = `require("fs").writeFileSync(__filename + process.pid, String(process.resourceUsage().maxRSS))`;
  writeFileSync(hook, `process.on("exit", () => ${report});`);
  const cli = [process.execPath, join(root, "dist/cli.js"), ...EDIT];
  const { stdout } = await lab.run(["env", `NODE_OPTIONS=--require "${hook}"`, ...cli], { cwd });
  const { pid } = JSON.parse(readFileSync(join(JSON.parse(stdout).job_path, "job.json"), "utf8"));
  const peak = () => (existsSync(hook + pid) ? Number(readFileSync(hook + pid, "utf8")) : 0);
  for (let tries = 0; tries < 200 && !peak(); tries++) await sleep(50);
  if (!peak()) throw new Error(`The supervisor ${pid} did not report its memory.`);
  return peak() / 1024;
}

export async function manyFiles(lab, rounds, count = USUAL_COUNT) {
  const { job, floor } = timers(lab);
  const [tiny, clean, dirty] = [
    lab.repo(`tiny-${count}`, 10),
    lab.repo(`clean-${count}`, count),
    lab.repo(`dirty-${count}`, count),
  ];
  appendFileSync(join(dirty, "d0/e0/f0.js"), "// Not committed.\n");
  writeFileSync(join(dirty, "untracked.txt"), "Not added.\n");
  const ms = await inTurns(rounds, {
    floor: floor(clean, ["git", "worktree", "add", "--detach"]),
    tiny: job(tiny),
    clean: job(clean),
    dirty: job(dirty),
    leastTiny: floor(tiny, ["sh", "-c", LEAST.clean]),
    leastClean: floor(clean, ["sh", "-c", LEAST.clean]),
    leastDirty: floor(dirty, ["sh", "-c", LEAST.dirty]),
  });
  const row = { floor: "`git worktree add` there", base: ms.floor };
  const rows = [
    { ...row, name: `what ${count.toLocaleString("en")} files add to a job`, value: ms.clean - ms.tiny, limit: 1.25 },
    { ...row, name: "↳ its steps by git and `find` alone", value: ms.leastClean - ms.leastTiny },
    { ...row, name: "the same with a dirty source", value: ms.dirty - ms.tiny, limit: 2 },
    { ...row, name: "↳ its steps by git, `cp` and `find` alone", value: ms.leastDirty - ms.leastTiny },
  ];
  if (count === USUAL_COUNT) return rows;
  const memory = {
    name: `the supervisor's peak memory on ${count.toLocaleString("en")} files`,
    floor: "the same on 10,000",
    value: await peakMemory(lab, clean),
    base: await peakMemory(lab, lab.repo(`tenth-${count}`, USUAL_COUNT)),
    limit: count / USUAL_COUNT,
    unit: "MB",
  };
  return [...rows, memory];
}

export async function dependencies(lab, rounds) {
  const { job, floor } = timers(lab);
  const [without, installed] = [lab.repo("without", 10), lab.repo("installed", 10)];
  writeFiles(join(installed, "node_modules"), 30_000);
  const ms = await inTurns(rounds, {
    floor: floor(installed, ["cp", "-a", "node_modules"]),
    without: job(without),
    // The supervisor goes on to drop an older job's copy, which the next measure must not pay for.
    async installed() {
      await lab.run(["sync"]);
      const { ms, json } = await lab.cli(EDIT, { cwd: installed });
      await untilTidied(lab, json);
      return ms;
    },
  });
  return [
    {
      name: "what 30,000 files of `node_modules` add",
      floor: "`cp -a` of that folder",
      value: ms.installed - ms.without,
      base: ms.floor,
      limit: 1,
    },
  ];
}
