// `--wait-all` on 1,000 ended jobs against 100: ten times the work may cost at most ten times as much.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../setup.mjs";
import { fillStore } from "./fill-store.mjs";
import { DONE, inTurns, standInJob } from "./lab.mjs";

export async function waitAll(lab, rounds) {
  const store = join(lab.dir, "many");
  fillStore((await lab.cli(standInJob([DONE]), { cwd: lab.repo("waited", 10) })).json.job_path, store, 1200);
  const { jobs } = (
    await lab.cli(["--artifacts-root", store, "--ledger", "--ledger-state", "finished", "--ledger-limit", "1000"])
  ).json;
  const probe = join(lab.dir, "peak.cjs");
  writeFileSync(
    probe,
    'process.on("exit", () => require("node:fs").writeSync(1, String(process.resourceUsage().maxRSS / 1024)));',
  );
  const peaks = {};
  const waitFor = (count) => async () => {
    const named = jobs.slice(0, count).flatMap((job) => ["--job", job.job_path]);
    const { ms, stdout } = await lab.run([
      process.execPath,
      "--require",
      probe,
      join(root, "dist/cli.js"),
      "--wait-all",
      ...named,
    ]);
    peaks[count] = Number(stdout.split("\n").at(-1));
    return ms;
  };
  const ms = await inTurns(rounds, { few: waitFor(100), many: waitFor(1000) });
  const row = { floor: "the same on 100", limit: 10 };
  return [
    { ...row, name: "`--wait-all` on 1,000 ended jobs", value: ms.many, base: ms.few },
    { ...row, name: "its peak memory", value: peaks[1000], base: peaks[100], unit: "MB" },
  ];
}
