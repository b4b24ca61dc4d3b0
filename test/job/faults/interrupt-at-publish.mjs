// Preloaded into the CLI: it gets a SIGINT at the moment that its job.json appears.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { renameSync } = fs;
fs.renameSync = (from, to) => {
  renameSync(from, to);
  if (String(to).endsWith("/job.json")) process.kill(process.pid, "SIGINT");
};
syncBuiltinESMExports();
