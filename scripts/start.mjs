// `npm start` plays the demo, and `npm start -- <flags>` is the product itself.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { leaveNpmScript } from "./npm-env.mjs";
import { ensureBuild, ensureDependencies, ensureRuntimes, root } from "./setup.mjs";

const isDemo = process.argv.length === 2;
ensureDependencies();
ensureBuild();
if (isDemo) ensureRuntimes({ onlyClaude: true });

process.chdir(process.env.INIT_CWD ?? ".");
process.env.PWD = process.cwd();
leaveNpmScript(process.env);
// In this same process, so that signals and the exit code need no passing on.
process.argv[1] = join(root, isDemo ? "scripts/demo.mjs" : "dist/cli.js");
await import(pathToFileURL(process.argv[1]).href);
