// Reading an agent CLI's own configuration, and keeping its secrets apart.
import { statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import * as z from "zod/mini";
import { secretsIn } from "../process/redact.ts";
import { checkShape } from "../schema/check-shape.ts";
import { LIMITS } from "../schema/limits.ts";
import { parseUserJson, readUserText } from "../schema/user-input.ts";

/** Settings that we pass on to their CLI without needing to understand them. */
export const Table = z.record(z.string(), z.unknown());
export type Table = z.infer<typeof Table>;

const SECRET_NAME = /(key|token|secret|password|authorization|cookie|signature|^sig)$|headers$/i;

function tableOf(value: unknown): Table | undefined {
  return Table.safeParse(value).data;
}

/** Tables are merged at every depth; anything else in a later layer replaces the earlier. */
export function mergeTables(...layers: Table[]): Table {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const [under, over] = [tableOf(merged.get(key)), tableOf(value)];
    merged.set(key, under && over ? mergeTables(under, over) : value);
  }
  return Object.fromEntries(merged);
}

/** A copy with each string changed. `isSecret` goes by the keys above it; undefined drops the entry. */
export function mapStrings(table: Table, change: (text: string, isSecret: boolean) => string | undefined): Table {
  const visit = (value: unknown, isSecret: boolean): unknown => {
    if (typeof value === "string") return change(value, isSecret);
    if (Array.isArray(value)) return value.map((item) => visit(item, isSecret));
    const inner = tableOf(value);
    return inner ? visitTable(inner, isSecret) : value;
  };
  const visitTable = (inner: Table, inHeaders: boolean): Table =>
    Object.fromEntries(
      Object.entries(inner).flatMap(([key, value]) => {
        const named = SECRET_NAME.test(key) && (typeof value === "string" || /headers$/i.test(key));
        const changed = visit(value, inHeaders || named);
        return changed === undefined ? [] : [[key, changed]];
      }),
    );
  return visitTable(table, false);
}

/** What a log must not show of one value: a credential whole, and of a URL its password. */
export function secretsOfText(text: string, isSecret: boolean): string[] {
  return secretsIn({ [isSecret ? "KEY" : "VALUE"]: text });
}

export function secretsOfTable(table: Table): string[] {
  const found: string[] = [];
  mapStrings(table, (text, isSecret) => void found.push(...secretsOfText(text, isSecret)));
  return found;
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Empty for a file that is not there. */
export async function readConfigText(path: string, what: string): Promise<string> {
  return isFile(path) ? readUserText(path, what, LIMITS.settings) : "";
}

export function parseConfigJson(text: string, what: string): Table {
  const isBlank = text.split("\n").every((line) => /^\s*(\/\/|$)/.test(line));
  return isBlank ? {} : checkShape(Table, parseUserJson(text, what), what);
}

export async function readConfigJson(path: string, what: string): Promise<Table> {
  return parseConfigJson(await readConfigText(path, what), `${what} ${path}`);
}

/** The tokens of a stored login, for redaction. A file that cannot be read is for its CLI to complain about. */
export async function secretsOfLogin(path: string): Promise<string[]> {
  const login = await readConfigJson(path, "The login").catch(() => ({}));
  const found = secretsOfTable(login);
  // opencode's are named `access` and `refresh`.
  mapStrings(login, (text) => void (/^\S{40,}$/.test(text) && found.push(text)));
  return found;
}

const ASSIGNMENT = /^[ \t]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\r\n]*))/gm;

/** The variables of a `.env` file. */
export async function readEnvFile(path: string): Promise<Record<string, string>> {
  const assignments = [...(await readConfigText(path, "The file")).matchAll(ASSIGNMENT)];
  return Object.fromEntries(
    assignments.map(([, name, double, single, bare = ""]) => [
      name,
      double?.replaceAll("\\n", "\n") ?? single ?? bare.trim(),
    ]),
  );
}

/** From `root` down to `cwd`. */
export function foldersDown(root: string, cwd: string): string[] {
  const steps = relative(root, cwd).split(sep).filter(Boolean);
  return [root, ...steps.map((_, depth) => join(root, ...steps.slice(0, depth + 1)))];
}

/** From `folder` up to the top of the file system. */
export function foldersUp(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUp(dirname(folder))];
}
