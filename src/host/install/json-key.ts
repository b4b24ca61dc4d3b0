import { createScanner, findNodeAtLocation, parseTree } from "jsonc-parser";

/** Takes a key out, and its object too if that leaves it empty. jsonc-parser's own removal takes nearby comments along. */
export function withoutKey(text: string, key: string[]): string {
  const tree = parseTree(text);
  const property = tree && key.length > 0 ? findNodeAtLocation(tree, key)?.parent : undefined;
  const siblings = property?.parent?.children;
  if (!property || !siblings) return text;
  const end = property.offset + property.length;
  const comma = commaAfter(text, end);
  const previous = siblings[siblings.indexOf(property) - 1];
  const ownComma = comma ?? (previous ? commaAfter(text, previous.offset + previous.length) : null);
  const blanked = ownComma === null ? text : `${text.slice(0, ownComma)}\0${text.slice(ownComma + 1)}`;
  const head = blanked.slice(0, property.offset);
  const tail = blanked.slice(end).replace("\0", "");
  const hasOwnLine = /^[ \t]*\r?\n/.test(tail);
  const edited = (hasOwnLine ? head.replace(/\r?\n[ \t]*$/, "") : head).replace("\0", "") + tail;
  const isEmptied = /^\{\s*\}/.test(edited.slice(property.parent?.offset));
  return isEmptied ? withoutKey(edited, key.slice(0, -1)) : edited;
}

function commaAfter(text: string, offset: number): number | null {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : null;
}
