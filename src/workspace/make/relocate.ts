import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { entriesOf, statOf } from "../disk.ts";
import { forDoubleQuotes, movePaths, openQuoteIn, QUOTED_APOSTROPHE, type Spelling, shellSpelling } from "../paths.ts";
import { onDisk, type RawPath, toRaw } from "../raw-path.ts";

/**
 * Anything larger in a `bin` folder is a program, not a script.
 * @limit A script among the dependencies whose paths are pointed at the workspace.
 */
const LARGEST_SCRIPT = 1024 * 1024;
/** The longest `#!` line that every kernel takes. */
const LONGEST_SHEBANG = 127;

/**
 * Rewrites the absolute paths in a copied virtualenv or `node_modules`. Left alone, the copy's `pip` would install
 * into the user's virtualenv, and an editable install would import the user's code.
 */
export function relocate(folder: string, moves: Map<string, string>): void {
  for (const [path, text] of relocatedFiles(folder, moves)) {
    chmodSync(onDisk(folder, path), (statOf(folder, path)?.mode ?? 0) | 0o200);
    writeFileSync(onDisk(folder, path), text, "latin1");
  }
}

/** The files that `relocate` would rewrite, each with its new text. */
export function* relocatedFiles(folder: string, moves: Map<string, string>): Generator<[RawPath, string]> {
  const rawMoves = new Map([...moves].map(([from, to]) => [toRaw(from), toRaw(to)]));
  for (const [from, to] of [...rawMoves]) rawMoves.set(from.replaceAll("'", QUOTED_APOSTROPHE), to);
  for (const path of filesNamingPaths(folder)) {
    const stat = statOf(folder, path);
    if (!stat?.isFile() || stat.size > LARGEST_SCRIPT) continue;
    const before = readFileSync(onDisk(folder, path), "latin1");
    const after = before.includes("\0") ? before : movePaths(before, rawMoves, spellingIn(path, before));
    if (after !== before) yield [path, withUsableShebang(after)];
  }
}

function pathsUnder(folder: string, parent: RawPath): RawPath[] {
  return statOf(folder, parent)?.isDirectory() ? entriesOf(folder, parent).map(({ name }) => `${parent}/${name}`) : [];
}

export function sitePackagesOf(virtualenv: string): RawPath[] {
  return ["lib", "lib64"].flatMap((lib) => pathsUnder(virtualenv, lib)).map((python) => `${python}/site-packages`);
}

function filesNamingPaths(folder: string): RawPath[] {
  const under = (parent: RawPath): RawPath[] => pathsUnder(folder, parent);
  if (!statOf(folder, "pyvenv.cfg")) return under(".bin");
  const packages = sitePackagesOf(folder).flatMap(under);
  return [
    "pyvenv.cfg",
    ...under("bin"),
    ...packages.filter((path) => /\.(pth|egg-link)$|editable[^/]*\.py$/.test(path)),
    ...packages.filter((path) => path.endsWith(".dist-info")).map((path) => `${path}/direct_url.json`),
  ];
}

function spellingIn(file: RawPath, script: string): Spelling {
  if (/\/activate(\.csh|\.fish)?$/.test(file) || /^#!.*[/ ](ba)?sh\b/.test(script.slice(0, 32)))
    return shellSpelling(script);
  return (path, at) => {
    const line = script.slice(script.lastIndexOf("\n", at) + 1, at);
    return file.endsWith(".py") && !line.startsWith("#") && openQuoteIn(line) ? path.replace(/['"\\]/g, "\\$&") : path;
  };
}

/** A kernel splits a `#!` line at a space and cuts a long one. These lines mean the same to sh and nothing to Python. */
function withUsableShebang(script: string): string {
  const [line, python, flags] = /^#!(\/.*\/bin\/(?:python|pypy)[\d.]*)( -\w+)?\n/.exec(script) ?? [];
  if (!line || !python || (line.length <= LONGEST_SHEBANG && !python.includes(" "))) return script;
  return `#!/bin/sh\n'''exec' "${forDoubleQuotes(python)}"${flags ?? ""} "$0" "$@"\n' '''\n${script.slice(line.length)}`;
}
