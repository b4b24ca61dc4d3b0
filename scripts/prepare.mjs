// Builds dist for `npm pack` and for an install from a git URL, where npm may have left the build tools out.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ensureBuild, ensureDependencies, root } from "./setup.mjs";

// For `npm install --global <git URL>`, npm first runs this twice at once in a clone without dependencies, and
// then once more to pack that clone.
if (process.env.npm_config_global === "true" && process.env._PACOTE_NO_PREPARE_) process.exit(0);

if (!existsSync(join(root, "node_modules", "esbuild"))) ensureDependencies();
// A package must not carry the chunks that earlier builds left for running jobs.
if (process.env.npm_command === "pack") rmSync(join(root, "dist"), { recursive: true, force: true });
ensureBuild();
