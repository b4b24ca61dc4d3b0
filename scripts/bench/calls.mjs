// What a call and a running job cost, each against its floor.
import { spawn } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { script } from "../scripted-model.mjs";
import { root } from "../setup.mjs";
import { DONE, inTurns, SETTLE_MS, standInJob } from "./lab.mjs";

const NODE = "`node -e 0`";
const read = (job, name) => JSON.parse(readFileSync(join(job.job_path, name), "utf8"));

export async function calls(lab, rounds) {
  const cwd = lab.repo("calls", 10);
  const job = (await lab.cli(standInJob([DONE]), { cwd })).json;
  const call = {
    tool_name: "Bash",
    tool_input: { command: "npm test 2>&1 | tail -20 && git diff > /dev/null" },
    cwd: job.execution_workspace.path,
  };
  const guard = [process.execPath, join(root, "dist/guard.js"), join(job.job_path, "guard.json")];
  const gate = join(lab.dir, "gate");
  const ms = await inTurns(rounds, {
    node: lab.node,
    status: async () => (await lab.cli(["--status", "--job", job.job_id])).ms,
    guard: async () => (await lab.run(guard, { input: JSON.stringify(call) })).ms,
    async submit() {
      const submitted = await lab.cli(["--submit", ...standInJob([DONE])], { cwd });
      await lab.cli(["--wait", "--job", submitted.json.job_id]);
      await sleep(SETTLE_MS);
      return submitted.ms;
    },
    async wake() {
      rmSync(gate, { force: true });
      const held = (await lab.cli(["--submit", ...standInJob([{ wait_for: gate }, DONE])], { cwd })).json;
      const waiter = lab.cli(["--wait", "--job", held.job_id]);
      await sleep(SETTLE_MS);
      writeFileSync(gate, "");
      const { endedAt } = await waiter;
      await sleep(SETTLE_MS);
      // The job's own time of ending, which comes before its results are flushed.
      return endedAt - Date.parse(read(held, "job.json").finished_at);
    },
  });
  return [
    { name: "`--status`", floor: NODE, value: ms.status, base: ms.node, limit: 1.4 },
    { name: "`--submit`", floor: NODE, value: ms.submit, base: ms.node, limit: 3 },
    { name: "one guard call", floor: NODE, value: ms.guard, base: ms.node, limit: 1.4 },
    { name: "from a job's end to its waiter's exit", floor: NODE, value: ms.wake, base: ms.node, limit: 0.5 },
  ];
}

export async function memory(lab) {
  const megabytes = async (pids) => {
    const { stdout } = await lab.run(["ps", "-o", "rss=", "-p", pids.join(",")]);
    return stdout
      .trim()
      .split(/\s+/)
      .reduce((sum, kb) => sum + Number(kb) / 1024, 0);
  };
  const idle = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { env: lab.env, stdio: "ignore" });
  const job = (
    await lab.cli(["--submit", "--prompt", script([{ bash: "true" }, { hang: true }])], { cwd: lab.repo("memory", 10) })
  ).json;
  try {
    while (read(job, "job.json").last_event?.kind !== "tool_ended") await sleep(100);
    await sleep(2000);
    const table = (await lab.run(["ps", "-axww", "-o", "pid=,args="])).stdout.split("\n");
    const watchdog = Number.parseInt(
      table.find((line) => line.includes("watchdog") && line.includes(job.job_id)),
      10,
    );
    const value = await megabytes([read(job, "job.json").pid, watchdog]);
    return [
      {
        name: "memory of a running job, without its worker",
        floor: "an idle Node",
        value,
        base: await megabytes([idle.pid]),
        limit: 1.5,
        unit: "MB",
      },
    ];
  } finally {
    idle.kill();
    await lab.cli(["--cancel", "--job", job.job_id]);
  }
}
