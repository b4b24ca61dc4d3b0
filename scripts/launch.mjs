// `launch.mjs ENTRY [ARG...]` runs one of the programs from a clone: its own build if that is current, else a cached one.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isBuilt, root } from "./setup.mjs";

async function builtPackage() {
  if (isBuilt()) return root;
  try {
    return await (await import("./cached-build.mjs")).cachedBuild(root);
  } catch (error) {
    const message = `claude-delegate builds itself on first use, and could not: ${error.message}`;
    console.log(JSON.stringify({ ok: false, error_type: "internal_error", error_message: message }));
    process.exit(1);
  }
}

const [entry] = process.argv.splice(2, 1);
// In this same process, so that signals and the exit code need no passing on.
process.argv[1] = join(await builtPackage(), "dist", `${entry}.js`);
await import(pathToFileURL(process.argv[1]).href);
