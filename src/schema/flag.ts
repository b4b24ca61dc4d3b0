import * as z from "zod/mini";

/** How an option is typed on a command line, and what it means. */
export interface FlagHelp {
  /** A `list` is repeated for each value; `words` takes any number of them at once, or none. */
  kind: "switch" | "text" | "number" | "list" | "words";
  /** The value's name in `--help`. */
  value?: string;
  help: string;
  alias?: string;
  /** Can name a binary, a hook or a profile file, so an MCP client may not set it. */
  cliOnly?: boolean;
}

export const flagHelp = z.registry<FlagHelp>();

export function flag<Shape extends z.ZodMiniType>(shape: Shape, about: FlagHelp): z.ZodMiniOptional<Shape> {
  const optional = z.optional(shape);
  flagHelp.add(optional, about);
  return optional;
}

const filled = z.string().check(z.regex(/\S/, "must not be empty"));

export function switchFlag(help: string): z.ZodMiniOptional<z.ZodMiniBoolean> {
  return flag(z.boolean(), { kind: "switch", help });
}

export function textFlag(
  value: string,
  help: string,
  more: Partial<FlagHelp> = {},
): z.ZodMiniOptional<z.ZodMiniString> {
  return flag(filled, { kind: "text", value, help, ...more });
}

/** A flag that may be given many times. */
export function listFlag(
  value: string,
  help: string,
  more: Partial<FlagHelp> = {},
): z.ZodMiniOptional<z.ZodMiniArray<z.ZodMiniString>> {
  return flag(z.array(filled), { kind: "list", value, help, ...more });
}

export function positiveFlag(value: string, help: string): z.ZodMiniOptional<z.ZodMiniNumber> {
  return flag(z.number().check(z.positive()), { kind: "number", value, help });
}

export function countFlag(help: string, least = 1): z.ZodMiniOptional<z.ZodMiniNumber> {
  return flag(z.int().check(z.minimum(least)), { kind: "number", value: "n", help });
}

export function flagName(key: string): string {
  return `--${key.replaceAll("_", "-")}`;
}
