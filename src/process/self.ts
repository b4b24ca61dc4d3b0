import { join } from "node:path";
import { fileURLToPath } from "node:url";
import entryPoints from "./entry-points.json" with { type: "json" };

const fromSource = import.meta.url.endsWith(".ts");

/** The folder that holds package.json, for the bundle in dist/ and for the source under tsx alike. */
export const packageRoot: string = fileURLToPath(new URL(fromSource ? "../.." : "..", import.meta.url));

/** The command line that starts one of this package's own programs. */
export function ownProgram(name: keyof typeof entryPoints): [command: string, ...args: string[]] {
  // The guard runs before every tool call, and starts sooner without Node's ES module loader.
  const built = name === "guard" ? "guard.cjs" : `${name}.js`;
  if (!fromSource) return [process.execPath, join(packageRoot, "dist", built)];
  // execArgv holds tsx's loader, by absolute path.
  return [process.execPath, ...process.execArgv, join(packageRoot, entryPoints[name])];
}
