#!/usr/bin/env node
// A stand-in for ccc, which is on no package registry. It picks a provider as ccc does, and starts the real claude.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const env = { ...process.env };
let args = process.argv.slice(2);

if (!env._CCC_WRAPPED) {
  const config = JSON.parse(readFileSync(`${env.HOME}/.config/ccc/config.json`, "utf8"));
  const at = args.indexOf("--provider");
  const name = at < 0 ? config.default_provider : args.splice(at, 2)[1];
  const safe = args.includes("--safe");
  args = args.filter((arg) => arg !== "--safe");
  // With a base URL already set, ccc silently ignores the provider.
  if (!env.ANTHROPIC_BASE_URL) {
    const provider = config.providers[name];
    const token = env[`CCC_${name.toUpperCase()}_TOKEN`];
    if (!provider || !token) {
      console.error(`ccc: no provider or no token for "${name}"`);
      process.exit(2);
    }
    Object.assign(env, provider.env, { ANTHROPIC_BASE_URL: provider.base_url, ANTHROPIC_AUTH_TOKEN: token });
    args = [...(provider.args ?? []).filter((arg) => !safe || arg !== "--dangerously-skip-permissions"), ...args];
  }
}
process.exit(spawnSync("claude", args, { env, stdio: "inherit" }).status ?? 1);
