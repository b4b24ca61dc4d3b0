import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { MARKER_VARIABLE } from "../../../src/process/marker.ts";
import { table } from "../../../src/process/system-table.ts";
import { type Box, script, until } from "../../support/box.ts";
import { processesOf } from "../../support/processes.ts";
import { done } from "../../support/project.ts";

export const WRITE_A = { bash: "echo a > a.txt" };

export const packet = (value: object) => ["--task-packet-json", JSON.stringify(value)];
export const policy = (value: object) => packet({ execution_policy: value });

export const resume = (box: Box, job: string, steps: object[], ...flags: string[]) =>
  box.cli(["--resume-job", job, "--delta-prompt", script(steps, 2 + box.read(job, "job.json").iteration), ...flags]);

/** Puts `hold` on PATH. Its first call sleeps until it is killed or released; later calls return at once. */
export function addHold(box: Box) {
  const folder = join(box.dir, "tmp", "held");
  box.write(box.bin, {
    hold: `#!/bin/sh
mkdir "${folder}" 2>/dev/null || exit 0
echo $$ > "${folder}/pid"
while [ ! -e "${folder}/released" ]; do sleep 0.1; done
`,
  });
  return {
    /** Waits for that first call, and gives its pid. */
    reached: () => until(() => Number(box.read(folder, "pid"))),
    release: () => box.write(folder, { released: "" }),
  };
}

export type Phase = "preparing" | "setup" | "working" | "capturing" | "verifying";

/** The flags of a job that writes a.txt, and that stands still in `phase`. */
export function jobHeldIn(box: Box, phase: Phase) {
  const repo = box.repo({ ".gitattributes": "old.txt filter=old\na.txt filter=new\n", "old.txt": "old\n" });
  if (phase === "preparing") box.git(repo, "config", "filter.old.smudge", "hold; cat");
  if (phase === "capturing") box.git(repo, "config", "filter.new.clean", "hold; cat");
  const steps = [WRITE_A, ...(phase === "working" ? [{ bash: "hold" }] : []), done()];
  const flags = [
    ...["--cwd", repo, "--prompt", script(steps)],
    ...(phase === "setup" ? ["--setup", "hold"] : []),
    // It stands still on the base, when the workspace does not hold the work. An early run would use up the hold.
    ...(phase === "verifying" ? ["--verify", "echo junk > junk.txt; test -e a.txt || hold", "--no-early-base"] : []),
  ];
  const patched = phase === "preparing" || phase === "setup" ? [] : ["a.txt"];
  return { repo, flags, patched, ...addHold(box) };
}

/** The job that a plain run has named on stderr. */
export const jobOf = (run: ReturnType<Box["start"]>) => until(() => / at (\S+)\n/.exec(run.output.stderr)?.[1]);

export async function watchdogOf(box: Box, jobId: string) {
  const shells = (await processesOf(box.dir)).filter(({ name }) => /^(da|ba)?sh$/.test(name));
  const tags = await table.variable(
    shells.map(({ pid }) => pid),
    MARKER_VARIABLE,
  );
  const untagged = shells.filter(({ pid }) => !tags.get(pid)?.includes(jobId));
  expect(untagged).toHaveLength(1);
  return untagged[0].pid;
}

/** The job's files agree with each other, none is half written, and its patch holds these paths and applies. */
export function expectKept(box: Box, job: string, paths: string[]) {
  const [outcome, record] = [box.read(job, "normalized.json"), box.read(job, "job.json")];
  expect(outcome).toMatchObject({ state: record.state, changed_files: paths, cleanup: { confirmed: true } });
  expect(box.read(job, "handoff.json")).toMatchObject({ ok: outcome.ok, changed_files: paths });
  expect(readdirSync(job).filter((name) => /\.(tmp|pipe)$/.test(name))).toEqual([]);
  if (paths.length === 0) return expect(box.read(job, "workspace.patch")).toBe("");
  const listed = box.git(record.source.root, "apply", "--check", "--numstat", join(job, "workspace.patch"));
  expect(listed.split("\n").map((line) => line.split("\t")[2])).toEqual(paths);
  for (const path of paths) expect(existsSync(join(outcome.execution_workspace.path, path))).toBe(true);
}
