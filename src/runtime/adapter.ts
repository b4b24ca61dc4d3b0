import type { McpServer } from "../schema/mcp-servers.ts";
import type { Request } from "../schema/request.ts";
import type { Fault, Usage } from "../schema/worker-run.ts";

/** The guard's rules, applied to one call. `named` are the paths that it may write. */
export type Judge = (
  call: { kind: "shell"; command: string; cwd: string } | { kind: "write"; paths: string[]; cwd: string },
) => { allowed: true; named: string[] } | { allowed: false; reason: string };

/** All that an adapter may know about one launch. */
export interface Launch {
  request: Request;
  prompt: string;
  /** The workspace's top folder, and the folder in it where the worker starts. */
  root: string;
  cwd: string;
  /** The job's directory, for files that belong to this launch. */
  jobPath: string;
  /** A private folder that lasts, one for each runtime and provider: sessions can be kept there. */
  homePath: string;
  /** The caller's environment, with its paths mapped into the workspace. */
  env: NodeJS.ProcessEnv;
  /** The provider profile's variables, and the secret ones of `--settings`. They may reach no file and no argument. */
  providerEnv: Record<string, string>;
  settingsEnv: Record<string, string>;
  /** The servers of `--mcp-config`. Their values may reach no file and no argument either. */
  mcpServers: McpServer[];
  /** `[...command, policyPath]` judges a tool call; `[...command, "--hello", nonce, policyPath]` proves that it can. */
  guard: { command: [string, ...string[]]; policyPath: string; nonce: string };
  /** For a runtime that loads no guard, and asks for permission instead. */
  loadJudge(): Promise<Judge>;
}

/** A runtime's output, as events that are common to all runtimes. */
export type WorkerEvent =
  | { kind: "guard_loaded" }
  | { kind: "session"; id: string }
  | { kind: "tool_started"; id: string; tool: string; detail: string; command?: string }
  | { kind: "tool_ended"; id: string; failed: boolean; written?: string[] }
  | { kind: "denied"; call: string }
  | { kind: "message"; text: string }
  /** The model has got the steering text with this id. */
  | { kind: "steered"; id: number }
  /** Any other activity, such as reasoning. */
  | { kind: "progress" }
  | { kind: "retry"; message: string }
  /** Something for the outcome's `warnings`. */
  | { kind: "warning"; message: string }
  /** Everything that this launch has used so far. */
  | { kind: "usage"; usage: Usage }
  /** The run cannot end well any more, so it is stopped. */
  | { kind: "fault"; fault: Fault }
  /** The runtime's final event. */
  | { kind: "final"; fault: Fault | null; result: string | null; structured?: unknown };

/** Turns what one launch prints and records into events. */
export interface EventReader {
  /** One line of stdout as events. It may keep state from line to line. */
  read(line: string): WorkerEvent[];
  /** The same for a line of stderr. */
  readError?(line: string): WorkerEvent[];
  /** What the runtime has put in files since the last call. Called before each line, every second, and at the end. */
  poll?(): WorkerEvent[];
  /** For a launch that has ended with no price: its usage with the cost that the runtime recorded in its own files. */
  withRecordedCost?(usage: Usage, sessionId: string): Promise<Usage>;
  /** What it means that the runtime exited by itself with no final event. */
  atExit?(code: number | null, stderr: string): WorkerEvent[];
}

/** A text from the caller to a running worker, worded for the model. */
export interface Steering {
  id: number;
  text: string;
}

/** An adapter's way to its running runtime. What the runtime prints still comes through `read`. */
export interface Channel {
  /** To stdin, which stays open until the final event. */
  write(text: string): void;
  /** Reports an event at any time. */
  emit(event: WorkerEvent): void;
}

/** What an adapter can do while its runtime runs. */
export interface Conversation {
  /**
   * Passes a text on for the worker's next step; a `steered` event says when the model has it. Texts come in order, and
   * only after `guard_loaded`. One with no such event by the end is sent again, in a further launch of the same session.
   */
  steer?(steering: Steering): void;
  /** Asks the runtime to stop, and resolves once it has. Its processes are ended after two seconds at the latest. */
  interrupt?(): Promise<void>;
  /** The output has ended. Resolves once the events of its last lines have been emitted. */
  drain?(): Promise<void>;
}

export interface LaunchPlan extends EventReader {
  /** After the profile's own arguments. */
  args: string[];
  /** In place of the profile's own arguments, where the CLI needs them after a subcommand. */
  leadingArgs?: string[];
  env: NodeJS.ProcessEnv;
  /** A short program that is started right after the runtime, with `env` added to its own, and does not outlast it. */
  alongside?: { command: string; args: string[]; env: NodeJS.ProcessEnv };
  /** Written before the launch, by absolute path. */
  files: Record<string, string>;
  /** Symbolic links made before the launch, from path to target: how a login gets into a private home. */
  links?: Record<string, string>;
  /** Files and folders removed after the launch. */
  discard?: string[];
  /** Values from the user's own configuration that must reach no log. */
  secrets?: string[];
  /** For the outcome, where the job does not go quite as the CLI would by hand. */
  warnings?: string[];
  /** Folders that the runtime must write, also under `--sandbox`, and single files of that kind. */
  writable: { folders: string[]; files: string[] };
  /** The prompt, as the runtime reads it. It is held back until `guard_loaded`. */
  stdin: string;
  /** Called once the runtime has started, before any line is read. Its stdin then stays open. */
  converse?(channel: Channel): Conversation;
  /** For a runtime that is steered by other means than its stdin. */
  steer?: Conversation["steer"];
  /** The runtime cannot load the guard, so `guard_loaded` is not waited for. */
  withoutGuard?: boolean;
  /** The runtime loads its hooks only once it has the prompt, so that is sent at once. */
  promptFirst?: boolean;
  /** Written to stdin when `guard_loaded` is late, so that a runtime without the guard answers and is caught. */
  probe?: string;
  /** Set where the typed result is the last message: turns that message's JSON into the caller's value. */
  fromReply?(value: unknown): unknown;
}

/** `found` says where the login is. Neither it nor `isMissing` is set where that cannot be told. */
export interface Login {
  found?: string;
  isMissing?: boolean;
  /** In place of the runtime's usual one. */
  remedy?: string;
}

/** Runs the CLI with these arguments. Null where it did not end in time. */
export type AskCli = (args: string[]) => Promise<{ code: number | null; output: string } | null>;

/** How the doctor finds a login without sending a request. It cannot tell whether that login still works. */
export interface LoginCheck {
  /** Each of these is a login by itself. */
  variables: string[];
  /** Where the user's settings choose a provider with a key of its own, no other login counts. */
  ofOwnProvider?(request: Request, env: NodeJS.ProcessEnv): Promise<Login | null>;
  findStored(env: NodeJS.ProcessEnv, ask: AskCli): Promise<Login>;
  remedy: string;
}

/** One agent CLI. An adapter never spawns, waits or judges. Its abilities are declared in adapters.ts. */
export interface Adapter {
  /** Refuses, before a job exists, what this runtime could not keep. */
  check(request: Request, env: Pick<Launch, "env" | "providerEnv" | "settingsEnv">): Promise<void>;
  /** The models that the user's own settings choose: for a job that names none, or beside the one it names. */
  ownModels(request: Request, env: Pick<Launch, "env" | "providerEnv">): Promise<(string | undefined)[]>;
  plan(launch: Launch): Promise<LaunchPlan>;
  login: LoginCheck;
  /** The user's own instructions file, for a worker with `isolate_home = false`. Nothing else of their home is shared. */
  personalInstructions?(env: NodeJS.ProcessEnv): Promise<string>;
}
