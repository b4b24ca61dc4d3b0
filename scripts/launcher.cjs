// Each program in dist is this file, with its three constants filled in by the build. It runs the program's chunks from
// code that V8 compiled at build time, as compiling would take longer than the work of most calls.
const { readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const ENTRY = "%ENTRY%";
/** On any other Node or machine, the chunks are compiled as usual. */
const COMPILED_FOR = "%COMPILED_FOR%";
/** For the guard this is 2, so that one that cannot start denies. */
const FAILURE_EXIT_CODE = Number("%FAILURE_EXIT_CODE%");

/** These take milliseconds to load, and most calls that import them never use them. */
const SLOW_BUILTINS = [
  "node:child_process",
  "node:crypto",
  "node:net",
  "node:zlib",
  "node:fs/promises",
  "node:stream/promises",
];

const isCompiled = COMPILED_FOR === `${process.version} ${process.platform} ${process.arch}`;
const chunks = new Map();

function onFirstUse(name) {
  return new Proxy(
    {},
    {
      get: (_, key) => require(name)[key],
      ownKeys: () => Object.keys(require(name)),
      getOwnPropertyDescriptor: () => ({ enumerable: true, configurable: true }),
    },
  );
}

function load(name) {
  if (!name.startsWith("./")) return SLOW_BUILTINS.includes(name) ? onFirstUse(name) : require(name);
  if (!chunks.has(name)) {
    const filename = `${__dirname}/chunks/${name.slice(2)}`;
    const cachedData = isCompiled ? readFileSync(`${filename}.cache`) : undefined;
    const chunk = { exports: {} };
    chunks.set(name, chunk);
    new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(chunk, load, __filename);
  }
  return chunks.get(name).exports;
}

try {
  load(ENTRY);
} catch (error) {
  console.error("claude-delegate could not start. Build or install it again.", error);
  process.exitCode = FAILURE_EXIT_CODE;
}
