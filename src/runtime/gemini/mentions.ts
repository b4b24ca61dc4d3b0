import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** An `@`, and what gemini takes for a path after it. */
const MENTION = /(?<!\\)@(?=((?:"[^"\n\r]{0,512}"|\\.|[^\s,;!?()[\]{}."'`]|\.(?=\S)){1,512}))/g;

/**
 * gemini replaces `@path` with that file, and has no switch for it. A backslash stops it but stays in the text, so
 * one is put only where the path exists in `folders`: `@scope/package` and mail addresses are left as they are.
 */
export function withMentionsEscaped(prompt: string, folders: string[]): string {
  const known = new Map<string, boolean>();
  const exists = (name: string): boolean =>
    name !== "" &&
    folders.some((folder) => {
      const path = resolve(folder, name);
      return folders.some((top) => `${path}/`.startsWith(`${top}/`)) && existsSync(path);
    });
  return prompt.replace(MENTION, (at, mention: string) => {
    if (!known.has(mention)) {
      const plain = mention.replace(/\\(.)/g, "$1").replaceAll('"', "");
      const names = [plain, ...plain.split(/\s+/)].flatMap((name) => [name, name.replace(/[:#]L?\d.*/i, "")]);
      known.set(mention, [...new Set(names)].some(exists));
    }
    return known.get(mention) ? "\\@" : at;
  });
}
