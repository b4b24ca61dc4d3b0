// Reads the doc comments of the source, for the reference. A description that is a comment costs a call nothing to load.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { root } from "./setup.mjs";

const COMMENT = String.raw`/\*\*((?:(?!\*/)[^])*)\*/\n`;

const read = (file) => readFileSync(join(root, "src", file), "utf8");
const sourcesIn = (folder) =>
  readdirSync(join(root, "src", folder), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => join(folder, name))
    .sort();
const textOf = (comment = "") => comment.replace(/^ *\* ?/gm, "").trim();
const oneLine = (text) => text.replace(/\s*\n\s*/g, " ");

/** The described keys or values of a top-level declaration. A nested key is named by its path. */
export function membersOf(file, name) {
  const body = new RegExp(`^(?:export )?(?:const|interface|function) ${name}\\b.*\\n([^]*?)^[\\]})]`, "m").exec(
    read(file),
  )?.[1];
  const above = [];
  const found = [...(body ?? "").matchAll(new RegExp(`^(?: +${COMMENT})?( +)("?)(\\w+)\\3\\??[:,]`, "gm"))].flatMap(
    ([, comment, indent, quote, key]) => {
      while (above.at(-1)?.depth >= indent.length) above.pop();
      above.push({ key, depth: indent.length });
      return comment ? [[quote ? key : above.map((one) => one.key).join("."), oneLine(textOf(comment))]] : [];
    },
  );
  if (found.length === 0) throw new Error(`src/${file} has no ${name} with described members.`);
  return found;
}

/** The comment on each operation's definition, by the operation's name. */
export function operationNotes() {
  const definition = new RegExp(`${COMMENT} *(?:export const )?(\\w+)(?::| =) (?:define|followUp)\\(`, "g");
  const found = sourcesIn("api/operations").flatMap((file) => [...read(file).matchAll(definition)]);
  return new Map(found.map(([, comment, name]) => [name.toLowerCase(), textOf(comment)]));
}

/** The constants whose comment has a `@limit` tag. */
export function taggedLimits() {
  const constant = new RegExp(`${COMMENT}(?:export )?const (\\w+) = (.*);`, "g");
  return sourcesIn(".").flatMap((file) =>
    [...read(file).matchAll(constant)].flatMap(([, comment, name, value]) => {
      const text = textOf(comment).split("@limit ")[1];
      return text ? [{ name, text: oneLine(text), value: runInNewContext(value) }] : [];
    }),
  );
}

/** Each `@tag NAME Text` of any doc comment, as a name and its text. */
export function tagged(tag) {
  const comments = sourcesIn(".").flatMap((file) => [...read(file).matchAll(new RegExp(COMMENT, "g"))]);
  return comments
    .flatMap(([, comment]) => textOf(comment).split(/^(?=@)/m))
    .map((part) => new RegExp(`^@${tag} (\\S+) (.*)`).exec(oneLine(part).trim())?.slice(1))
    .filter(Boolean);
}
