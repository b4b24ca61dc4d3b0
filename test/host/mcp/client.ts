import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";
import { root } from "../../../scripts/setup.mjs";

/** The official client on the built server. A reply's `json` is its first text, parsed. */
export async function connect(box, cwd, ...flags) {
  const args = [join(root, "dist", "cli.js"), "--mcp", ...flags];
  const transport = new StdioClientTransport({ command: process.execPath, args, cwd, env: box.env });
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  onTestFinished(() => client.close());
  async function call(name, inputs = {}, options = {}) {
    const reply = await client.callTool({ name, arguments: inputs }, undefined, { timeout: 120_000, ...options });
    const texts = (reply.content as { text: string }[]).map(({ text }) => text);
    return { ...reply, texts, json: reply.structuredContent && JSON.parse(texts[0]) };
  }
  /** Repeats a call for as long as it says to wait again. */
  async function patiently(name, inputs) {
    for (;;) {
      const reply = await call(name, inputs);
      if (reply.json.error_type !== "wait_timeout") return reply;
    }
  }
  return { client, call, patiently, pid: transport.pid };
}
