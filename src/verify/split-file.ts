import { diffLines } from "diff";
import type { TreeEdit, TreeId } from "../schema/workspace.ts";
import type { Versions } from "./immovable.ts";
import type { MixedFormat } from "./manifests.ts";
import { RUST } from "./rust.ts";

export interface TestChange {
  path: string;
  /** New tests that leave the existing ones as they ran. */
  onlyAdds: boolean;
  isNew: boolean;
  /** Null for a binary file that was changed. */
  linesLost: number | null;
  /** Turns the patch into the patch with the original tests. */
  putBack: TreeEdit[];
  /** Turns the base into the base with the patch's tests. */
  carryOver: TreeEdit[];
}

/** Undefined where the file's tests are as they were, or it is too malformed to tell them from the rest. */
export function splitFile(
  file: Versions,
  format: MixedFormat,
  trees: { base: TreeId; patch: TreeId },
): { tests: TestChange; code: boolean } | undefined {
  const { path, from, before, after } = file;
  try {
    const [old, current] = [format.split(before ?? ""), format.split(after ?? "")];
    if (old.tests === current.tests) return undefined;
    const code = old.rest !== current.rest || from !== path;
    const edit = (target: string, text: string | null, donor: string | null, tree: TreeId): TreeEdit[] => {
      if (!code) return [{ path: target, from: tree }];
      if (text === null && format === RUST) return [];
      return [{ path: target, content: Buffer.from(format.graft(text ?? "", donor ?? "")) }];
    };
    const isNew = old.tests === "";
    const tests = {
      path,
      isNew,
      onlyAdds: isNew && format === RUST && !/#!\[|\bexit\(/.test(current.tests),
      linesLost: countLost(old.tests, current.tests),
      putBack: edit(path, after, before, trees.base),
      carryOver: edit(from, before, after, trees.patch),
    };
    return { tests, code };
  } catch {
    return undefined;
  }
}

/** Beyond this many differing lines a diff takes seconds, and every line counts as lost. */
const MAX_EDIT_LENGTH = 2000;

export function countLost(before: string, after: string): number {
  const hunks = diffLines(before, after, { ignoreWhitespace: true, maxEditLength: MAX_EDIT_LENGTH });
  const lost = hunks ? hunks.flatMap((hunk) => (hunk.removed ? [hunk.value] : [])).join("\n") : before;
  return lost.split("\n").filter((line) => line.trim() !== "").length;
}
