import { expect, test } from "vitest";
import { newBox } from "../../support/box.ts";
import { startSite } from "./site.ts";

const PATHS = ["/", "/page.js", "/page.css", "/icon.svg", "/api/jobs", "/api/models", "/api/events", "/nothing"];

test("a request gets nothing without the token, this Host and this Origin", async () => {
  const box = await newBox();
  const { url, token, raw, get, act, stop } = await startSite(box);
  expect(url.hostname).toBe("127.0.0.1");
  const nothing = { status: 403, text: "" };
  for (const path of PATHS) {
    for (const query of ["", "?token=", `?token=${token.slice(1)}`, `?token=${"0".repeat(token.length)}`]) {
      expect(await raw(path + query), path + query).toMatchObject(nothing);
    }
    for (const headers of [{ host: `other.test:${url.port}` }, { origin: "http://127.0.0.1:1" }, { origin: "null" }]) {
      expect(await raw(`${path}?token=${token}`, { headers }), path).toMatchObject(nothing);
    }
  }
  expect(await raw(`/api/act?token=${token}`, { method: "POST" })).toMatchObject(nothing);

  const page = await raw(`/?token=${token}`, { headers: { host: `localhost:${url.port}` } });
  expect(page.status).toBe(200);
  expect(page.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(page.headers["content-security-policy"]).not.toContain("unsafe");
  expect((await raw(`/cli.js?token=${token}`)).status).toBe(404);

  expect(await get("jobs")).toMatchObject({ status: 200, rows: [], counts: { all: 0 } });
  const refused = { status: 400, error_type: "input_error" };
  expect(await get("jobs", { page: "-1" })).toMatchObject(refused);
  expect(await get("job", { job: box.dir })).toMatchObject(refused);
  expect(await act({ action: "accept", job: "000000000000" })).toMatchObject(refused);
  const tooLong = await act({ action: "feedback", job: "000000000000", message: "x".repeat(5 << 20) });
  expect(tooLong.error_message).toContain("4 MiB");

  const second = await box.cli(["--ui", "--ui-port", url.port]);
  expect([second.code, second.json.error_message]).toEqual([2, expect.stringContaining("is in use")]);
  expect((await stop()).code).toBe(0);
});
