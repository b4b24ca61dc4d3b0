// Runs a command with loopback as its only network, so that a real agent CLI cannot reach its vendor.
import { spawnSync } from "node:child_process";

const withLoopback = (then) => [
  "sh",
  "-c",
  `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec ${then} "$@"`,
  "sh",
];
const WRAPPERS = [
  ["unshare", "--net", ...withLoopback("")],
  // An ordinary user keeps the namespace's rights only until loopback is up.
  [
    ...["unshare", "--net", "--map-current-user", "--keep-caps"],
    ...withLoopback("setpriv --ambient-caps=-all --inh-caps=-all"),
  ],
  ["bwrap", "--unshare-net", "--dev-bind", "/", "/", "--die-with-parent", "--"],
];

/** The words to put before a command; none where this machine allows no network namespace. */
export function offlinePrefix() {
  const works = ([command, ...args]) => spawnSync(command, [...args, "true"], { stdio: "ignore" }).status === 0;
  return WRAPPERS.find(works) ?? [];
}

/** Runs a script's `main`, first starting the script again with loopback alone where the machine allows that. */
export async function mainOffline(scriptPath, main) {
  const prefix = process.env.LOOPBACK_ONLY ? [] : offlinePrefix();
  if (prefix.length === 0) return main();
  const [command, ...args] = [...prefix, process.execPath, scriptPath, ...process.argv.slice(2)];
  return spawnSync(command, args, { stdio: "inherit", env: { ...process.env, LOOPBACK_ONLY: "1" } }).status ?? 1;
}
