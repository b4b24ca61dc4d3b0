import { blamesEmbeddedTests, embeddedTests } from "./embedded.ts";
import { rustTestFunctions } from "./rust.ts";

/** One changed file on both sides of the patch. `from` is its path on the base. */
export interface Versions {
  path: string;
  from: string;
  before: string | null;
  after: string | null;
}

/** Existing inline tests that the patch altered, and that cannot be put back. */
export interface Immovable {
  path: string;
  /** `moved`: Rust tests that went to another file word for word. `deleted`: they went with their file. */
  kind: "embedded" | "moved" | "deleted";
  /** Whether the output of a failed run points at these tests. */
  blamedBy(output: string): boolean;
}

export function findImmovable(files: Versions[]): Immovable[] {
  const functionsOf = (path: string, text: string | null): string[] =>
    path.endsWith(".rs") ? rustTestFunctions(text ?? "") : [];
  const embeddedAfter = new Set(files.flatMap(({ path, after }) => embeddedTests(path, after ?? "")));
  const functionsAfter = new Set(files.flatMap(({ path, after }) => functionsOf(path, after)));

  return files.flatMap(({ path, from, before, after }) => {
    const found: Immovable[] = [];
    if (embeddedTests(from, before ?? "").some((test) => !embeddedAfter.has(test))) {
      found.push({ path: from, kind: "embedded", blamedBy: (output) => blamesEmbeddedTests(from, output) });
    }
    const kept = new Set(functionsOf(path, after));
    const gone = functionsOf(from, before).filter((test) => !kept.has(test));
    const moved = gone.every((test) => functionsAfter.has(test));
    if (gone.length > 0 && (moved || after === null || !path.endsWith(".rs"))) {
      // Cargo ends with the names of the failed tests, one a line.
      const failed = new RegExp(`^ +(\\w+::)*(${gone.map((test) => /\bfn (\w+)/.exec(test)?.[1]).join("|")})$`, "m");
      found.push({ path: from, kind: moved ? "moved" : "deleted", blamedBy: (output) => failed.test(output) });
    }
    return found;
  });
}
