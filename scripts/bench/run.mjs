// `npm run bench [-- GROUP...]` measures each row against its floor, in turns, in one run, and prints the table.
import { availableParallelism, cpus, loadavg } from "node:os";
import { fileURLToPath } from "node:url";
import { mainOffline } from "../offline.mjs";
import { ensureBuild, ensureDependencies, ensureRuntimes } from "../setup.mjs";
import { calls, memory } from "./calls.mjs";
import { containerJob } from "./container.mjs";
import { disk } from "./disk.mjs";
import { openLab } from "./lab.mjs";
import { smallJob } from "./small-job.mjs";
import { teamList, teamRunners, teamStart, teamUpload } from "./team.mjs";
import { manyTests, verdictWait } from "./verdict.mjs";
import { waitAll } from "./wait-all.mjs";
import { dependencies, manyFiles } from "./workspaces.mjs";

const GROUPS = {
  calls: (lab) => calls(lab, 21),
  job: (lab) => smallJob(lab, 11),
  memory,
  files: (lab) => manyFiles(lab, 7),
  dependencies: (lab) => dependencies(lab, 5),
  disk,
  verdict: (lab) => verdictWait(lab, 3),
  tests: (lab) => manyTests(lab, 3),
};

/** Ten times the size, or in need of podman. These take a minute or more, so they run only when named. */
const LARGE_GROUPS = {
  large: (lab) => manyFiles(lab, 3, 100_000),
  container: (lab) => containerJob(lab, 7),
  "wait-all": (lab) => waitAll(lab, 3),
  "team-runners": (lab) => teamRunners(lab, { sleepSeconds: 10, rounds: 4 }),
  "team-start": (lab) => teamStart(lab, 11),
  "team-list": (lab) => teamList(lab, 21, 100_000),
  "team-upload": (lab) => teamUpload(lab, 10_000),
};
const ALL_GROUPS = { ...GROUPS, ...LARGE_GROUPS };

/** A row with no limit explains the one above it. */
function line({ name, floor, value, base, limit, unit = "ms" }) {
  const ratio = (value / base).toFixed(limit < 1 ? 3 : 2);
  return `| ${name} | ${floor} | ${Math.round(value)} / ${Math.round(base)} ${unit} | ${value / base > limit ? `**${ratio}**` : ratio} | ${limit ?? "none"} |`;
}

async function main() {
  const named = process.argv.slice(2);
  const unknown = named.find((name) => !Object.hasOwn(ALL_GROUPS, name));
  if (unknown) throw new Error(`There is no group "${unknown}". Choose from ${Object.keys(ALL_GROUPS).join(", ")}.`);
  console.log(
    `Node ${process.version}, ${availableParallelism()} cores (${cpus()[0]?.model}), load ${loadavg()[0].toFixed(1)}\n`,
  );
  console.log("| Measure | Floor | Ours / floor | Ratio | Limit |\n|---|---|---|---|---|");
  const lab = await openLab();
  let missed = 0;
  try {
    for (const name of named.length > 0 ? named : Object.keys(GROUPS)) {
      for (const row of await ALL_GROUPS[name](lab)) {
        console.log(line(row));
        if (row.value / row.base > row.limit) missed++;
      }
    }
  } finally {
    await lab.close();
  }
  return missed > 0 ? 1 : 0;
}

ensureDependencies();
ensureBuild();
ensureRuntimes({ onlyClaude: true });
process.exitCode = await mainOffline(fileURLToPath(import.meta.url), main);
