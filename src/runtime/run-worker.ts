import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { finished } from "node:stream/promises";
import { stripVTControlCharacters } from "node:util";
import builtIn from "../../profiles/runtimes.json" with { type: "json" };
import type { Execute } from "../process/execute.ts";
import { MAX_LINE_BYTES, readLines } from "../process/lines.ts";
import type { Log } from "../process/log.ts";
import { type AwakeTimer, awakeTimer } from "../process/timer.ts";
import type { ProcessTree } from "../process/tree.ts";
import { DelegateError, hasCode, messageOf } from "../schema/errors.ts";
import { FORMAT } from "../schema/job.ts";
import { sizeText } from "../schema/limits.ts";
import type { Route } from "../schema/request.ts";
import { clipStart } from "../schema/text.ts";
import { type Fault, faultOf, type WorkerRun } from "../schema/worker-run.ts";
import type { Conversation, Launch, LaunchPlan, WorkerEvent } from "./adapter.ts";
import { startDeadlines } from "./deadlines.ts";
import { redactEvent } from "./events/redact.ts";
import { Tally } from "./events/tally.ts";
import type { RuntimeProfile } from "./profile/profiles.ts";
import { jsonOfReply } from "./result/reply.ts";

const PROBE_AFTER_SECONDS = 3;
/** opencode takes a minute and more to start on a busy machine. */
const GUARD_PROOF_SECONDS = 180;
/** How long a runtime may stay after its final event. */
const LINGER_SECONDS = 3;
const INTERRUPT_SECONDS = 2;
const POLL_MS = 1000;

export interface Supervision {
  execute: Execute;
  /** The caller closes them. */
  stdout: Log;
  stderr: Log;
  /** The part of the job's time that an earlier launch has used. */
  spentSeconds: number;
  redact(text: string): string;
  /** Its reason is why the worker is stopped. */
  signal: AbortSignal;
  onStart(pid: number): void;
  onEvent(event: WorkerEvent): void;
  /** Says where steering texts go from now on; undefined while the worker can take none. */
  steerWith?(steer: Conversation["steer"]): void;
}

type Exit = Awaited<ProcessTree["exited"]>;

async function start(launch: Launch, plan: LaunchPlan, { execute }: Supervision): Promise<ProcessTree> {
  const { bin, args } = launch.request.route;
  try {
    placeFiles(plan);
    return await execute({
      command: bin,
      args: [...(plan.leadingArgs ?? args), ...plan.args],
      cwd: launch.cwd,
      env: plan.env,
      writable: [...plan.writable.folders, ...plan.writable.files],
    });
  } catch (cause) {
    throw new DelegateError("launch_error", `${bin} could not be started: ${messageOf(cause)}.`, {
      hint: "Check that it runs by hand.",
      cause,
    });
  }
}

/** Returns a function that ends it. A launch does not depend on it, so a failure to start is no fault. */
function startAlongside(
  { cwd }: Launch,
  { alongside, env }: LaunchPlan,
  { execute }: Supervision,
): () => Promise<unknown> {
  const started = alongside && execute({ ...alongside, cwd, env: { ...env, ...alongside.env } }).catch(() => null);
  const end = async (): Promise<unknown> => (await started)?.end();
  void started?.then((tree) => tree?.exited.then(end));
  return end;
}

/** Why a runtime that ended with no final event is not ok. */
function unfinished(launch: Launch, tally: Tally, exit: Exit | null, stderr: string, skippedLine: boolean): Fault {
  const { runtime, bin } = launch.request.route;
  const how = exit?.signal ? `was killed by ${exit.signal}` : `exited with code ${exit?.code}`;
  const said = stderr && ` It said: ${clipStart(stderr, 500)}`;
  if (tally.sessionId === null && tally.toolCalls === 0) {
    return {
      type: "launch_error",
      message: `${runtime} ${how} before it began. Check that ${bin} is installed whole and runs by hand.${said}`,
    };
  }
  const limit = skippedLine
    ? ` A line of its output was over the limit of ${sizeText(MAX_LINE_BYTES)}, and was skipped.`
    : "";
  return { type: "runtime_error", message: `${runtime} ${how} with no final event.${limit}${said}` };
}

function withTypedReply(event: WorkerEvent, plan: LaunchPlan): WorkerEvent {
  if (!plan.fromReply || event.kind !== "final" || event.result === null) return event;
  const value = jsonOfReply(event.result);
  return { ...event, structured: value === undefined ? undefined : plan.fromReply(value) };
}

/** Runs one launch to its end, whatever that is, and leaves no process. Rejects only if nothing was started. */
export async function runWorker(launch: Launch, plan: LaunchPlan, supervision: Supervision): Promise<WorkerRun> {
  const { signal } = supervision;
  signal.throwIfAborted();
  const tree = await start(launch, plan, supervision);
  const endAlongside = startAlongside(launch, plan, supervision);
  const tally = new Tally();
  let giveUp = (): void => {};
  const givenUp = new Promise<null>((resolve) => {
    giveUp = () => resolve(null);
  });
  let conversation: Conversation = {};
  const timers: AwakeTimer[] = [];
  const stop = (fault: Fault): void => {
    const interrupt = !tally.decided && conversation.interrupt;
    tally.fail(fault);
    supervision.steerWith?.(undefined);
    if (interrupt) timers.push(awakeTimer(INTERRUPT_SECONDS, giveUp));
    if (interrupt) interrupt().then(giveUp, giveUp);
    else giveUp();
  };
  const onAbort = (): void => stop(faultOf(signal.reason));
  signal.addEventListener("abort", onAbort);
  if (signal.aborted) onAbort();

  const deadlines = startDeadlines(launch.request, supervision.spentSeconds, tally, stop);
  timers.push(
    awakeTimer(PROBE_AFTER_SECONDS, () => plan.probe && !tally.guardLoaded && tree.stdin.write(plan.probe)),
    awakeTimer(GUARD_PROOF_SECONDS, () => {
      const message = `The guard had not loaded after ${GUARD_PROOF_SECONDS} seconds, so ${plan.promptFirst ? "the worker was stopped" : "no prompt was sent"}.`;
      if (!tally.guardLoaded) stop({ type: "launch_error", message });
    }),
  );

  const write = (text: string): void => void (tree.stdin.writable && tree.stdin.write(text));
  let isPromptSent = false;
  function sendPrompt(): void {
    if (isPromptSent) return;
    isPromptSent = true;
    write(plan.stdin);
    if (!plan.converse) tree.stdin.end();
  }
  if (plan.promptFirst) sendPrompt();

  function begin(): void {
    sendPrompt();
    supervision.steerWith?.(conversation.steer ?? plan.steer);
  }

  function linger(): void {
    supervision.steerWith?.(undefined);
    tree.stdin.end();
    timers.push(awakeTimer(LINGER_SECONDS, giveUp));
  }

  function handle(raw: WorkerEvent): void {
    const event = redactEvent(withTypedReply(raw, plan), supervision.redact);
    if (event.kind === "guard_loaded" && !tally.decided) begin();
    if (event.kind === "final" && !tally.decided) linger();
    if (event.kind === "fault") giveUp();
    if (event.kind !== "retry") deadlines.reset();
    tally.add(event);
    supervision.onEvent(event);
  }

  for (const message of plan.warnings ?? []) handle({ kind: "warning", message });
  let hasEnded = false;
  conversation = plan.converse?.({ write, emit: (event) => void (hasEnded || handle(event)) }) ?? {};
  if (plan.withoutGuard) {
    tally.guardLoaded = true;
    if (!tally.decided) begin();
  }

  function poll(): void {
    try {
      plan.poll?.().forEach(handle);
    } catch (error) {
      stop(faultOf(error));
    }
  }
  const polling = plan.poll && setInterval(poll, POLL_MS);
  const readError = (line: string): void => plan.readError?.(line).forEach(handle);

  let skippedLine = false;
  const read = Promise.all([
    readLines(
      tree.stdout,
      (line, bytes) => {
        supervision.stdout.write(bytes);
        poll();
        for (const event of plan.read(line)) handle(event);
      },
      () => {
        skippedLine = true;
      },
    ),
    finished(tree.stderr.on("data", supervision.stderr.write)),
    plan.readError && readLines(tree.stderr, readError, () => {}),
  ]).catch((error: unknown) => stop(faultOf(error)));
  supervision.onStart(tree.pid);

  const exit = await Promise.race([tree.exited, givenUp]);
  deadlines.clear();
  supervision.steerWith?.(undefined);
  signal.removeEventListener("abort", onAbort);
  const [cleanup] = await Promise.all([tree.end(), endAlongside()]);
  await read;
  await conversation.drain?.();
  clearInterval(polling);
  poll();
  supervision.stderr.flush();
  const stderr = stripVTControlCharacters(supervision.stderr.tail()).trim();
  if (exit && !tally.decided) plan.atExit?.(exit.code, stderr).forEach(handle);
  hasEnded = true;
  for (const timer of timers) timer.clear();
  discardFiles(plan);
  const { usage, sessionId } = tally;
  if (usage.cost_usd === null && sessionId !== null && plan.withRecordedCost)
    tally.usage = await plan.withRecordedCost(usage, sessionId).catch(() => usage);

  const { route } = launch.request;
  const lateExit = `${route.runtime} reported success, and then exited with code ${exit?.code}.`;
  const contradicted: Fault | null = exit?.code ? { type: "runtime_error", message: lateExit } : null;
  const run: WorkerRun = {
    format: FORMAT,
    fault: tally.fault(unfinished(launch, tally, exit, stderr, skippedLine)) ?? contradicted,
    exit_code: exit?.code ?? null,
    session_id: tally.sessionId,
    result: tally.result,
    structured: tally.structured,
    usage: tally.usage,
    tool_calls: tally.toolCalls,
    commands: [...tally.commands],
    written: [...tally.written],
    denied: [...tally.denied],
    warnings: [...tally.warnings],
    cleanup,
  };
  return withUpdateAdvice(run, route, plan);
}

function discardFiles(plan: LaunchPlan): void {
  for (const path of plan.discard ?? []) rmSync(path, { force: true, recursive: true });
}

/** Puts on disk what a launch needs. */
function placeFiles(plan: LaunchPlan): void {
  const { files, links = {} } = plan;
  // A lost job may have left them.
  discardFiles(plan);
  for (const folder of [...plan.writable.folders, ...Object.keys({ ...files, ...links }).map(dirname)]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }
  for (const [path, content] of Object.entries(files)) writeFileSync(path, content, { mode: 0o600 });
  for (const [path, target] of Object.entries(links)) {
    try {
      symlinkSync(target, path);
    } catch (error) {
      // Jobs that share a home make the same link.
      if (!hasCode(error, "EEXIST")) throw error;
    }
  }
}

/** How the CLIs' argument parsers, and codex's own check of its features, name what they do not know. */
const UNKNOWN = /(?:unknown (?:option|arguments?:|feature flag:)|unexpected argument) '?([\w.-]+)/i;

/** Names the cause where a CLI would not start because it lacks an option of ours. */
function withUpdateAdvice(run: WorkerRun, route: Route, plan: LaunchPlan): WorkerRun {
  if (run.fault?.type !== "launch_error" || run.session_id !== null) return run;
  const name = UNKNOWN.exec(run.fault.message)?.[1]?.replace(/^-+/, "");
  const isIn = (args: string[]): boolean => args.some((arg) => arg.replace(/^-+|^features\.|=.*/gs, "") === name);
  // ccc's own flags reach claude only where ccc has stepped aside.
  if (!isIn(plan.args) || isIn([...route.args, "provider", "safe"])) return run;
  const profiles: Record<string, RuntimeProfile> = builtIn.runtimes;
  const { oldest, tried, install } = profiles[route.adapter] ?? {};
  const message = `This ${route.adapter} (${route.bin}) is too old: it does not know the option "${name}". Update it to ${oldest ?? tried} or later: ${install}`;
  return { ...run, fault: { type: "launch_error", message } };
}
