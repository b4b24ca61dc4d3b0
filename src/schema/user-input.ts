import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { type ParseError, parse, printParseErrorCode, visit } from "jsonc-parser";
import { messageOf, refuse } from "./errors.ts";
import { MAX_JSON_DEPTH, sizeText } from "./limits.ts";

export function checkSize(bytes: number, what: string, limit: number): void {
  if (bytes > limit) {
    refuse(
      `${what} is over the limit of ${sizeText(limit)}.`,
      "Shorten it; long material can go in a file that the task names.",
    );
  }
}

/** A user's text file; `-` is stdin. `what` names the flag or the kind of file in a refusal. */
export async function readUserText(path: string, what: string, limit: number): Promise<string> {
  const named = `${what} ${path}`;
  const stream: Readable = path === "-" ? process.stdin : createReadStream(path);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > limit) break;
    }
  } catch (error) {
    refuse(`${named} cannot be read: ${messageOf(error)}.`, "Check the path.");
  }
  checkSize(size, named, limit);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    refuse(`${named} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

/** JSON as people write it: comments and trailing commas are fine, a key given twice is not. */
export function parseUserJson(text: string, what: string): unknown {
  const keysByDepth: Set<string>[] = [];
  const open = (): void => {
    if (keysByDepth.push(new Set()) > MAX_JSON_DEPTH)
      refuse(`${what} nests over ${MAX_JSON_DEPTH} levels deep.`, "Flatten it.");
  };
  const close = (): void => void keysByDepth.pop();
  visit(text, {
    onObjectBegin: open,
    onArrayBegin: open,
    onObjectEnd: close,
    onArrayEnd: close,
    onObjectProperty(key, _offset, _length, line) {
      const keys = keysByDepth.at(-1);
      if (keys?.has(key)) refuse(`${what} has the key "${key}" twice (line ${line + 1}).`, "Keep one of them.");
      keys?.add(key);
    },
  });
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (!error) return value;
  // The text itself is left out: it may hold a key.
  const lines = text.slice(0, error.offset).split("\n");
  const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  const cause = printParseErrorCode(error.error)
    .replace(/(?<=.)(?=[A-Z])/g, " ")
    .toLowerCase();
  refuse(`${what} is not valid JSON: ${cause} at ${place}.`, "Correct it; keys and text take straight double quotes.");
}

export async function readUserJson(path: string, what: string, limit: number): Promise<unknown> {
  return parseUserJson(await readUserText(path, what, limit), `${what} ${path}`);
}
