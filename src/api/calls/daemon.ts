import { hostname } from "node:os";
import { resolve } from "node:path";
import { callerEnv, withEnvironment } from "../../process/environment.ts";
import { chooseContainer } from "../../request/container.ts";
import { refuseInHostSandbox } from "../../request/host-sandbox.ts";
import { DEFAULT_MAX_PARALLEL, maxParallel } from "../../request/max-parallel.ts";
import { loadProfiles } from "../../runtime/profile/profiles.ts";
import { WORKER_VARIABLE } from "../../runtime/profile/worker-env.ts";
import { runQueue } from "../../schedule/queue/daemon.ts";
import { DAEMON_MUTEX } from "../../schedule/queue/tickets.ts";
import { scheduler } from "../../schedule/scheduler.ts";
import { DelegateError, messageOf, refuse } from "../../schema/errors.ts";
import { flagName } from "../../schema/flag.ts";
import { QUEUE_URL, queueUrlIn } from "../../schema/team.ts";
import { printable } from "../../schema/text.ts";
import { openStore } from "../../store/create.ts";
import { type Mutex, tryMutex } from "../../store/locks/mutex.ts";
import { allEnded } from "../../workspace/disk.ts";
import { type Caller, done, interruptionOf, type Reply, storeOf } from "../call.ts";
import type { Daemon } from "../inputs.ts";

function log(line: string): void {
  process.stderr.write(`claude-delegate: ${printable(line)}\n`);
}

function becomeDaemon(store: string): Mutex {
  try {
    openStore(store);
    return (
      tryMutex(store, DAEMON_MUTEX) ??
      refuse(`A daemon is already running for ${store}.`, "Stop it first, or name another store with --artifacts-root.")
    );
  } catch (error) {
    if (error instanceof DelegateError) throw error;
    refuse(
      `Cannot write to the job store ${store}: ${messageOf(error)}.`,
      "Name a folder of your own with --artifacts-root.",
    );
  }
}

const RUNNER_INPUTS = ["label", "name", "sandbox", "container", "container_network"] as const;

/** Checks what a runner needs and connects it. The function that is returned runs it. */
async function prepareRunner(options: Daemon, store: string, slots: number, signal: AbortSignal) {
  const [{ openTeam, Unreachable, untilReached }, { runnerId }, { runTeamQueue }, { submitHere }] = await Promise.all([
    import("../../schedule/team/database.ts"),
    import("../../admin/runner/identity.ts"),
    import("../../admin/runner/runner.ts"),
    import("./run.ts"),
  ]);
  const { sandbox = false, label: labels = [] } = options;
  const container = chooseContainer(options);
  if (sandbox && !container) await (await import("../../process/sandbox.ts")).requireSandbox();
  const id = runnerId(store);
  const name = options.name ?? `${hostname().split(".")[0]}-${id.slice(0, 4)}`;
  // At boot, the network or the server may come up later.
  const team = await openTeam().catch((error: unknown) => {
    if (!(error instanceof Unreachable)) throw error;
    log(`${error.facts} Trying again.`);
    return untilReached(openTeam, signal);
  });
  const runner = { team, store, id, name, labels, slots, sandbox, container, log, submit: submitHere };
  const profiles = options.runtime_config && { CLAUDE_DELEGATE_RUNTIME_CONFIG: resolve(options.runtime_config) };
  return () => withEnvironment({ ...callerEnv(), ...profiles }, () => runTeamQueue(runner, signal));
}

export async function daemon(options: Daemon, caller: Caller): Promise<Reply> {
  const env = callerEnv();
  if (env[WORKER_VARIABLE])
    refuse(`A worker may not start jobs (${WORKER_VARIABLE} is set).`, "Leave the daemon to the user.");
  refuseInHostSandbox(env);
  const hasTeam = Boolean(queueUrlIn(env));
  const stray = hasTeam ? undefined : RUNNER_INPUTS.find((key) => options[key] !== undefined);
  if (stray) refuse(`${flagName(stray)} is for a runner of the team's queue.`, `Set ${QUEUE_URL}, or leave it out.`);
  const signal = interruptionOf(caller);
  const profiles = await loadProfiles(options.runtime_config ?? (env.CLAUDE_DELEGATE_RUNTIME_CONFIG || undefined));
  const limit = maxParallel(profiles, env) ?? DEFAULT_MAX_PARALLEL;
  const store = storeOf(options);
  const mutex = becomeDaemon(store);
  // Whoever reads the log may leave first.
  process.stderr.on("error", () => {});
  try {
    const runTeam = hasTeam ? await prepareRunner(options, store, limit, signal) : null;
    const queue = await scheduler.openQueue(store, log);
    log(`running the queue of ${store}, at most ${limit} at once`);
    // The store's own queue may hold jobs from before the URL was set.
    const teamEnded = new AbortController();
    const [own, claimed = 0] = await allEnded([
      runQueue(queue, limit, AbortSignal.any([signal, teamEnded.signal]), log).finally(() => queue.close()),
      runTeam?.().finally(() => teamEnded.abort()),
    ]);
    return done({ ok: true, jobs_started: own + claimed });
  } finally {
    mutex.release();
  }
}
