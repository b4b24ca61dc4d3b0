import { posix } from "node:path";

/** Tests that are so woven into a source file that they cannot be put back, only compared. */
interface Embedding {
  file: RegExp;
  tests(source: string): string[];
  /** What a runner's output says when a test of this kind fails. */
  failure: RegExp;
}

const all = (source: string, pattern: RegExp): string[] => source.match(pattern) ?? [];

const EMBEDDINGS: Embedding[] = [
  {
    file: /\.rs$/,
    tests: (source) =>
      all(all(source, /(?<=^[ \t]*\/\/[/!]).*/gm).join("\n"), /```[\s\S]*?```/g).filter((block) =>
        /^```[ ,]*((rust|no_run|should_panic|compile_fail|edition\d+)[ ,]*)*\n/.test(block),
      ),
    failure: /doctest failed|\(line \d+\)/,
  },
  {
    file: /\.(py|ex)$/,
    tests: (source) => all(source, /(>>>|iex>) .*(\n(?![ \t]*(>>>|iex>|"""|'''|$)).*)*/gm),
    failure: /doctest|Failed example/i,
  },
  {
    file: /\.[cm]?[jt]sx?$/,
    tests: (source) =>
      all(source, /\bif \(import\.meta\.vitest\)[\s\S]*?(\n\}|$)/g)
        .flatMap((block) => block.split(/(?=\b(?:it|test|describe)[.(])/).slice(1))
        .map((test) => test.replace(/[\s});]{1,200}$/, "")),
    failure: /FAIL/,
  },
  { file: /\.zig$/, tests: (source) => all(source, /^test\b.*\{$[\s\S]*?^\}/gm), failure: /fail/i },
];

/** A file's doctests or in-source test blocks, in a form that is fit to compare. */
export function embeddedTests(path: string, source: string): string[] {
  const tests = EMBEDDINGS.find(({ file }) => file.test(path))?.tests(source.replaceAll("\r\n", "\n")) ?? [];
  return tests.map((test) => test.replace(/\s+/g, " ").trim());
}

export function mayEmbedTests(path: string): boolean {
  return EMBEDDINGS.some(({ file }) => file.test(path));
}

/** Whether the output of a failed run points at the embedded tests of this file. */
export function blamesEmbeddedTests(path: string, output: string): boolean {
  const failure = EMBEDDINGS.find(({ file }) => file.test(path))?.failure;
  return output.includes(posix.basename(path)) && failure?.test(output) === true;
}
