import type { IncomingMessage } from "node:http";
import { type Caller, done, EXIT, errorReply, interruptionOf, type Reply } from "../../api/call.ts";
import { viewOf } from "../../api/calls/status.ts";
import { invoke } from "../../api/invoke.ts";
import { OPERATIONS } from "../../api/operations.ts";
import { redoInputs } from "../../landing/explain.ts";
import { attempt } from "../../process/attempt.ts";
import { scheduler } from "../../schedule/scheduler.ts";
import { checkShape } from "../../schema/check-shape.ts";
import { refuse } from "../../schema/errors.ts";
import { LIMITS } from "../../schema/limits.ts";
import { checkSize } from "../../schema/user-input.ts";
import { findJob } from "../../store/find.ts";
import { loadJobs } from "../../store/jobs.ts";
import { Action, type Answer } from "./api.ts";
import { commandsFor, inPageWords } from "./wording.ts";

async function readAction(request: IncomingMessage): Promise<Action> {
  const chunks: Buffer[] = [];
  let size = 0;
  // Read to its end even when too long, so that the refusal reaches the sender.
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= LIMITS.prompt) chunks.push(chunk);
  }
  checkSize(size, "The request", LIMITS.prompt);
  const value: unknown = attempt(() => JSON.parse(Buffer.concat(chunks).toString()));
  if (value === undefined) refuse("The request is not JSON.", "Reload the page.");
  return checkShape(Action, value, "The request");
}

/** Unlike `--cancel`, this does not collect the job: the host that submitted it has yet to hear of its end. */
async function cancel(store: string, job: string, caller: Caller): Promise<Reply> {
  const dir = await scheduler.stop(findJob(store, job), "cancel", interruptionOf(caller));
  return done(await viewOf(dir));
}

/** Does what the operation of the same name does. One that starts a round returns at once, and the page follows it. */
async function perform(store: string, asked: Action, caller: Caller): Promise<Reply> {
  const options = { artifacts_root: store, job_path: [asked.job] };
  switch (asked.action) {
    case "accept": {
      const { force, unchecked, branch, pr } = asked;
      return invoke(OPERATIONS.accept, { ...options, force, no_verify: unchecked, branch, pr }, caller);
    }
    case "reject":
    case "undo":
      return invoke(OPERATIONS[asked.action], options, caller);
    case "reverify":
      return invoke(OPERATIONS.reverify, options, caller);
    case "steer":
      return invoke(OPERATIONS.steer, { ...options, message: asked.message, wait_timeout_seconds: 0 }, caller);
    case "resume":
      return invoke(OPERATIONS.resume, { ...options, submit: true }, caller);
    case "retry":
      return invoke(OPERATIONS.retry, { ...options, delta_prompt: asked.message, submit: true }, caller);
    case "redo":
      return invoke(OPERATIONS.retry, { ...options, ...redoInputs(findJob(store, asked.job)), submit: true }, caller);
    case "open": {
      const order = { ...options, rebase: asked.rebase, onto: asked.onto, abort: asked.abort, wait_timeout_seconds: 0 };
      const reply = await invoke(OPERATIONS.open, order, caller);
      return reply.exitCode === EXIT.waitTimeout ? done(reply.body) : reply;
    }
    case "cancel":
      return cancel(store, asked.job, caller);
    case "feedback":
      return invoke(OPERATIONS.feedback, { ...options, message: asked.message, wait_timeout_seconds: 0 }, caller);
  }
}

export async function act(store: string, request: IncomingMessage, caller: Caller): Promise<Reply> {
  const asked = await readAction(request);
  const { exitCode, body } = await perform(store, asked, caller).catch(errorReply);
  const { error_message: message, warnings }: Answer = body ?? {};
  const [job] = loadJobs(store, [asked.job]);
  const branch = asked.action === "accept" ? asked.branch : undefined;
  const worded: Answer = {
    error_message: message && inPageWords(message),
    warnings: warnings?.map(inPageWords),
    advice: message && job ? commandsFor(message, job, branch) : undefined,
  };
  return { exitCode, body: { ...body, ...worded } };
}
