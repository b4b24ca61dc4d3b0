// Changes to the personal file's text that leave its comments and its other keys as they are.
import { applyEdits, createScanner, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import { spelledKey } from "./tables.ts";

/** The path as the file spells it. */
function pathIn(root: Node | undefined, path: string[]): string[] {
  let node = root;
  return path.map((key) => {
    const names = (node?.children ?? []).map((property) => String(property.children?.[0]?.value));
    const spelled = spelledKey(key, names) ?? key;
    node = node && findNodeAtLocation(node, [spelled]);
    return spelled;
  });
}

function commaAfter(text: string, node: Node | undefined): number | null {
  if (!node) return null;
  const scanner = createScanner(text, true);
  scanner.setPosition(node.offset + node.length);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : null;
}

/** The library's own removal takes the neighbours' comments along. */
function without(text: string, property: Node): string {
  const siblings = property.parent?.children ?? [];
  const comma = commaAfter(text, property) ?? commaAfter(text, siblings[siblings.indexOf(property) - 1]);
  const end = property.offset + property.length;
  const cut = (from: number, to: number): string =>
    comma !== null && comma >= from && comma < to
      ? text.slice(from, comma) + text.slice(comma + 1, to)
      : text.slice(from, to);
  const [before, after] = [cut(0, property.offset), cut(end, text.length)];
  return (/^[ \t]*\r?\n/.test(after) ? before.replace(/\r?\n[ \t]*$/, "") : before) + after;
}

/** An undefined value takes the key out. */
export function withValue(text: string, path: string[], value: unknown): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const spelled = pathIn(root, path);
  if (value === undefined) {
    const property = root && findNodeAtLocation(root, spelled)?.parent;
    return property ? without(text, property) : text;
  }
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  // A new key goes first: at the end it would come between the last key and that key's comment.
  return applyEdits(text, modify(text, spelled, value, { formattingOptions, getInsertionIndex: () => 0 }));
}
