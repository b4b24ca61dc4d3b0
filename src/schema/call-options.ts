import * as z from "zod/mini";
import { flag, listFlag, switchFlag } from "./flag.ts";
import { JobOptions } from "./job-options.ts";

// The flags that say what a call does and how it answers.

export const RUN_OPERATIONS = {
  submit: switchFlag("start a job and return at once"),
  status: switchFlag("one job now; with no job, this repository's live and unreviewed jobs"),
  wait: switchFlag("wait until a job has ended"),
  wait_any: switchFlag("wait for whichever of the jobs ends first"),
  wait_all: switchFlag("wait for all of the jobs"),
  cancel: switchFlag("end a job's worker and keep its patch so far"),
  pause: switchFlag("the same, for a job that is to be resumed"),
};

export const ANSWER_FLAGS = {
  job_path: listFlag("job", "a job: its directory, its id, or the start of its id; repeatable", { alias: "--job" }),
  wait_timeout_seconds: flag(z.number().check(z.minimum(0)), {
    kind: "number",
    value: "seconds",
    help: "give up waiting after this long; the job goes on",
  }),
  full: switchFlag("print everything, not the short view"),
  text: switchFlag("print for people, not as JSON"),
};

export const CallOptions = z.extend(JobOptions, {
  ...RUN_OPERATIONS,
  ...ANSWER_FLAGS,
});
export type CallOptions = z.infer<typeof CallOptions>;
