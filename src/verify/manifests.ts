import { posix } from "node:path";
import * as toml from "smol-toml";
import * as z from "zod/mini";

/** A kind of file that holds both tests and other things. Each function may throw on a file that is malformed. */
export interface MixedFormat {
  /** The two parts, in a form that is fit to compare. */
  split(text: string): { tests: string; rest: string };
  /** `text`, with the tests of `donor` in place of its own. */
  graft(text: string, donor: string): string;
}

const Json = z.json();
type Json = z.infer<typeof Json>;
type KeyPath = (string | number)[];

function at(value: Json | undefined, [key, ...rest]: KeyPath): Json | undefined {
  if (key === undefined) return value;
  if (typeof value !== "object" || value === null) return undefined;
  return at(Array.isArray(value) ? value[Number(key)] : value[key], rest);
}

/** Sets a key, or with `undefined` removes it along with any table that this leaves empty. */
function withKey(value: Json | undefined, [key, ...rest]: KeyPath, leaf: Json | undefined): Json | undefined {
  if (key === undefined) return leaf;
  if (Array.isArray(value)) return value.map((item, index) => (index === key && withKey(item, rest, leaf)) || item);
  if (typeof key === "number" || (value !== undefined && typeof value !== "object")) return value;
  const table = { ...value };
  const child = withKey(table[key], rest, leaf);
  if (child === undefined) delete table[key];
  else table[key] = child;
  return Object.keys(table).length > 0 ? table : undefined;
}

interface Syntax {
  parse(text: string): unknown;
  print(value: Json, like: string): string;
}

const JSON_SYNTAX: Syntax = {
  parse: (text) => JSON.parse(text || "{}"),
  // The indent is kept, since a formatter may be among the checks.
  print: (value, like) => `${JSON.stringify(value, null, /^[ \t]+/m.exec(like)?.[0] ?? 2)}\n`,
};
const TOML_SYNTAX: Syntax = {
  parse: (text) => JSON.parse(JSON.stringify(toml.parse(text))),
  print: (value) => `${toml.stringify(value)}\n`,
};

function keyed(syntax: Syntax, keysOf: (document: Json) => KeyPath[]): MixedFormat {
  const load = (text: string): Json => Json.parse(syntax.parse(text));
  const replace = (document: Json, donor: Json): Json =>
    [...keysOf(document), ...keysOf(donor)].reduce((all, key) => withKey(all, key, at(donor, key)) ?? {}, document);
  return {
    split(text) {
      const document = load(text);
      const present = keysOf(document).filter((key) => at(document, key) !== undefined);
      const tests = present.map((key) => `${key.join(".")}\n${JSON.stringify(at(document, key), null, 1)}\n`);
      const rest = JSON.stringify(replace(document, {}));
      return { tests: tests.join("").replace(/,$/gm, ""), rest: rest === "{}" ? "" : rest };
    },
    graft: (text, donor) => syntax.print(replace(load(text), load(donor)), text),
  };
}

function chunked(boundary: RegExp, isTest: RegExp): MixedFormat {
  const part = (text: string, tests: boolean): string =>
    text
      .replaceAll("\r\n", "\n")
      .split(boundary)
      .filter((chunk) => chunk.trim() !== "" && isTest.test(chunk) === tests)
      .map((chunk) => `${chunk.trimEnd()}\n`)
      .join("");
  return {
    split: (text) => ({ tests: part(text, true), rest: part(text, false) }),
    graft: (text, donor) => part(text, false) + part(donor, true),
  };
}

const dotted = (keys: string): KeyPath[] => keys.split(" ").map((key) => key.split("."));

function cargoKeys(document: Json): KeyPath[] {
  const binaries = at(document, ["bin"]);
  return [
    ...dotted("test package.autotests lib.test lib.doctest lib.harness workspace.default-members"),
    ...(Array.isArray(binaries) ? binaries : []).flatMap((_, index) => [
      ["bin", index, "test"],
      ["bin", index, "harness"],
    ]),
  ];
}

/** How to take this manifest apart, given the names of the scripts that verification runs. */
export function manifestFormat(path: string, scripts: Set<string>): MixedFormat | undefined {
  const under = (table: string): KeyPath[] => [...scripts].map((name) => [table, name]);
  if (/(^|\/)\.cargo\/config(\.toml)?$/.test(path)) {
    return keyed(TOML_SYNTAX, (document) => [
      ["alias"],
      ...Object.keys(at(document, ["target"]) ?? {}).map((target) => ["target", target, "runner"]),
    ]);
  }
  switch (posix.basename(path)) {
    case "package.json":
      return keyed(JSON_SYNTAX, () => [...under("scripts"), ...dotted("jest mocha ava tap c8 nyc")]);
    case "composer.json":
      return keyed(JSON_SYNTAX, () => under("scripts"));
    case "deno.json":
      return keyed(JSON_SYNTAX, () => [...under("tasks"), ["test"]]);
    case "pyproject.toml":
      return keyed(TOML_SYNTAX, () => dotted("tool.pytest tool.tox tool.coverage"));
    case "bunfig.toml":
      return keyed(TOML_SYNTAX, () => [["test"]]);
    case "Cargo.toml":
      return keyed(TOML_SYNTAX, cargoKeys);
    case "setup.cfg":
    case "tox.ini":
      return chunked(/^(?=\[)/m, /^\[(tool:pytest|pytest|tox|testenv|coverage)\b/);
    case ".npmrc":
      return chunked(/\n/, /^\s*(script[-_]shell|ignore[-_]scripts|node[-_]options|if[-_]present)\b/i);
    default:
      return undefined;
  }
}
