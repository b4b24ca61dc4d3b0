// What a large source adds to a job, against what git and cp take for the same files.
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DONE, inTurns, standInJob, writeFiles } from "./lab.mjs";

const EDIT = standInJob([{ bash: "echo edited >> d0/e0/f1.js" }, DONE]);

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

export async function manyFiles(lab, rounds, count = 10_000) {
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
  });
  const row = { floor: "`git worktree add` there", base: ms.floor };
  return [
    { ...row, name: `what ${count.toLocaleString("en")} files add to a job`, value: ms.clean - ms.tiny, limit: 1.25 },
    { ...row, name: "the same with a dirty source", value: ms.dirty - ms.tiny, limit: 2 },
  ];
}

export async function dependencies(lab, rounds) {
  const { job, floor } = timers(lab);
  const [without, installed] = [lab.repo("without", 10), lab.repo("installed", 10)];
  writeFiles(join(installed, "node_modules"), 30_000);
  const ms = await inTurns(rounds, {
    floor: floor(installed, ["cp", "-a", "node_modules"]),
    without: job(without),
    installed: job(installed),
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
