import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Box, script, until } from "../support/box.ts";
import { done } from "../support/project.ts";

let rank = 1;

/** An instruction whose script outranks every earlier one in the conversation. */
export const told = (steps: object[], words = "Go on.") => `${words} ${script(steps, ++rank)}`;

export const makes = (name: string) => [{ bash: `echo ${name} > ${name}` }, done()];

export const storeIn = (box: Box) => join(box.dir, "state/claude-delegate");

export const follow = (box: Box, action: string, job: { job_id: string }, steps: object[], ...flags: string[]) =>
  box.cli([`--${action}-job`, job.job_id, "--delta-prompt", told(steps), ...flags]);

/** A tool call that says when it has begun, and lasts until it is let go. */
export function gate(box: Box, name = "gate") {
  const [reached, open] = [join(box.env.TMPDIR, `${name}.reached`), join(box.env.TMPDIR, `${name}.open`)];
  return {
    step: { bash: `touch ${reached}; until [ -e ${open} ]; do sleep 0.1; done` },
    reached: () => until(() => existsSync(reached)),
    open: () => writeFileSync(open, ""),
  };
}

/** Makes a job look as if it had ended that many hours ago. */
export function age(job: { job_path: string }, hours: number, changes = {}) {
  const path = join(job.job_path, "job.json");
  const finished_at = new Date(Date.now() - hours * 3_600_000).toISOString();
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), finished_at, ...changes }));
}

export const worktreesOf = (box: Box, repo: string) =>
  box.git(repo, "worktree", "list", "--porcelain").match(/^worktree /gm).length - 1;

/** Until the job's supervisor has also done what it does after the job. */
export const untilGone = (box: Box, job: { job_path: string }) =>
  until(async () => {
    const { stdout } = await box.exec(["ps", "-o", "stat=", "-p", String(box.read(job.job_path, "job.json").pid)]);
    return !/^\s*[^Z\s]/.test(stdout);
  });
