import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { afterAll, onTestFinished } from "vitest";

// Bundled once for each test file, since tsx would cost each of the many processes half a second.
const folder = mkdtempSync(join(tmpdir(), "store-actor-"));
const bundle = join(folder, "actor.mjs");
buildSync({
  entryPoints: [fileURLToPath(new URL("actor.ts", import.meta.url))],
  outfile: bundle,
  bundle: true,
  format: "esm",
  platform: "node",
  banner: { js: 'import{createRequire as __r}from"node:module";const require=__r(import.meta.url);' },
});
afterAll(() => rmSync(folder, { recursive: true }));

export function actor(args, fds = []) {
  const child = spawn(process.execPath, [bundle, ...args], { stdio: ["pipe", "pipe", "inherit", ...fds] });
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(kill);
  return { child, exited, kill, line: async () => (await lines.next()).value, cue: () => child.stdin.write("\n") };
}
