// Bundles each entry point, with a lazy chunk per operation: a call loads only what it runs.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildGuard } from "./build-guard.mjs";
import { buildUi } from "./build-ui.mjs";
import { entryPoints } from "./entry-points.mjs";

const KEEP_OLD_CHUNKS_MS = 24 * 60 * 60 * 1000;

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const { guard, ...programs } = entryPoints;
const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: programs,
  outdir: dist,
  write: false,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // Bundled CommonJS libraries still call require() for Node's own modules, and one hashes __filename.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url),__filename=import.meta.url;',
  },
  logLevel: "warning",
});
outputFiles.push(...(await buildGuard(root, guard, dist)), ...(await buildUi(root, dist)));

// A job may be running from dist, and may yet load a chunk of the build that it began with. So old chunks stay
// for a while, each file is swapped in whole, and an entry point comes after the chunks that it names.
mkdirSync(dist, { recursive: true });
const modified = (name) => statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const lastBuild = modified("cli.js");
for (const name of readdirSync(dist)) {
  if (modified(name) < lastBuild - KEEP_OLD_CHUNKS_MS) rmSync(join(dist, name), { recursive: true, force: true });
}
const isEntry = ({ path }) => Object.hasOwn(entryPoints, basename(path, ".js"));
for (const file of outputFiles.toSorted((a, b) => isEntry(a) - isEntry(b))) {
  const aside = `${file.path}.${process.pid}.tmp`;
  writeFileSync(aside, file.contents, { mode: isEntry(file) ? 0o755 : 0o644 });
  renameSync(aside, file.path);
}
