import { table } from "../../src/process/system-table.ts";
import { until } from "./until.ts";

/** Holds the box's folder in the environment of every process started from that box. */
export const BOX_VARIABLE = "TEST_BOX";

/** A zombie is not alive. */
export async function isAlive(pid: number) {
  return (await table.list()).some((entry) => entry.pid === pid);
}

export async function processesOf(boxDir: string) {
  const all = await table.list();
  const boxes = await table.variable(
    all.map(({ pid }) => pid),
    BOX_VARIABLE,
  );
  return all.filter(({ pid }) => boxes.get(pid) === boxDir);
}

export function killIfAlive(pid: number) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has gone by itself.
  }
}

/** Gives a box's processes time to go, kills those that stay, and names them. */
export async function endLeftovers(boxDir: string, patienceSeconds: number) {
  await until(async () => (await processesOf(boxDir)).length === 0, patienceSeconds).catch(() => {});
  const leftovers = await processesOf(boxDir);
  if (leftovers.length === 0) return [];
  await until(async () => {
    const alive = await processesOf(boxDir);
    for (const { pid } of alive) killIfAlive(pid);
    return alive.length === 0;
  });
  return leftovers.map(({ name, pid }) => `${name} (pid ${pid})`);
}
