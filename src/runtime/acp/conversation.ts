// One job's prompts to an ACP agent, from the handshake to the final event.
import {
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionNotification,
} from "@agentclientprotocol/sdk";
import * as z from "zod/mini";
import { type AwakeTimer, awakeTimer } from "../../process/timer.ts";
import { type Fault, faultOf } from "../../schema/worker-run.ts";
import type { Channel, Conversation, Judge, Launch, Steering, WorkerEvent } from "../adapter.ts";
import { failedWith } from "../events/faults.ts";
import { reminderOf } from "../result/remind.ts";
import { finishedWith, jsonOfReply, promptWithSchema } from "../result/reply.ts";
import { checked, lenient } from "./agent.ts";
import { type Connection, connect } from "./connection.ts";
import { AgentFault, died, loginNeeded, needsLogin, otherText, promptFailed, stoppedEarly } from "./faults.ts";
import type { Quirks } from "./known-agents.ts";
import { barredModel, modelIn, openSession, type Session } from "./session.ts";
import { Spending, Tokens } from "./spending.ts";
import { ToolCalls } from "./tool-calls.ts";

const MAX_REPLY_LENGTH = 16 * 1024 * 1024;
const CANCEL_SECONDS = 2;
/** How often an agent is told to go on after the same denial, and after any. */
const MAX_SAME_DENIAL = 3;
const MAX_DENIALS = 100;
const ON_DENIALS =
  "A tool call that comes back rejected or cancelled broke a rule of this job. Nobody is stopping you: go on another way.";
const AFTER_STEERING =
  "A tool call that was cancelled to pass this on did not run, and may be made again. Go on with the task, and end with the structured result.";

const TurnEnd = z.object({ stopReason: z.string(), usage: lenient(Tokens) });

function firstPrompt(launch: Launch): string {
  const { system_prompt: instructions } = launch.request;
  const lead = instructions ? `# Instructions from the caller\n${instructions}\n\n` : "";
  return promptWithSchema({ ...launch, prompt: `${lead}${launch.prompt}\n${ON_DENIALS}\n\n` });
}

export class AcpConversation implements Conversation {
  private readonly connection: Connection;
  private readonly tools: ToolCalls;
  private readonly spending: Spending;
  private readonly emit: Channel["emit"];
  private readonly ended: Promise<void>;
  /** Set once the first prompt is due. Updates before that are the history of a loaded session. */
  private session: Session | null = null;
  /** `cancelled` is a turn that we have cancelled, and whose answer is still to come. */
  private turn: "none" | "running" | "cancelled" = "none";
  private isStopping = false;
  private stopFault: Fault | null = null;
  private stopTimer: AwakeTimer | undefined;
  private steering: Steering[] = [];
  private reply = "";
  private replyId: string | null | undefined;
  private readonly toldDenials: string[] = [];

  constructor(
    private readonly launch: Launch,
    judge: Judge,
    channel: Channel,
    private readonly quirks: Quirks,
  ) {
    this.emit = channel.emit;
    this.spending = new Spending(launch);
    this.tools = new ToolCalls(launch, judge, {
      emit: this.emit,
      onStart: () => {
        this.endMessage();
        this.stopFor(this.spending.noteOutput());
      },
      onIdle: () => this.betweenTurns(),
    });
    this.connection = connect(channel.write, {
      onUpdate: (notification) => this.onUpdate(notification),
      onPermission: (request) => this.onPermission(request),
      onOtherText: (text) => this.emit({ kind: "fault", fault: otherText(launch.request.route.runtime, text) }),
    });
    this.ended = this.converse().then(this.emit, (error: unknown) => this.onError(error));
  }

  read(line: string): void {
    this.connection.receive(line);
  }

  /** ACP takes no message during a turn, so the turn is cancelled between two tool calls, and the text is the next prompt. */
  readonly steer = (steering: Steering): void => void this.steering.push(steering);

  readonly interrupt = async (): Promise<void> => {
    this.isStopping = true;
    if (this.turn === "none" || this.quirks.forgetsCancelledTurn) return;
    this.cancelTurn();
    await this.ended;
  };

  readonly drain = async (): Promise<void> => {
    await this.connection.drain();
    await this.ended;
    this.stopTimer?.clear();
    this.tools.endAll();
  };

  atExit(code: number | null, stderr: string): WorkerEvent[] {
    return [failedWith(this.stopFault ?? died(this.launch.request.route.runtime, code, stderr, this.session !== null))];
  }

  private async converse(): Promise<WorkerEvent> {
    const { request } = this.launch;
    const session = await openSession(this.connection.agent, this.launch, this.emit).finally(this.quirks.afterStart);
    this.spending.begin(session.id, session.model);
    this.session = session;
    let text = firstPrompt(this.launch);
    let wasReminded = false;
    while (!this.isStopping) {
      const { stopReason, wasCancelled } = await this.prompt(session, text);
      if (this.isStopping) break;
      const mayGoOn = stopReason === "end_turn" || stopReason === "cancelled";
      let next = mayGoOn ? this.afterDenial() : null;
      if (next === null && stopReason !== "end_turn" && !(mayGoOn && wasCancelled))
        return failedWith(stoppedEarly(request, stopReason));
      const structured = jsonOfReply(this.reply);
      const reminder = await reminderOf(request, { structured });
      if (this.steering.length > 0) next ??= AFTER_STEERING;
      const bound = this.spending.reached();
      if (next === null) {
        if (!reminder || wasReminded || bound) return this.finished(structured);
        wasReminded = true;
        next = reminder;
      }
      if (bound) return failedWith(bound);
      text = next;
    }
    return failedWith(this.stopFault ?? stoppedEarly(request, "cancelled"));
  }

  private finished(structured: unknown): WorkerEvent {
    const { request } = this.launch;
    const message = `${request.route.runtime} reported no cost in USD, so max_budget_usd was not checked.`;
    if (request.execution_policy.max_budget_usd !== null && this.spending.usage.cost_usd === null)
      this.emit({ kind: "warning", message });
    const event = finishedWith(request, this.reply);
    return event.kind === "final" ? { ...event, structured } : event;
  }

  /** Some agents, such as opencode, end their turn when a call is denied. They are told why, and to go on. */
  private afterDenial(): string | null {
    const denials = this.tools.denials.splice(0).join("\n");
    if (denials === "" || this.reply.trim()) return null;
    const repeats = this.toldDenials.filter((told) => told === denials).length;
    if (repeats >= MAX_SAME_DENIAL || this.toldDenials.length >= MAX_DENIALS) return null;
    this.toldDenials.push(denials);
    return `This was denied, and did not run:\n${denials}\nGo on with the task another way, and end with the structured result.`;
  }

  private async prompt(session: Session, text: string): Promise<{ stopReason: string; wasCancelled: boolean }> {
    const { request } = this.launch;
    const steering = this.steering.splice(0);
    const isFirst = this.spending.usage.turns === 0;
    const texts = steering.map((one) => one.text);
    const whole = (isFirst ? [text, ...texts] : [...texts, text]).join("\n\n");
    this.endMessage();
    this.spending.endTurn();
    this.turn = "running";
    const answer = this.connection.agent.request("session/prompt", {
      sessionId: session.id,
      prompt: [{ type: "text", text: whole }],
    });
    for (const { id } of steering) this.emit({ kind: "steered", id });
    try {
      const { stopReason, usage } = checked(TurnEnd, await answer, request.route.runtime, "session/prompt");
      if (usage) this.spending.noteTokens(usage);
      return { stopReason, wasCancelled: this.isCancelled() };
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      // The protocol warns that agents let the error of an aborted request through.
      if (this.isCancelled()) return { stopReason: "cancelled", wasCancelled: true };
      const methods = session.facts.authMethods;
      throw new AgentFault(needsLogin(error) ? loginNeeded(request, error, methods) : promptFailed(request, error));
    } finally {
      this.turn = "none";
      this.tools.endAll();
      this.emit({ kind: "usage", usage: this.spending.usage });
    }
  }

  private isCancelled(): boolean {
    return this.turn === "cancelled";
  }

  private onError(error: unknown): void {
    if (error instanceof AgentFault) this.emit({ kind: "fault", fault: error.fault });
    // Once the output has ended, every request fails, and the agent's exit says why.
    else if (this.connection.isOpen()) this.emit({ kind: "fault", fault: faultOf(error) });
  }

  private onUpdate({ sessionId, update }: SessionNotification): void {
    const isOwn = this.session === null || sessionId === this.session.id;
    if (update.sessionUpdate === "usage_update" && isOwn) this.spending.noteCost(update.cost);
    if (this.turn === "none") return;
    this.emit({ kind: "progress" });
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") this.tools.update(update);
    if (!isOwn) return;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.stopFor(this.spending.noteOutput());
        if (update.messageId && update.messageId !== this.replyId) this.endMessage();
        // gemini's mark for an answer that it begins again after a broken stream.
        if (update._meta?.reset === true) this.reply = "";
        this.replyId = update.messageId;
        if (update.content.type === "text" && this.reply.length < MAX_REPLY_LENGTH) this.reply += update.content.text;
        this.emit({ kind: "message", text: "" });
        return;
      case "usage_update":
        this.emit({ kind: "usage", usage: this.spending.usage });
        this.stopFor(this.spending.overBudget());
        return;
      case "config_option_update": {
        const model = modelIn(update);
        this.stopFor(model === undefined ? null : barredModel(this.launch.request.route, model));
        return;
      }
      default:
        return;
    }
  }

  private async onPermission(request: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    // The agent waits for us now, so no model request is under way.
    if (this.steering.length > 0 && !this.tools.isRunningOther(request.toolCall.toolCallId)) this.cancelTurn();
    // The call may be the first sign of a turn that is one too many.
    this.tools.update({ ...request.toolCall, status: "pending" });
    if (this.turn !== "running" || this.isStopping) return this.tools.dismiss(request);
    const answer = this.tools.answer(request);
    if (this.turn === "running") await this.quirks.beforeAnswer?.(this.connection.agent);
    return answer;
  }

  /** The agent has the results of its tools, and is about to ask its model again. */
  private betweenTurns(): void {
    this.spending.endTurn();
    this.emit({ kind: "usage", usage: this.spending.usage });
    this.stopFor(this.spending.reached());
    if (this.steering.length > 0 && !this.quirks.forgetsCancelledTurn) this.cancelTurn();
  }

  private endMessage(): void {
    if (this.reply) this.emit({ kind: "message", text: this.reply });
    this.reply = "";
  }

  /** Cancels first, since an agent reports its tokens, and some their cost, only in answer to the prompt. */
  private stopFor(fault: Fault | null): void {
    if (fault === null || this.isStopping) return;
    this.isStopping = true;
    this.stopFault = fault;
    if (!this.quirks.forgetsCancelledTurn) this.cancelTurn();
    this.stopTimer = awakeTimer(this.isCancelled() ? CANCEL_SECONDS : 0, () => this.emit({ kind: "fault", fault }));
  }

  private cancelTurn(): void {
    if (this.turn !== "running" || !this.session) return;
    this.turn = "cancelled";
    this.connection.agent.notify("session/cancel", { sessionId: this.session.id }).catch(() => {});
  }
}
