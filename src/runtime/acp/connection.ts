// The SDK's client, joined to an agent's stdin and to the lines of its stdout.
import { stripVTControlCharacters } from "node:util";
import {
  type AnyMessage,
  type ClientContext,
  client,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionNotification,
} from "@agentclientprotocol/sdk";
import { attempt } from "../../process/attempt.ts";
import { tableOf } from "../config/user-config.ts";

interface Listener {
  onUpdate(notification: SessionNotification): void;
  onPermission(request: RequestPermissionRequest): RequestPermissionResponse | Promise<RequestPermissionResponse>;
  /** A line that is no message of the protocol. The SDK's own reader would drop it without a word. */
  onOtherText(text: string): void;
}

export interface Connection {
  agent: ClientContext;
  receive(line: string): void;
  isOpen(): boolean;
  /** The agent's output has ended. Resolves once all of it has been handled. */
  drain(): Promise<void>;
}

function isMessage(value: unknown): value is AnyMessage {
  return tableOf(value)?.jsonrpc === "2.0";
}

/** The SDK answers any other request, such as one for a file or a terminal, with "method not found". */
export function connect(write: (text: string) => void, listener: Listener): Connection {
  let incoming: ReadableStreamDefaultController<AnyMessage> | undefined;
  const connection = client()
    .onNotification("session/update", ({ params }) => listener.onUpdate(params))
    .onRequest("session/request_permission", ({ params }) => listener.onPermission(params))
    .connect({
      readable: new ReadableStream({
        start(controller): void {
          incoming = controller;
        },
      }),
      writable: new WritableStream({ write: (message) => write(`${JSON.stringify(message)}\n`) }),
    });
  return {
    agent: connection.agent,
    receive(line): void {
      const text = line.trim();
      if (text === "" || connection.signal.aborted) return;
      const message: unknown = attempt(() => JSON.parse(text));
      if (isMessage(message)) incoming?.enqueue(message);
      else listener.onOtherText(stripVTControlCharacters(text));
    },
    isOpen: () => !connection.signal.aborted,
    drain(): Promise<void> {
      if (!connection.signal.aborted) incoming?.close();
      return connection.closed;
    },
  };
}
