import type { JobDir } from "../store/paths.ts";

/** What the supervisor keeps in a job's directory beside the published files, mostly for whoever finds it lost. */
export interface WorkFiles {
  guardPolicy: string;
  guardLog: string;
  /** The state of the source and the observed roots before the worker began. */
  baseline: string;
  workerRun: string;
  reserve: string;
  logOf(name: string): string;
}

export function workFiles({ path }: JobDir): WorkFiles {
  return {
    guardPolicy: `${path}/guard.json`,
    guardLog: `${path}/guard.jsonl`,
    baseline: `${path}/baseline`,
    workerRun: `${path}/worker.json`,
    reserve: `${path}/reserve`,
    logOf: (name) => `${path}/${name.replace(/\.log$/, "")}.log`,
  };
}
