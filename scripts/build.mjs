// Builds dist: a small launcher for each program, and the programs as precompiled chunks, one for each lazy import.
// The chunks are CommonJS, since Node's ES module loader alone costs a third of a bare Node start.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build, transform } from "esbuild";
import { buildUi } from "./build-ui.mjs";

const KEEP_OLD_CHUNKS_MS = 24 * 60 * 60 * 1000;

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");
const chunkFolder = join(dist, "chunks");
const read = (path) => readFileSync(join(root, path), "utf8");
const { guard, "opencode-plugin": plugin, ...programs } = JSON.parse(read("src/process/entry-points.json"));

/** The MCP SDK uses all of zod. With a copy of its own, every other call loads only the part that we use. */
const separateZod = {
  name: "separate-zod",
  setup({ onResolve, onLoad, resolve }) {
    const namespace = "sdk";
    onResolve({ filter: /^(zod(\/|$)|\.)/ }, async ({ path, importer, kind, resolveDir, pluginData, ...from }) => {
      const isForSdk = from.namespace === namespace || (path.startsWith("zod") && importer.includes("node_modules"));
      if (!isForSdk || pluginData) return undefined;
      return { ...(await resolve(path, { kind, resolveDir, pluginData: "resolving" })), namespace };
    });
    onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: readFileSync(path), resolveDir: dirname(path) }));
  },
};

async function bundle(entryPoints, options) {
  const common = { bundle: true, write: false, format: "esm", platform: "node", target: "node20", logLevel: "warning" };
  return (await build({ ...common, absWorkingDir: root, mainFields: ["module", "main"], entryPoints, ...options }))
    .outputFiles;
}

/** esbuild splits only ES modules, so each chunk is turned into CommonJS afterwards. */
async function precompile({ path, text }) {
  const { code } = await transform(text.replace(/^#!.*/, ""), {
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
    minifyWhitespace: true,
    lineLimit: 160,
  });
  const source = `(function(module,require,__filename){"use strict";${code}})`;
  setFlagsFromString("--no-lazy");
  const script = new Script(source);
  setFlagsFromString("--lazy");
  return [
    { path, contents: source },
    { path: `${path}.cache`, contents: script.createCachedData() },
  ];
}

function launcherOf(name, chunks) {
  const entry = chunks.map(({ path }) => basename(path)).find((file) => file.startsWith(`${name}.entry-`));
  const constants = {
    ENTRY: `./${entry}`,
    COMPILED_FOR: `${process.version} ${process.platform} ${process.arch}`,
    FAILURE_EXIT_CODE: name === "guard" ? 2 : 1,
  };
  const contents = `#!/usr/bin/env node\n${read("scripts/launcher.cjs").replace(/%(\w+)%/g, (_, key) => constants[key])}`;
  return { path: join(dist, `${name}.js`), contents, mode: 0o755 };
}

const inChunks = { outdir: chunkFolder, entryNames: "[name].entry-[hash]", splitting: true, plugins: [separateZod] };
// The guard starts before every tool call, so it shares no chunk with the others.
const chunks = [...(await bundle(programs, inChunks)), ...(await bundle({ guard }, inChunks))];
const files = [
  ...(await Promise.all(chunks.map(precompile))).flat(),
  // opencode imports this one itself.
  ...(await bundle([plugin], { outfile: join(dist, "opencode-plugin.mjs") })),
  ...(await buildUi(root, dist)),
  { path: join(dist, "package.json"), contents: '{ "type": "commonjs" }\n' },
  ...["guard", ...Object.keys(programs)].map((name) => launcherOf(name, chunks)),
];

// A job may be running from dist, and may yet load a chunk of the build that it began with. So old chunks stay
// for a while, each file is swapped in whole, and the launchers come last.
mkdirSync(chunkFolder, { recursive: true });
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const lastBuild = modified(join(dist, "cli.js"));
for (const path of readdirSync(chunkFolder).map((name) => join(chunkFolder, name))) {
  if (modified(path) < lastBuild - KEEP_OLD_CHUNKS_MS) rmSync(path, { force: true });
}
for (const { path, contents, mode = 0o644 } of files) {
  const aside = `${path}.${process.pid}.tmp`;
  writeFileSync(aside, contents, { mode });
  renameSync(aside, path);
}
