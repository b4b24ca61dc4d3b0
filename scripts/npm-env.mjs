import { delimiter } from "node:path";

/** Undoes what `npm run` adds to the environment, so that a job's own npm and tools are not this package's. */
export function leaveNpmScript(env) {
  const path = (env.PATH ?? "").split(delimiter);
  // npm puts its folders first, and node-gyp's last among them.
  env.PATH = path.slice(path.findIndex((folder) => folder.endsWith("node-gyp-bin")) + 1).join(delimiter);
  const added =
    /^(INIT_CWD|npm_(package_.*|lifecycle_.*|command|execpath|node_execpath|config_(local_prefix|loglevel)))$/;
  for (const name of Object.keys(env)) if (added.test(name)) delete env[name];
}
