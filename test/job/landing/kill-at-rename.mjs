// Preloaded into the CLI: it is killed just before a file is renamed to a path that ends in KILL_AT.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  if (String(to).endsWith(process.env.KILL_AT)) process.kill(process.pid, "SIGKILL");
  renameSync(from, to);
};
syncBuiltinESMExports();
