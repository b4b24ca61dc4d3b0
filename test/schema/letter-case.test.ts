import { expect, test } from "vitest";
import { readAsk } from "../../src/job/request/read-ask.ts";
import { parseTeam } from "../../src/job/settings/team-file.ts";

test("a key or a value in another letter case is never passed over in silence", async () => {
  for (const options of [
    { task_packet_json: '{"Goal":"x"}' },
    { task_packet_json: '{"execution_policy":{"workspace_mode":"Copy"}}' },
    { settings: '{"Permissions":{"deny":["Bash"]}}' },
    { settings: '{"permissions":{"Deny":["Bash"]}}' },
    { schema_json: '{"Type":"object"}' },
    { schema_json: '{"properties":{"a":{"type":"string","maxlength":2}}}' },
  ]) {
    await expect(readAsk(options), JSON.stringify(options)).rejects.toThrow("letter case counts");
  }
  const { ask } = await readAsk({ schema_json: '{"x-note":1,"properties":{"Type":{}}}', settings: '{"Theme":"dark"}' });
  expect([ask.contract?.name, ask.settings?.values]).toEqual(["custom", { Theme: "dark" }]);
});

test("a syntax error names what pasting brought along", async () => {
  await expect(readAsk({ task_packet_json: "```json\n{}\n```" })).rejects.toThrow("code fence");
  await expect(readAsk({ task_packet_json: "{\r\n\u201cgoal\u201d: 1}" })).rejects.toThrow("curly quotes");
  expect(() => parseTeam("a = 1\r\nb =\u00a02\r\n")).toThrow("no-break");
  expect(() => parseTeam("a = 1\rb = 2\r")).toThrow("CR alone");
});
