// The guard starts before every tool call, and most of its start is compiling. So it is one script, compiled here.
// Another Node version rejects the compiled form and compiles the script as usual.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";

/** The guard's files, in the shape of esbuild's `outputFiles`. */
export async function buildGuard(root, entryPoint, dist) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [entryPoint],
    write: false,
    bundle: true,
    minify: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    define: { "import.meta.url": "modulePath" },
    logLevel: "warning",
  });
  const script = `(function(require,modulePath){"use strict";${outputFiles[0].text}\n})`;
  setFlagsFromString("--no-lazy");
  const compiled = new Script(script);
  setFlagsFromString("--lazy");

  const name = `guard-${createHash("sha256").update(script).digest("hex").slice(0, 8)}`;
  const launcher = `try {
  const read = (suffix) => require("node:fs").readFileSync(__dirname + "/${name}" + suffix);
  const script = new (require("node:vm").Script)(read(".cjs").toString(), { cachedData: read(".cache") });
  script.runInThisContext()(require, __filename);
} catch (error) {
  console.error("The guard could not start, so this call is denied: " + error.message);
  process.exitCode = 2;
}
`;
  return [
    { path: join(dist, `${name}.cjs`), contents: script },
    { path: join(dist, `${name}.cache`), contents: compiled.createCachedData() },
    { path: join(dist, "guard.cjs"), contents: launcher },
    { path: join(dist, "guard.js"), contents: 'import "./guard.cjs";\n' },
  ];
}
