import * as z from "zod/mini";
import { flag, listFlag, switchFlag, textFlag } from "./flag.ts";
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

export const REVIEW_FLAGS = {
  diff: switchFlag("print a job's patch, of a running job too"),
  logs: switchFlag("print what the worker did"),
  follow: switchFlag("with --logs: go on until the job ends"),
  report: switchFlag("print a job's whole thread as Markdown"),
  feedback: textFlag("text", "resume a job with this text, and verify again"),
  reverify: switchFlag("run a job's checks again; takes --verify, --accept-verdict and --setup"),
  accept: switchFlag("land the patches of the jobs in the source, all or none"),
  commit: switchFlag("with --accept: also commit just that change"),
  reject: switchFlag("drop a job's workspace, and keep its record"),
  undo: switchFlag("take a landing back"),
};

export const SETTINGS_OPERATIONS = {
  config: flag(z.array(z.string()), {
    kind: "words",
    value: "key=value",
    help: "show the project's settings, or set your own; an empty value unsets",
    cliOnly: true,
  }),
};

export const ANSWER_FLAGS = {
  job_path: listFlag("job", "a job: its directory, its id, or the start of its id; repeatable", { alias: "--job" }),
  wait_timeout_seconds: flag(z.number().check(z.minimum(0)), {
    kind: "number",
    value: "seconds",
    help: "give up waiting after this long; the job goes on",
  }),
  force: switchFlag("with --accept: land a job that is not ok; with a prune: take paused jobs too"),
  full: switchFlag("print everything, not the short view"),
  text: switchFlag("print for people, not as JSON"),
};

export const CallOptions = z.extend(JobOptions, {
  ...RUN_OPERATIONS,
  ...REVIEW_FLAGS,
  ...SETTINGS_OPERATIONS,
  ...ANSWER_FLAGS,
});
export type CallOptions = z.infer<typeof CallOptions>;
