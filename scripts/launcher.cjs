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
const SLOW_BUILTIN = /^node:(child_process|crypto|net|zlib|fs\/promises|stream\/(promises|consumers))$/;

const isCompiled = COMPILED_FOR === `${process.version} ${process.platform} ${process.arch}`;
const chunks = new Map();

function run(name) {
  if (!chunks.has(name)) {
    const filename = `${__dirname}/chunks/${name.slice(2)}`;
    const cachedData = isCompiled ? readFileSync(`${filename}.cache`) : undefined;
    const chunk = { exports: {} };
    chunks.set(name, chunk);
    new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(chunk, load, __filename);
  }
  return chunks.get(name).exports;
}

/** A chunk runs when one of its exports is first used, so no module may count on being imported for its effect. */
function load(name) {
  const isChunk = name.startsWith("./");
  // A supervisor may outlast an upgrade, which takes the files of its chunks away.
  if (isChunk && ENTRY.startsWith("./supervisor.")) return run(name);
  if (!isChunk && !SLOW_BUILTIN.test(name)) return require(name);
  let loaded;
  const real = () => (loaded ??= isChunk ? run(name) : require(name));
  return new Proxy(
    {},
    {
      get: (_, key) => real()[key],
      ownKeys: () => Object.keys(real()),
      getOwnPropertyDescriptor: () => ({ enumerable: true, configurable: true }),
    },
  );
}

try {
  run(ENTRY);
} catch (error) {
  console.error("claude-delegate could not start. Build or install it again.", error);
  process.exitCode = FAILURE_EXIT_CODE;
}
