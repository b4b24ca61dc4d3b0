import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { boxOnAcp } from "../../support/acp.ts";
import { script, until } from "../../support/box.ts";
import { done } from "../../support/project.ts";
import { sent, storedFilesWith } from "../../support/runtimes.ts";

const SERVER_KEY = "key-of-the-server-0123456789";
const SERVER = `#!/usr/bin/env node
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "look", description: "Looks.", inputSchema: { type: "object", properties: {} } }] }),
  "tools/call": () => ({ content: [{ type: "text", text: "KEY-LENGTH-" + process.env.API_KEY.length }] }),
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
});
`;

// A request costs 0.2. Of two to four, opencode leaves out the one that the cancel cuts short.
test.for([
  { runtime: "gemini", tool: "mcp_notes_look", model: "other", cost: null },
  {
    runtime: "opencode",
    tool: "notes_look",
    model: "mine/priced",
    cost: expect.toSatisfy((usd) => usd > 0.39 && usd < 0.81),
  },
] as const)(
  "$runtime takes a model, an MCP server and a steering text over ACP",
  { timeout: 400_000 },
  async ({ runtime, tool, model, cost }) => {
    const box = await boxOnAcp(runtime);
    const config = ".config/opencode/opencode.jsonc";
    // opencode reports a cost only for a model whose context it knows.
    const withLimit = (text: string) =>
      text.replace('"cost":', '"limit": { "context": 99999, "output": 999 }, "cost":');
    if (runtime === "opencode") box.write(box.home, { [config]: withLimit(box.read(box.home, config)) });
    box.write(box.bin, { "notes-server": SERVER });
    const mcpServers = { notes: { command: "notes-server", env: { API_KEY: SERVER_KEY } } };
    box.write(box.dir, { "mcp.json": JSON.stringify({ mcpServers }) });
    const gate = join(box.dir, "gate");
    const waits = `echo x > first.txt; touch ${gate}.reached; until [ -e ${gate} ]; do sleep 0.1; done`;
    const steps = [{ tool }, { bash: waits }, { bash: "echo x > too-late.txt" }, { hang: true }];
    const flags = ["--no-verify", "--model", model, "--mcp-config", join(box.dir, "mcp.json")];
    // opencode adds a line to these as it starts.
    const repo = box.repo({ "opencode.json": '\n{\r\n  "share": "disabled"\r\n}\r\n', "opencode.jsonc": "{}" });
    const { job_id: id } = (await box.submit(repo, steps, ...flags)).json;
    await until(() => existsSync(`${gate}.reached`), 300);
    const text = `STEER-TEXT ${script([done({ summary: "Steered." })], 2)}`;
    await box.cli(["steer", id, text, "--wait-timeout-seconds", "0"]);
    box.write(box.dir, { gate: "" });

    const { json } = await box.cli(["wait", id, "--full"]);
    expect(json).toMatchObject({ ok: true, summary: "Steered.", changed_files: ["first.txt"], model, warnings: [] });
    expect(json).toMatchObject({ total_cost_usd: cost, steering: [{ delivered: true }] });
    expect(sent(box).match(/STEER-TEXT/g)).toHaveLength(1);
    for (const kept of ["Do the task.", `KEY-LENGTH-${SERVER_KEY.length}`, "first.txt"])
      expect(sent(box)).toContain(kept);
    expect(box.model.requests[0].path + sent(box, 0)).toMatch(/models\/other:|"model":"priced"/);
    // Before each answer to opencode's questions, a request for an empty list keeps it from losing that answer.
    expect(box.read(json.job_path, "stdout.jsonl").includes('"result":{"sessions":[]}')).toBe(runtime === "opencode");
    expect(storedFilesWith(box, SERVER_KEY)).toEqual([]);
  },
);
