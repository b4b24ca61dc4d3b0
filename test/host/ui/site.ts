import { request } from "node:http";
import { type Box, until } from "../../support/box.ts";

/** Starts `--ui` on the box's store. */
export async function startSite(box: Box, started = box.start(["--ui"])) {
  const url = new URL((await until(() => JSON.parse(started.output.stdout))).url);
  const token = url.searchParams.get("token");
  /** Exactly this request: fetch would not let us choose Host. */
  const raw = (path: string, { body = "", ...options } = {}) =>
    new Promise<{ status; headers; text: string }>((resolve, reject) => {
      request({ host: url.hostname, port: url.port, path, agent: false, ...options }, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode, headers: response.headers, text });
      })
        .on("error", reject)
        .end(body);
    });
  const parsed = ({ status, text }) => ({ status, ...JSON.parse(text) });
  return {
    url,
    token,
    raw,
    get: async (name: string, params = {}) =>
      parsed(await raw(`/api/${name}?${new URLSearchParams({ ...params, token })}`)),
    act: async (action: object) =>
      parsed(
        await raw(`/api/act?token=${token}`, {
          method: "POST",
          headers: { origin: url.origin },
          body: JSON.stringify(action),
        }),
      ),
    stop() {
      started.child.kill("SIGINT");
      return started.done;
    },
  };
}
