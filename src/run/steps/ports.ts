// Each job gets ten ports of its own, so that no job's tests reach another job's server. The job holds the UDP port
// before them: the kernel gives that to one process of the machine, whatever its store, and frees it at any death.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import { DelegateError, hasCode } from "../../schema/errors.ts";

/** @variable CLAUDE_DELEGATE_PORT Is set for a job's commands: the first of [its ten ports](workspaces.md#ports). */
const COUNT = 10;
/** Below the ports that Linux and macOS hand to outgoing connections. */
const RANGE = { from: 15_000, to: 32_767 };
/** With no host, all addresses are meant. Only on Linux does that fail where a server has just one of them. */
const HOSTS = process.platform === "linux" ? [undefined] : [undefined, "0.0.0.0", "127.0.0.1", "::1"];

export interface Ports {
  first: number;
  release(): void;
}

async function isFree(port: number): Promise<boolean> {
  for (const host of HOSTS) {
    const server = createServer((socket) => socket.destroy()).listen({ port, host, exclusive: true });
    try {
      await once(server, "listening");
    } catch (error) {
      if (hasCode(error, "EADDRINUSE")) return false;
    } finally {
      server.close();
    }
  }
  return true;
}

async function tryBlock(held: number): Promise<Ports | null> {
  const socket = createSocket("udp4").unref();
  const ports = Array.from({ length: COUNT }, (_, at) => held + 1 + at);
  let isHeld = true;
  const release = (): void => {
    if (isHeld) socket.close();
    isHeld = false;
  };
  try {
    await once(socket.bind({ port: held, address: "127.0.0.1", exclusive: true }), "listening");
  } catch (error) {
    release();
    if (hasCode(error, "EADDRINUSE")) return null;
    throw error;
  }
  if ((await Promise.all(ports.map(isFree))).every(Boolean)) return { first: held + 1, release };
  release();
  return null;
}

/** Null where this process may not use the network at all, so that no server could start either. */
export async function reservePorts({ from, to } = RANGE): Promise<Ports | null> {
  const blocks = Math.floor((to - from + 1) / (COUNT + 1));
  // A killed job's server lives a moment longer than its hold, so the next job should not begin at the same place.
  const start = Math.floor(Math.random() * blocks);
  try {
    for (let step = 0; step < blocks; step++) {
      const ports = await tryBlock(from + ((start + step) % blocks) * (COUNT + 1));
      if (ports) return ports;
    }
  } catch (error) {
    if (hasCode(error, "EPERM", "EACCES", "EADDRNOTAVAIL", "EAFNOSUPPORT")) return null;
    throw error;
  }
  throw new DelegateError("workspace_error", `No ${COUNT} ports in a row are free from ${from} to ${to}.`, {
    hint: "Run fewer jobs at once.",
  });
}
